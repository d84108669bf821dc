"""Importing an archive that was uploaded, as a job if it is large."""

from dataclasses import dataclass

from rest_framework import serializers

from annotation.hiding import sweep
from flaskeval.archives.importing import StudyImported, import_study
from metadata.jobs.work import Result, Work
from metadata.lib.access import User, require_admin

SMALL_ARCHIVE = 2**20  # Bytes. It is compressed.


class ArchiveImported(serializers.Serializer):
    study = serializers.CharField()
    is_new = serializers.BooleanField()
    added = serializers.DictField(child=serializers.IntegerField(), help_text="Rows, by table.")
    notes = serializers.ListField(child=serializers.CharField())


@dataclass
class ArchiveImport(Work):
    name: str = ""
    dataset: str = ""
    rubric: str = ""

    def title(self) -> str:
        return f"Import the archive {self.files['file'].name}"

    def check(self, user: User) -> None:
        require_admin(user)

    def is_quick(self) -> bool:
        return self.files["file"].size < SMALL_ARCHIVE

    def run(self, user: User) -> Result:
        file = self.files["file"]
        return _result(
            import_study(file, file.name or "", name=self.name, dataset=self.dataset, rubric=self.rubric, told=_result)
        )

    def undo(self) -> None:
        sweep()


def _result(imported: StudyImported) -> Result:
    message = " ".join([str(imported), *imported.notes])
    return Result(message, imported.study.get_absolute_url(), ArchiveImported(imported).data)
