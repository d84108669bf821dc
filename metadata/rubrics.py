"""Reads rubric files and stores them as numbered versions."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from django.db import transaction

from metadata.models import Rubric, Skill
from metadata.support.errors import Problem, Refused
from metadata.support.names import check_name
from metadata.support.resources import resource_folder
from metadata.vocabulary import ability_of

DEFAULT_RUBRIC = "flask"
LONGEST_NAME = 100
SCALE_POINTS = range(2, 11)
SKILL_FIELDS = ("name", "ability", "question", "levels")
PAPER_FIELDS = {"name": "Skill", "question": "Criteria", "levels": "Scoring"}
SHAPE = "Give a 'skills' list in which each skill has 'name', 'question' and 'levels'."


@dataclass(frozen=True)
class SkillText:
    name: str
    ability: str
    question: str
    levels: list[str]


@dataclass(frozen=True)
class RubricText:
    """All that a rubric says. Two versions are the same when these are equal."""

    description: str
    lowest: int
    highest: int
    skills: list[SkillText]


def get_rubric(name: str | None = None) -> Rubric:
    """The latest version of a rubric."""
    name = name or DEFAULT_RUBRIC
    if rubric := _latest(name):
        return rubric
    known = ", ".join(Rubric.objects.order_by("name").values_list("name", flat=True).distinct()) or "none yet"
    raise Refused(Problem(f"There is no rubric '{name}' (known: {known}).", "Name one, or add it with import_rubric."))


def known_skill_names() -> list[str]:
    """Each skill name in any version of any rubric, once, in rubric order."""
    return list(dict.fromkeys(Skill.objects.order_by("rubric_id", "position").values_list("name", flat=True)))


def import_rubric(path: str | Path, name: str) -> Rubric:
    """Makes the file the latest version of the rubric; if it already is, nothing changes."""
    return _store(check_name(name, "rubric"), read_rubric(Path(path)), built_in=False)


def install_builtin_rubrics() -> None:
    """Adds or upgrades the rubrics that come with the program, except where a user's own has taken the name."""
    for path in sorted((resource_folder("fixtures") / "rubrics").glob("*.yaml")):
        _store(path.stem, read_rubric(path), built_in=True)


def _latest(name: str) -> Rubric | None:
    return Rubric.objects.filter(name=name).order_by("-version").first()


@transaction.atomic
def _store(name: str, text: RubricText, *, built_in: bool) -> Rubric:
    latest = _latest(name)
    if latest and built_in and not latest.built_in:
        return latest
    if latest and _text_of(latest) == text:
        return latest
    rubric = Rubric.objects.create(
        name=name,
        version=latest.version + 1 if latest else 1,
        description=text.description,
        built_in=built_in,
        lowest=text.lowest,
        highest=text.highest,
    )
    Skill.objects.bulk_create(Skill(rubric=rubric, position=at, **asdict(each)) for at, each in enumerate(text.skills))
    return rubric


def _text_of(rubric: Rubric) -> RubricText:
    skills = [SkillText(*row) for row in rubric.skills.values_list(*SKILL_FIELDS)]
    return RubricText(rubric.description, rubric.lowest, rubric.highest, skills)


def read_rubric(path: Path) -> RubricText:
    """Reads our YAML, the same fields as JSON, or the paper's skillset_description.json."""
    try:
        return _check_rubric(_parse(path))
    except Refused as refusal:
        raise Refused(replace(problem, file=path.name) for problem in refusal.problems) from None


class _Fields(dict[str, Any]):
    """A mapping that remembers where it started, and the keys that it was given twice."""

    def __init__(self, pairs: list[tuple[Any, Any]], line: int | None = None) -> None:
        super().__init__((str(key), value) for key, value in pairs)
        self.line = line
        self.repeated = [key for key, count in Counter(str(key) for key, _ in pairs).items() if count > 1]


