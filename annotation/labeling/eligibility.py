"""Which draws a labeler may be given."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.models import Assignment, Draw, Panel, Rater, Round
from metadata.tags import Lists

State = Assignment.State
Purpose = Round.Purpose
WITH_KNOWN_SCORES = (Purpose.CALIBRATION, Purpose.CHECK)


@dataclass(frozen=True)
class Offer:
    """A study's rounds, as they stand for one labeler."""

    labeler: Rater
    rounds: list[Round]

    @classmethod
    def to(cls, labeler: Rater) -> "Offer":
        return cls(labeler, list(Round.objects.filter(study=labeler.study_id).only("purpose", "is_open")))

    def ids(self, *purposes: str, only_open: bool = True) -> list[int]:
        return [each.pk for each in self.rounds if each.purpose in purposes and (each.is_open or not only_open)]

    @property
    def working_rounds(self) -> list[int]:
        """While a pilot runs, the real rounds wait for the guidelines that will come of it."""
        return self.ids(Purpose.PILOT) or self.ids(Purpose.REAL)

    def work(self) -> QuerySet[Draw]:
        """The unfinished draws that the labeler may score, in the order they go out.

        Everyone takes the earliest, so started instances finish first and stopping early leaves a random sample.
        """
        return self.scorable(self.working_rounds)

    def scorable(self, rounds: Iterable[int]) -> QuerySet[Draw]:
        attempted = Assignment.objects.filter(draw=OuterRef("pk"), rater=self.labeler).exclude(state=State.EXPIRED)
        draws = self._suitable(rounds).filter(~Exists(attempted))
        if known := self.ids(*WITH_KNOWN_SCORES, only_open=False):
            draws = draws.filter(~Exists(self._met().filter(draw__round__in=known)))
        return draws

    def known(self, purpose: str) -> QuerySet[Draw]:
        """Calibration items or checks. Never one that they have met, since they could still revise their scores."""
        return self._suitable(self.ids(purpose)).filter(~Exists(self._met()))

    def dealt(self) -> QuerySet[Assignment]:
        dealt = self.labeler.assignments.filter(state=State.DEALT, draw__round__in=self.working_rounds)
        return dealt.select_related("draw").order_by("draw__round_id", "draw__position")

    def _met(self) -> QuerySet[Assignment]:
        return Assignment.objects.filter(draw__item=OuterRef("item"), rater=self.labeler)

    def _suitable(self, rounds: Iterable[int]) -> QuerySet[Draw]:
        draws = Draw.objects.filter(round__in=rounds, is_settled=False).order_by("round_id", "position")
        return draws.filter(suits(self.labeler))


def suits(labeler: Rater) -> Q:
    """For a query of draws: those within the labeler's domains, and not sensitive if they opted out."""
    suitable = Q(*(Lists("item__instance__domains", domain) for domain in labeler.domains), _connector=Q.OR)
    return suitable & Q(item__instance__sensitive=False) if labeler.avoids_sensitive else suitable


def needs_welcome(labeler: Rater, panel: Panel) -> bool:
    """Whether guidelines, consent or background questions come before any new work."""
    return bool(
        (panel.guidelines and labeler.guidelines_read < panel.guidelines_version)
        or (panel.consent and not labeler.consented_at)
        or (panel.background_questions and labeler.background is None)
    )


def may_work(labeler: Rater) -> bool:
    return labeler.on_panel and not labeler.excluded_reason and labeler.passed_calibration is not False
