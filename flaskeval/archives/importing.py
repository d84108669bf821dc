"""Taking a study in from its archive: all of it, or nothing.

On SQLite it is written in turns while it is hidden, unless it adds to a dataset that is here.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import IO

from django.db import IntegrityError, transaction
from django.db.models import Model

from annotation.hiding import writing_hidden
from annotation.models import Study, StudyResponse
from annotation.studies.making import last_changes
from flaskeval.archives.consistency import faults
from flaskeval.archives.container import EXPORT_AGAIN, Archive
from flaskeval.archives.contents import PAUSED_BY_ARCHIVE, TABLES
from flaskeval.archives.exporting import fingerprints
from flaskeval.archives.fields import TableSpec
from flaskeval.archives.unpacking import CannotHide, Unpacker
from metadata.datasets.correcting import TEXT_FIELDS
from metadata.jobs.work import Result, commit
from metadata.lib.access import User
from metadata.lib.errors import Conflict, Problem, Refused
from metadata.lib.events import Did, record
from metadata.lib.hidden_rows import discard_abandoned
from metadata.lib.hiding import can_take_turns, in_turns
from metadata.lib.names import check_name
from metadata.lib.sql import insert_rows
from metadata.models import Dataset, Response, Rubric, Skill

_AFTER_DATASET = [table.model for table in TABLES].index(Dataset) + 1


@dataclass(frozen=True)
class StudyImported:
    study: Study
    is_new: bool
    added: dict[str, int]  # Rows, by table.
    notes: list[str]

    def __str__(self) -> str:
        if not self.is_new:
            return f"Study '{self.study}' is here already, and the same. Nothing was added."
        counted = ("instances", "responses", "raters", self.study.kind.plural, "calls")
        counts = ", ".join(f"{name} {self.added.get(name, 0):,}" for name in counted)
        return f"Imported study '{self.study}'. Added: {counts}."


def import_study(
    file: IO[bytes],
    file_name: str,
    *,
    name: str = "",
    dataset: str = "",
    rubric: str = "",
    researchers: Sequence[User] = (),
    told: Callable[[StudyImported], Result] | None = None,
) -> StudyImported:
    """`name`, `dataset` and `rubric` replace the archive's names, and `told` gives a job's result."""
    for given, what in ((name, "study"), (dataset, "dataset"), (rubric, "rubric")):
        if given:
            check_name(given, what)
    archive = Archive(file, file_name, (table.member for table in TABLES))
    names: dict[type[Model], str] = {Study: name, Dataset: dataset, Rubric: rubric}

    def show(unpacker: Unpacker) -> StudyImported:
        study = _named(unpacker)
        study.researchers.set(researchers)
        imported = StudyImported(study, True, dict(+unpacker.added), _notes(study, unpacker))
        record(Did.IMPORTED, "the archive", study=study, detail=f"{PurePath(file_name).name}. {imported}")
        commit(told(imported) if told else None)
        return imported

    discard_abandoned()
    if can_take_turns():
        with suppress(CannotHide), writing_hidden():
            unpacker = Unpacker(archive, names, only_hidden=True)
            with in_turns():
                unpacker.store_all(TABLES[:_AFTER_DATASET])
                here = Dataset.objects.filter(pk=unpacker.ids[Dataset][0]).first()  # Nobody can change a new one.
                changes, texts = here and last_changes(here.name), here and _digest_of_texts(here)
                _store(archive, unpacker, TABLES[_AFTER_DATASET:])
                if same := _same_study(unpacker):
                    return same
            # Until the study had its items, a text could be corrected in place, which leaves no other trace.
            if here and _digest_of_texts(here) != texts:
                raise CannotHide
            with transaction.atomic():
                if here and last_changes(here.name) != changes:
                    raise CannotHide
                return show(unpacker)
    with transaction.atomic():
        _store(archive, unpacker := Unpacker(archive, names, only_hidden=False), TABLES)
        if same := _same_study(unpacker):
            transaction.set_rollback(True)
        return same or show(unpacker)


def _digest_of_texts(dataset: Dataset) -> bytes:
    digest = hashlib.sha256()
    for texts in dataset.instances.order_by("pk").values_list(*TEXT_FIELDS, "expects").iterator():
        digest.update(ascii(texts).encode())
    return digest.digest()


def _arrived(unpacker: Unpacker) -> Study:
    return Study._base_manager.select_related("rubric", "dataset").get(pk=unpacker.ids[Study][0])


def _store(archive: Archive, unpacker: Unpacker, tables: Sequence[TableSpec]) -> None:
    """The remaining tables. Then it checks the whole."""
    unpacker.store_all(tables)
    study = _arrived(unpacker)
    if not unpacker.ids[StudyResponse]:  # In the first release, a study had all responses of its systems.
        archived = set(unpacker.ids[Response])
        rows = study.items.order_by("pk", "instance__responses").values_list("pk", "instance__responses")
        insert_rows(StudyResponse, [row for row in rows if row[1] in archived], ["item", "response"])
    same_skills = not unpacker.added["skills"] and study.rubric.skills.count() == len(unpacker.ids[Skill])
    if not unpacker.added["rubric"] and not same_skills:
        message = f"The rubric '{study.rubric}' is here already, with other skills."
        raise Conflict(Problem(message, "Give the archive's rubric another name (--rubric).", archive.name))
    if problems := [Problem(fault, EXPORT_AGAIN, archive.name) for fault in faults(study)]:
        raise Refused(problems)


def _same_study(unpacker: Unpacker) -> StudyImported | None:
    """A study that has the name already is compared with the one that arrived, row by row."""
    if not (namesake := Study.objects.filter(name=unpacker.unnamed[Study]).first()):
        return None
    here, theirs = fingerprints(namesake), fingerprints(_arrived(unpacker))
    if differing := [table.replace("_", " ") for table in here if here[table] != theirs[table]]:
        message = f"There is a study '{namesake}' already, which differs in: {', '.join(differing)}."
        raise Conflict(Problem(message, "Import the archive under another name (--name)."))
    return StudyImported(namesake, is_new=False, added={}, notes=[])


def _named(unpacker: Unpacker) -> Study:
    for model, name in unpacker.unnamed.items():
        try:
            model._base_manager.filter(pk=unpacker.ids[model][0]).update(name=name)
        except IntegrityError:
            message = f"A {model._meta.verbose_name} '{name}' has just been made."
            raise Conflict(Problem(message, "Import the archive again.")) from None
    return _arrived(unpacker)


def _notes(study: Study, unpacker: Unpacker) -> list[str]:
    paused = study.runs.filter(pause_reason=PAUSED_BY_ARCHIVE).values_list("title", flat=True)
    notes = [f"The run '{title}' is paused. {PAUSED_BY_ARCHIVE}" for title in paused]
    versions = list(Rubric.objects.filter(name=study.rubric.name).values_list("version", flat=True))
    if unpacker.added["rubric"] and len(versions) > 1 and study.rubric.version == max(versions):
        notes.append(f"{study.rubric} is now that rubric's latest version, which new studies take.")
    return notes
