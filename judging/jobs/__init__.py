"""The kinds of model work. A new kind is a module with a Job, and a line here."""

from collections.abc import Callable

from judging.jobs import comparing, generating, rewriting, scoring, style_scoring, subquestions, tagging
from judging.jobs.base import Job
from judging.models import Run

JOBS: dict[str, Callable[[Run], Job]] = {
    scoring.NAME: scoring.Scoring,
    comparing.NAME: comparing.Comparing,
    rewriting.NAME: rewriting.Rewriting,
    style_scoring.NAME: style_scoring.StyleScoring,
    subquestions.NAME: subquestions.Drafting,
    generating.NAME: generating.Generating,
    tagging.TAGS: tagging.Filling,
    tagging.REFERENCES: tagging.Filling,
}
