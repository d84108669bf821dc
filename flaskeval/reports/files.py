"""A report from a file of scores. Needs no database."""

from pathlib import PurePath

from flaskeval.reports.figures import build_report
from flaskeval.reports.report import Options, Origin, Report
from flaskeval.reports.scores import ScoreTable
from metadata.files.scores import read_scores
from metadata.files.source import Source


def report_on_file(source: Source, options: Options) -> Report:
    file, name = read_scores(source), PurePath(source.name).name
    table, origin = ScoreTable.from_rows(file.rows), Origin(name, {"File": name}, file.notes)
    del file  # The rows take several times the memory of the table.
    return build_report(table, origin, options)