class _TextLoader(yaml.BaseLoader):
    """Keeps every value as text, so that a level called No does not become False."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        return _Fields(self.construct_pairs(node), node.start_mark.line + 1)


def _parse(path: Path) -> Any:
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
        if path.suffix.lower() == ".json":
            return json.loads(text, object_pairs_hook=_Fields)
        return yaml.load(text, _TextLoader)
    except OSError as error:
        problem = Problem(f"The file cannot be read: {error.strerror}.", "Check the path.")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = Problem("This is not UTF-8 text.", "Save the rubric as YAML or JSON in UTF-8.", line=line)
    except json.JSONDecodeError as error:
        problem = Problem(f"This is not valid JSON: {error.msg}.", "Check the commas and quotes.", line=error.lineno)
    except yaml.MarkedYAMLError as error:
        cure = "Indent with spaces, and put quotes around text that contains a colon."
        at = error.problem_mark.line + 1 if error.problem_mark else None
        problem = Problem(f"This is not valid YAML: {error.problem}.", cure, line=at)
    except (yaml.YAMLError, RecursionError, ValueError):
        problem = Problem("This is not a rubric in YAML or JSON.", SHAPE)
    raise Refused(problem)


def _check_rubric(document: Any) -> RubricText:
    if isinstance(document, list):
        document = _Fields([("skills", document)])
    if not isinstance(document, _Fields) or not isinstance(document.get("skills"), list) or not document["skills"]:
        raise Refused(Problem("The file has no skills.", SHAPE, field="skills"))
    problems = list(_key_problems(document, ("description", "skills"), "The rubric"))
    description = document.get("description", "")
    if not _is_text(description):
        problems.append(Problem("The description is not text.", "Write a sentence, or none.", field="description"))

    skills: dict[str, SkillText] = {}
    scale: list[int] = []
    for number, entry in enumerate(document["skills"], 1):
        try:
            skill, scores = _check_skill(entry, number, scale)
        except Refused as refusal:
            problems += refusal.problems
            continue
        scale = scores
        if skills.setdefault(skill.name.casefold(), skill) is not skill:
            message = f"Skill {number} repeats the name '{skill.name}'."
            problems.append(Problem(message, "Rename or remove it.", line=entry.line, field="name"))
    if problems:
        raise Refused(problems)
    description = description.strip()
    return RubricText(description, scale[0], scale[-1], list(skills.values()))


def _check_skill(entry: Any, number: int, scale: list[int]) -> tuple[SkillText, list[int]]:
    """A skill and its scores, which must equal `scale` once an earlier skill has set that."""
    if not isinstance(entry, _Fields):
        raise Refused(Problem(f"Skill {number} is not a set of fields.", SHAPE, field="skills"))
    spelling = PAPER_FIELDS if entry.keys() & PAPER_FIELDS.values() else {}
    keys = {field: spelling.get(field, field) for field in SKILL_FIELDS}
    name, ability, question, levels = (entry.get(key, "") for key in keys.values())
    subject = f"Skill {number} ({name.strip()[:LONGEST_NAME]})" if _is_filled(name) else f"Skill {number}"
    problems = list(_key_problems(entry, tuple(keys.values()), subject))

    def complain(field: str, message: str, cure: str) -> None:
        problems.append(Problem(f"{subject} {message}", cure, line=entry.line, field=keys[field]))

    if not _is_filled(name) or len(name) > LONGEST_NAME:
        complain("name", "has no usable name.", f"Give it one of up to {LONGEST_NAME} characters.")
    if not _is_text(ability) or len(ability) > LONGEST_NAME:
        complain("ability", "has no usable ability.", f"Name one in up to {LONGEST_NAME} characters, or none.")
    if not _is_filled(question):
        complain("question", "has no question.", "Write the question that a rater answers.")

    described = _by_score(levels)
    scores = sorted(described)
    if len(scores) not in SCALE_POINTS or scores[-1] - scores[0] != len(scores) - 1:
        cure = "Describe 2 to 10 consecutive whole scores, each once, as in '1: Wrong throughout.'"
        complain("levels", "has no usable scale.", cure)
    elif scale and scores != scale:
        message = f"runs from {scores[0]} to {scores[-1]}, but the skills before it from {scale[0]} to {scale[-1]}."
        complain("levels", message, "Give every skill the same scale.")
    for score in scores:
        if not _is_filled(described[score]):
            complain("levels", f"has no description for score {score}.", "Write one, as plain text.")
    if problems:
        raise Refused(problems)
    texts = [described[score].strip() for score in scores]
    # Names are matched against instances' tags, where a pasted no-break space would be an invisible difference.
    name, ability = " ".join(name.split()), " ".join(ability.split())
    return SkillText(name, ability or ability_of(name), question.strip(), texts), scores


def _by_score(levels: Any) -> dict[int, Any]:
    """Levels as a list count from 1. Empty when the keys are not distinct whole numbers."""
    if isinstance(levels, list):
        return dict(enumerate(levels, 1))
    if isinstance(levels, _Fields) and not levels.repeated:
        by_score = {int(key): text for key, text in levels.items() if re.fullmatch(r"-?[0-9]{1,3}", key)}
        if len(by_score) == len(levels):
            return by_score
    return {}


def _key_problems(fields: _Fields, allowed: tuple[str, ...], subject: str) -> Iterator[Problem]:
    for key in fields.repeated:
        yield Problem(f"{subject} has this field twice.", "Keep one.", line=fields.line, field=key)
    for key in fields:
        if key not in allowed:
            yield Problem(f"{subject} has an unknown field.", f"Use {', '.join(allowed)}.", line=fields.line, field=key)


def _is_text(value: Any) -> bool:
    # A database cannot store NUL or half of a surrogate pair.
    return isinstance(value, str) and not re.search(r"[\x00\ud800-\udfff]", value)


def _is_filled(value: Any) -> bool:
    return _is_text(value) and bool(value.strip())
