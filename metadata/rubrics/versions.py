"""Finding rubrics, and storing them as numbered versions."""

import re
from dataclasses import asdict
from pathlib import Path

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from metadata.lib.disk import resource_folder
from metadata.lib.errors import Conflict, Problem, Refused
from metadata.lib.events import Did, record
from metadata.lib.hiding import hidden
from metadata.lib.names import check_name
from metadata.models import Rubric, Skill
from metadata.rubrics.reading import checked, read_rubric
from metadata.rubrics.text import RubricText, text_of

DEFAULT_RUBRIC = "flask"
NEW = 0  # The version that a new rubric is based on.


def get_rubric(name: str | None = None) -> Rubric:
    """The latest version of a rubric, or the one named as in 'support@2'."""
    name, at, version = (name or DEFAULT_RUBRIC).partition("@")
    if (latest := latest_version(name)) is None:
        known = ", ".join(Rubric.objects.order_by("name").values_list("name", flat=True).distinct()) or "none yet"
        hint = "Name one, or add it on the Rubrics page or with import_rubric."
        raise Refused(Problem(f"There is no rubric '{name}' (known: {known}).", hint))
    if not at:
        return latest
    number = re.fullmatch(r"v?([0-9]{1,9})", version)
    if number and (rubric := Rubric.objects.filter(name=name, version=int(number[1])).first()):
        return rubric
    raise Refused(Problem(f"Rubric '{name}' has no version '{version}'.", f"Its latest is {name}@{latest.version}."))


def latest_version(name: str) -> Rubric | None:
    return Rubric.objects.filter(name=name).order_by("-version").first()


def rubric_choices() -> list[tuple[str, str]]:
    """For a form: each rubric by its name, followed by its earlier versions."""
    choices: dict[str, str] = {}
    for name, version in Rubric.objects.values_list("name", "version"):
        if name in choices:
            choices[f"{name}@{version}"] = f"{name}, earlier version {version}"
        else:
            choices[name] = name
    return list(choices.items())


def known_skills() -> QuerySet[Skill]:
    """Of every version of every rubric."""
    return Skill.objects.exclude(hidden("rubric"))


def known_skill_names() -> list[str]:
    """Each skill name in any version of any rubric, once, in rubric order."""
    return list(dict.fromkeys(known_skills().order_by("rubric_id", "position").values_list("name", flat=True)))


def skills_by_rubric() -> dict[str, list[str]]:
    """Under each rubric's name, the skills of any of its versions."""
    found: dict[str, dict[str, None]] = {}
    for rubric, skill in known_skills().order_by("rubric_id", "position").values_list("rubric__name", "name"):
        found.setdefault(rubric, {})[skill] = None
    return {rubric: list(skills) for rubric, skills in found.items()}


def import_rubric(path: str | Path, name: str) -> Rubric:
    return save_rubric(name, read_rubric(Path(path)), file=Path(path).name)


@transaction.atomic
def save_rubric(name: str, text: RubricText, based_on: int | None = None, file: str = "") -> Rubric:
    """Makes the text the rubric's latest version; if it already is, nothing changes.

    `based_on` is the latest version that the writer knew of, or NEW. Given that, nobody's change is passed over unseen.
    """
    text, latest = checked(text), latest_version(check_name(name, "rubric"))
    if latest is None:
        if based_on:
            raise Refused(Problem(f"There is no rubric '{name}' to change.", "Check the name.", field="name"))
    elif text_of(latest) == text and not (latest.built_in and based_on == NEW):
        return latest
    elif based_on == NEW:
        raise Conflict(Problem(f"There is a rubric '{name}' already.", "Choose another name.", field="name"))
    elif latest.built_in:
        raise Refused(Problem(f"Rubric '{name}' is built in, and cannot be changed.", "Give yours another name."))
    elif based_on not in (None, latest.version):
        raise _overtaken(name, latest.version)
    rubric = _add_version(name, text, latest, built_in=False)
    record(Did.IMPORTED if file else Did.CREATED, f"the rubric '{rubric}'", detail=file)
    return rubric


def install_builtin_rubrics() -> None:
    """Adds or upgrades the rubrics that come with the program, except where a user's own has taken the name."""
    for path in sorted((resource_folder("fixtures") / "rubrics").glob("*.yaml")):
        text, latest = read_rubric(path), latest_version(path.stem)
        if latest is None or (latest.built_in and text_of(latest) != text):
            _add_version(path.stem, text, latest, built_in=True)


def _add_version(name: str, text: RubricText, latest: Rubric | None, *, built_in: bool) -> Rubric:
    fields, version = asdict(text), latest.version + 1 if latest else 1
    skills, scores = fields.pop("skills"), set().union(*text.scales)
    fields |= {"lowest": min(scores), "highest": max(scores), "has_one_scale": len(set(text.scales)) == 1}
    try:
        with transaction.atomic():
            rubric = Rubric.objects.create(name=name, version=version, built_in=built_in, **fields)
            Skill.objects.bulk_create(Skill(rubric=rubric, position=at, **each) for at, each in enumerate(skills))
    except IntegrityError:
        raise _overtaken(name, version) from None
    return rubric


def _overtaken(name: str, version: int) -> Conflict:
    message = f"Someone saved version {version} of '{name}' while you were writing, so yours is not saved yet."
    return Conflict(Problem(message, "Take over what you want of their changes, and save again."))
