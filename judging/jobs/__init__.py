"""The kinds of model work. A new kind is a module with a Job, and a line here."""

from collections.abc import Callable

from judging.jobs import rewriting, scoring, style_scoring
from judging.jobs.base import Job
from judging.models import Run

JOBS: dict[str, Callable[[Run], Job]] = {
    scoring.NAME: scoring.Scoring,
    rewriting.NAME: rewriting.Rewriting,
    style_scoring.NAME: style_scoring.StyleScoring,
}
