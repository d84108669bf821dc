"""A report from a study's scores."""

from dataclasses import replace

from annotation.models import Criterion, Score, Study
from flaskeval.reports.figures import build_report
from flaskeval.reports.figures.style import style_figures
from flaskeval.reports.panel_notes import panel_notes
from flaskeval.reports.report import Options, Origin, Report
from flaskeval.reports.scores import ScoreTable
from judging.queries import failed_calls_by_skill, family_warnings, judge_settings, style_pairs
from metadata.files.scores import ScoreRow


def report_on_study(study: Study, options: Options) -> Report:
    excluded = list(study.raters.exclude(excluded_reason="").values_list("name", flat=True))
    origin = Origin(
        name=study.name,
        facts={"Study": study.name, "Dataset": study.dataset.name, "Rubric": str(study.rubric)},
        notes=[*panel_notes(study), *family_warnings(study)],
        judge_settings={name: words for name, words in judge_settings(study).items() if name not in excluded},
        failed_calls={name: calls for name, calls in failed_calls_by_skill(study).items() if name not in excluded},
    )
    style = {name: style_figures(pairs, options.seed) for name, pairs in style_pairs(study).items()}
    return replace(build_report(score_table(study), origin, options), style=style)


def score_table(study: Study) -> ScoreTable:
    # Scores are read first, so that whatever they refer to is found even while others are being saved.
    scores = list(Score.objects.counted(study).values_list("criterion", "response__system", "rater", "run", "value"))
    systems = dict(study.dataset.systems.values_list("pk", "name"))
    raters = {rater.pk: rater for rater in study.raters.all()}
    criteria = {
        pk: (key, skill, subquestion, tuple(domains), difficulty)
        for pk, skill, subquestion, key, domains, difficulty in Criterion.objects.filter(item__study=study).values_list(
            "pk",
            "skill__name",
            "subquestion",
            "item__instance__key",
            "item__instance__domains",
            "item__instance__difficulty",
        )
    }
    rows = []
    while scores:
        criterion, system, rater_id, run, value = scores.pop()
        key, skill, subquestion, domains, difficulty = criteria[criterion]
        rater = raters[rater_id]
        rows.append(
            ScoreRow(
                line=0,
                instance=key,
                system=systems[system],
                skill=skill,
                subquestion=subquestion,
                rater=rater.name,
                kind=rater.kind,
                run=run,
                score=value,
                domains=domains,
                difficulty=difficulty,
                simulated=rater.simulated,
            )
        )
    return ScoreTable.from_rows(rows, dict(study.rubric.skills.values_list("name", "ability")))
