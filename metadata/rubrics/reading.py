"""Reads a rubric from a file, a text or a form, and checks it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from metadata.files.encodings import as_text
from metadata.files.lookalikes import plain_name
from metadata.lib.errors import Problem, Refused
from metadata.lib.vocabulary import ability_of
from metadata.rubrics.text import SCALE_POINTS, SKILL_FIELDS, RubricText, SkillText

LONGEST_NAME = 100
LARGEST_FILE = 1_000_000
MOST_YAML_VALUES = 20_000
PAPER_FIELDS = {"name": "Skill", "question": "Criteria", "levels": "Scoring"}
SHAPE = "Give a 'skills' list in which each skill has 'name', 'question' and 'levels'."
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def read_rubric(path: Path) -> RubricText:
    try:
        with path.open("rb") as file:
            return parse_rubric(file.read(LARGEST_FILE + 1), path.name)
    except OSError as error:
        raise Refused(Problem(f"The file cannot be read: {error.strerror}.", "Check the path.", path.name)) from None


def parse_rubric(data: bytes | str, file: str = "") -> RubricText:
    """Reads our YAML, the same fields as JSON, or the paper's skillset_description.json."""
    try:
        return _check_rubric(_parse(data, file))
    except Refused as refusal:
        raise Refused(replace(problem, file=file) for problem in refusal.problems) from None


def checked(text: RubricText) -> RubricText:
    """A form's or a request's rubric, held to the rules for a file. A problem's field reads as 'skills[0].name'."""
    skills = [
        _Fields(
            [*zip(SKILL_FIELDS, (s.name, s.ability, s.question, _Fields([*s.levels_by_score.items()])), strict=True)],
            number,
        )
        for number, s in enumerate(text.skills, 1)
    ]
    try:
        return _check_rubric(
            _Fields([("description", text.description), ("needs_context", text.needs_context), ("skills", skills)])
        )
    except Refused as refusal:
        raise Refused(
            replace(each, line=None, field=f"skills[{each.line - 1}].{each.field}") if each.line else each
            for each in refusal.problems
        ) from None


class _Fields(dict[str, Any]):
    """A mapping that remembers where it started, and the keys that it was given twice."""

    def __init__(self, pairs: list[tuple[Any, Any]], line: int | None = None) -> None:
        super().__init__((str(key), value) for key, value in pairs)
        self.line = line
        self.repeated = [key for key, count in Counter(str(key) for key, _ in pairs).items() if count > 1]


class _TextLoader(yaml.BaseLoader):
    """Keeps every value as text, so that a level called No does not become False."""

    _values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._values += 1
        if self._values > MOST_YAML_VALUES:
            raise Refused(Problem(f"This has over {MOST_YAML_VALUES:,} values, too many for a rubric.", SHAPE))
        return super().compose_node(parent, index)

    def construct_document(self, node: yaml.Node) -> Any:
        # An alias repeats a part of any size, so a few lines can stand for gigabytes.
        waiting, size = [node], 0
        while waiting:
            value = waiting.pop().value
            size += len(value) or 1
            if size > LARGEST_FILE:
                raise Refused(Problem("With its aliases written out, this is over 1 MB.", "Use fewer aliases."))
            if not isinstance(value, str):
                waiting += (inner for part in value for inner in (part if isinstance(part, tuple) else [part]))
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        return _Fields(self.construct_pairs(node), node.start_mark.line + 1)


def _parse(data: bytes | str, file: str) -> Any:
    if len(data) > LARGEST_FILE:
        raise Refused(Problem("This is over 1 MB, too long for a rubric.", "Check that it is the right file."))
    try:
        text = data if isinstance(data, str) else as_text(data, file)
        if file.lower().endswith(".json"):
            return json.loads(text, object_pairs_hook=_Fields)
        # Pasted JSON is nearly YAML, but may be indented with tabs.
        with suppress(json.JSONDecodeError):
            return json.loads(text, object_pairs_hook=_Fields, parse_int=str, parse_float=str)
        return yaml.load(text, _TextLoader)
    except json.JSONDecodeError as error:
        problem = Problem(f"This is not valid JSON: {error.msg}.", "Check the commas and quotes.", line=error.lineno)
    except yaml.MarkedYAMLError as error:
        hint = "Indent with spaces, and put quotes around text that contains a colon."
        at = error.problem_mark.line + 1 if error.problem_mark else None
        problem = Problem(f"This is not valid YAML: {error.problem}.", hint, line=at)
    except (yaml.YAMLError, RecursionError, ValueError):
        problem = Problem("This is not a rubric in YAML or JSON.", SHAPE)
    raise Refused(problem)


