"""The parts of the report that an ablation or a style test ends on."""

from annotation.models import Study
from flaskeval.reports.layout.judges import judges_table
from flaskeval.reports.layout.style import style_table
from flaskeval.reports.report import Options
from flaskeval.reports.studies import report_on_study
from flaskeval.reports.tables import Table
from judging.ablations import ablation_names


def ablation_table(study: Study, name: str) -> tuple[Table, list[str]]:
    """With the warnings that must go with it."""
    report = report_on_study(study, Options())
    judges = {each: report.judges[each] for each in ablation_names(name) if each in report.judges}
    table = judges_table("Ablations: correlation with the labelers", judges)
    warnings = [report.warning]
    if len({judge.correlation.overall.units for judge in judges.values()}) > 1:
        warnings.append("The rows rest on different units, because of N/A, failed or missing calls.")
    return table, list(filter(None, warnings))


def style_test_table(study: Study) -> Table:
    return style_table(report_on_study(study, Options()))
