"""The raters that a table of verdicts names: who they are in the study, and whether they may gain verdicts."""

from collections.abc import Sequence

from annotation.models import Rater, Study
from annotation.verdicts.places import AnyRow, BadRow
from metadata.files.lookalikes import Lookalikes
from metadata.files.scores import OWN, ScoreRow
from metadata.lib.wording import listing


class Raters:
    """The study's raters by name, with those that the file brings."""

    def __init__(self, study: Study, rows: Sequence[AnyRow]) -> None:
        kinds = {row.rater: row.kind for row in rows}
        self._study, self._noun = study, study.kind.noun
        self._simulated = {row.rater for row in rows if row.simulated}
        marked = (row for row in rows if isinstance(row, ScoreRow) and row.scale == OWN)
        self._metrics = {row.rater for row in marked if row.kind == Rater.Kind.JUDGE}
        juries = {row.rater for row in rows if isinstance(row, ScoreRow) and row.is_jury}
        everyone = list(study.raters.all())
        self.stored = [rater for rater in everyone if rater.name in kinds]
        self.newcomers = kinds.keys() - {rater.name for rater in self.stored}
        names = Lookalikes("rater", (rater.name for rater in everyone))
        self._faults = {name: fault for name in kinds if (fault := names.fault(name))}
        self._known = {
            name: Rater(
                study=study,
                name=name,
                kind=kind,
                imported=True,
                simulated=name in self._simulated,
                own_scale=name in self._metrics,
                is_jury=name in juries and kind == Rater.Kind.JUDGE,
            )
            for name, kind in kinds.items()
        } | {rater.name: rater for rater in self.stored}

    def save_aside(self, hidden_study: Study) -> dict[str, int]:
        """Stores the newcomers there, and returns their ids by name."""
        newcomers = [rater for rater in self._known.values() if not rater.pk]
        for rater in newcomers:
            rater.study = hidden_study
        return {rater.name: rater.pk for rater in Rater.objects.bulk_create(newcomers)}

    def save(self, gaining: set[str]) -> dict[str, int]:
        """Stores the newcomers or fetches them, marks those who gain verdicts, and returns everyone's id by name."""
        aside = [rater.pk for rater in self._known.values() if rater.study_id != self._study.pk]
        Rater.objects.filter(pk__in=aside).update(study=self._study)
        Rater.objects.bulk_create(rater for rater in self._known.values() if not rater.pk)
        marked = [rater.pk for rater in self.stored if rater.name in gaining]
        self._study.raters.filter(pk__in=marked).update(imported=True)
        return {name: rater.pk for name, rater in self._known.items()}

    def notes(self) -> list[str]:
        names = [name for name, rater in self._known.items() if rater.own_scale]
        return [f"These count as checks or metrics, each on a scale of its own: {listing(names)}."] if names else []

    def find(self, row: AnyRow) -> Rater:
        rater = self._known[row.rater]
        if row.rater in self._faults:
            raise BadRow("rater", *self._faults[row.rater])
        if rater.kind != row.kind:
            message = f"'{rater}' is a {rater.kind} in this study, not a {row.kind}."
            raise BadRow("kind", message, "Correct `kind`, or use another name.")
        return rater

    def check_may_gain(self, rater: Rater, row: AnyRow) -> None:
        if rater.kind == Rater.Kind.JUDGE and not rater.imported:
            raise BadRow(
                "rater", f"'{rater}' is a judge that runs here.", f"Load these {self._noun}s under another name."
            )
        if row.rater in self._metrics and not rater.own_scale:
            message = f"'{rater}' already has scores that were not marked as a check's or a metric's."
            raise BadRow("rater", message, "Load these under another name.")
        if rater.simulated != (row.rater in self._simulated):
            raise BadRow(
                "simulated", f"'{rater}' would have both real and simulated {self._noun}s.", "Use another name."
            )