def _check_rubric(document: Any) -> RubricText:
    if isinstance(document, list):
        document = _Fields([("skills", document)])
    if not isinstance(document, _Fields) or not isinstance(document.get("skills"), list) or not document["skills"]:
        raise Refused(Problem("The rubric has no skills.", SHAPE, field="skills"))
    problems = list(_key_problems(document, ("description", "needs_context", "skills"), "The rubric"))
    description = document.get("description", "")
    if not _is_text(description):
        problems.append(Problem("The description is not text.", "Write a sentence, or none.", field="description"))
    needs_context = _TRUTHS.get(str(document.get("needs_context", False)).lower())
    if needs_context is None:
        problems.append(Problem("This is neither true nor false.", "Write one of them.", field="needs_context"))

    skills: dict[str, SkillText] = {}
    for number, entry in enumerate(document["skills"], 1):
        try:
            skill = _check_skill(entry, number)
        except Refused as refusal:
            problems += refusal.problems
            continue
        if skills.setdefault(plain_name(skill.name), skill) is not skill:
            message = f"Skill {number} repeats the name '{skill.name}'."
            problems.append(Problem(message, "Rename or remove it.", line=entry.line, field="name"))
    if problems:
        raise Refused(problems)
    return RubricText(_tidy(description), list(skills.values()), bool(needs_context))


def _check_skill(entry: Any, number: int) -> SkillText:
    if not isinstance(entry, _Fields):
        raise Refused(Problem(f"Skill {number} is not a set of fields.", SHAPE, field="skills"))
    is_papers = bool(entry.keys() & PAPER_FIELDS.values())
    spelling = PAPER_FIELDS if is_papers else {"ability": "group"} if "group" in entry else {}
    keys = {field: spelling.get(field, field) for field in SKILL_FIELDS}
    name, ability, question, levels = (entry.get(key, "") for key in keys.values())
    subject = f"Skill {number} ({name.strip()[:LONGEST_NAME]})" if _is_filled(name) else f"Skill {number}"
    problems = list(_key_problems(entry, tuple(keys.values()), subject))

    def complain(field: str, message: str, hint: str) -> None:
        problems.append(Problem(f"{subject} {message}", hint, line=entry.line, field=keys[field]))

    if not _is_filled(name) or len(name) > LONGEST_NAME:
        complain("name", "has no usable name.", f"Give it one of up to {LONGEST_NAME} characters.")
    if not _is_text(ability) or len(ability) > LONGEST_NAME:
        complain("ability", "has no usable ability.", f"Name one in up to {LONGEST_NAME} characters, or none.")
    if not _is_filled(question):
        complain("question", "has no question.", "Write the question that a rater answers.")

    described = _by_score(levels)
    scores = sorted(described)
    if len(scores) not in SCALE_POINTS or scores[-1] - scores[0] != len(scores) - 1:
        hint = "Describe 2 to 10 consecutive whole scores, each once, as in '1: Wrong throughout.'"
        complain("levels", "has no usable scale.", hint)
    if bare := [str(score) for score in scores if not _is_filled(described[score])]:
        complain("levels", f"has no description for score {', '.join(bare)}.", "Describe every score, in plain text.")
    if problems:
        raise Refused(problems)
    texts = [_tidy(described[score]) for score in scores]
    # Names are matched against instances' tags, where a pasted no-break space would be an invisible difference.
    name, ability = " ".join(name.split()), " ".join(ability.split())
    return SkillText(name, ability or (ability_of(name) if is_papers else ""), _tidy(question), texts, scores[0])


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


def _tidy(text: str) -> str:
    """A browser sends its own line ends, which must not count as a change."""
    return re.sub(r"\r\n?", "\n", text.strip())


def _is_text(value: Any) -> bool:
    # A database cannot store NUL or half of a surrogate pair.
    return isinstance(value, str) and not re.search(r"[\x00\ud800-\udfff]", value)


def _is_filled(value: Any) -> bool:
    return _is_text(value) and bool(value.strip())
