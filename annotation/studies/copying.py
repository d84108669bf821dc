"""Making a study like another: its settings, people and sample, and the work that still applies."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Max, Q
from django.dispatch import Signal

from annotation.assignments.overlap import check_overlap
from annotation.assignments.slots import lock_panel, real_sample, take_turn
from annotation.models import Assignment, Item, Panel, Rater, Round, SampledItem, Study
from annotation.models.panels import LAST_ROUND
from annotation.panel.members import add_labelers
from annotation.panel.rules import RULES
from annotation.review.gold import gold_in_use, gold_of, put_to_use
from annotation.sample.drawing import (
    Selection,
    add_round,
    chances_of_being_drawn,
    changing_rounds,
    criteria_by_item,
    is_random_sample,
    whole_rounds,
)
from annotation.sample.history import record_update
from annotation.studies.carrying import carry_gold, carry_marks, carry_verdicts
from annotation.studies.counterparts import Counterparts
from annotation.studies.creating import create_study
from annotation.studies.making import check_study_name, making
from annotation.studies.updating import scope_of
from metadata.datasets.access import get_dataset
from metadata.jobs.work import step
from metadata.lib.access import User
from metadata.lib.errors import Conflict, Problem, Refused
from metadata.lib.events import Did, record
from metadata.lib.sql import batched, update_rows
from metadata.models import Dataset

# Judges and reports belong to higher apps. They get `same`, the counterparts, and `raters`, the copies' ids by id.
study_copied = Signal()

# A completion code pays for one study's work.
PANEL = {*RULES, "masked_terms", "unmasked_terms", "guidelines", "guidelines_version", "has_failure_tags"} - {
    "completion_code"
}


def create_study_like(
    name: str, source: Study, *, labelers: Sequence[User] = (), researchers: Sequence[User] = (), **given: Any
) -> Study:
    """`given` has options of `create_study`, and the rest are as in `source`. `labelers` replace those on its panel."""
    if given.get("asks", source.asks) != source.asks:
        message = f"Study '{source}' asks for {source.asks}, and a study like it asks for the same."
        raise Refused(Problem(message, "Leave that option out, or make a study of its own."))
    check_study_name(name)
    with making(name, get_dataset(given.setdefault("dataset", source.dataset.name)).name, source) as study:
        dataset = get_dataset(given["dataset"], lock=True)
        try:
            source.panel = take_turn(source.pk)
        except Panel.DoesNotExist:
            raise Conflict(f"Someone has just deleted study '{source}'.") from None
        options = _options_of(source, dataset) | given
        # It is drawn last, when the sample and the carried work are in place.
        overlap = options.pop("overlap", source.panel.overlap)
        check_overlap(overlap)
        create_study(name, researchers=[*source.researchers.all(), *researchers], draft=study, **options)
        study.made_like = source.name
        study.withdrawals, study.judges_deleted = source.withdrawals, source.judges_deleted
        study.save()
        _copy_panel(source, study, overlap, has_labelers=bool(labelers))
        same = Counterparts(source, study)
        with changing_rounds(study):
            pools = _copy_sample(same) if given.get("sample") is None and not given.get("ids") else {}
            if overlap == source.panel.overlap < 1:
                _copy_overlap(same)
            # Labelers may be at work meanwhile, and whatever is carried must be of the same submits.
            last = source.kind.model.objects.aggregate(last=Max("pk", default=0))["last"]
            so_far = source.kind.model.objects.real(source).filter(pk__lte=last)
            raters = _copy_raters(source, study, keep_panel=not labelers)
            people = Q(rater__kind=Rater.Kind.HUMAN, rater__excluded_reason="", lost_slot=False)
            imported_judges = Q(rater__kind=Rater.Kind.JUDGE, rater__imported=True)
            carry_verdicts(same, so_far.filter(people | imported_judges), raters)
            carry_marks(same, so_far.filter(people), raters)
            carry_gold(same, gold_of(source))
            _copy_gold_items(same, raters)
            study_copied.send(Study, same=same, raters=raters)
            _copy_updates(source, study, pools)
            step("Counting the carried work")
        add_labelers(study, labelers)
        record(Did.CHANGED, "the study", study=study, detail=f"It was made like '{source}'.")
    return study


def _options_of(source: Study, dataset: Dataset) -> dict[str, Any]:
    """Another dataset that lacks one of the systems gives all of its own."""
    names = list(source.systems.values_list("name", flat=True))
    return scope_of(source) | {
        "systems": names if dataset.systems.filter(name__in=names).count() == len(names) else (),
        "rubric": f"{source.rubric.name}@{source.rubric.version}",
        "seed": source.seed,
        "labelers_per_instance": source.panel.labelers_per_instance,
        "subquestions": source.has_subquestions,
        "asks": source.asks,
        "unit": source.unit,
        "pairs_per_instance": source.pairs_per_instance,
    }


def _copy_panel(source: Study, study: Study, overlap: float, *, has_labelers: bool) -> None:
    panel, old = lock_panel(study.pk), source.panel
    # A tolerance is in points, so on another scale it would mean something else.
    of_the_scale = set() if study.rubric.scale == source.rubric.scale else {"tolerance"}
    for name in PANEL - {"labelers_per_instance"} - of_the_scale:
        setattr(panel, name, getattr(old, name))
    panel.overlap = overlap
    was_launched = old.state != Panel.State.DRAFT and not source.rounds.filter(before_launch=True, is_open=True)
    panel.state = Panel.State.OPEN if has_labelers or was_launched else Panel.State.DRAFT
    panel.save()
    study.rounds.update(guidelines=panel.guidelines, guidelines_version=panel.guidelines_version)
    for earlier in source.earlier_guidelines.all():
        study.earlier_guidelines.create(version=earlier.version, text=earlier.text)


def _copy_sample(same: Counterparts) -> dict[int, int]:
    """The same instances, in the pools that they were drawn from, and the same share of any others.

    Gives each pool's `joined` by the one that it had. That of the others is under `LAST_ROUND`.
    """
    source, study = same.source, same.study
    criteria, (main,) = criteria_by_item(study), study.rounds.all()
    pool_of: dict[int, int] = {}
    drawn: set[int] = set()
    topped_up: dict[str, set[int]] = defaultdict(set)
    if study.seed == source.seed:
        rows = source.items.values_list("pk", "joined")
        pool_of = {same.places[pk]: joined for pk, joined in rows if pk in same.places}
        rounds = Q(round__in=whole_rounds(source)) | Q(round__study=source, round__topped_up_skill__isnull=False)
        for item, name in SampledItem.objects.filter(rounds).values_list("item", "round__topped_up_skill__name"):
            if item in same.places:
                (topped_up[name] if name else drawn).add(same.places[item])
    pools: dict[int, Selection] = defaultdict(dict)
    for item, ids in criteria.items():
        pools[pool_of.get(item, LAST_ROUND)][item] = ids
    others = list(pools.get(LAST_ROUND, ()) if drawn else criteria)
    drawn.update(others[: max(1, round(chances_of_being_drawn(source).get(0, 1) * len(others)))])

    main.delete()
    is_random = is_random_sample(source) or not pool_of
    joined = {old: n and n + 1 for n, old in enumerate(sorted(pools))}
    for old, n in joined.items():
        pool = pools[old]
        if n:
            update_rows(Item, {item: {"joined": n} for item in pool})
        selection = {item: ids for item, ids in pool.items() if item in drawn}
        add_round(study, "New instances" if n else main.name, selection, is_random=is_random)
    for skill in study.rubric.skills.filter(name__in=list(topped_up)):
        own = criteria_by_item(study, skill=skill)
        if selection := {item: ids for item, ids in own.items() if item in topped_up[skill.name] - drawn}:
            add_round(study, f"More {skill.name}", selection, topped_up_skill=skill)
    return joined


def _copy_overlap(same: Counterparts) -> None:
    for is_single in (True, False):
        old = set(real_sample(same.source).filter(is_single=is_single).values_list("item", flat=True))
        for items in batched([same.places[pk] for pk in old if pk in same.places]):
            SampledItem.objects.filter(item__in=items).update(is_single=is_single)


def _copy_updates(source: Study, study: Study, pools: dict[int, int]) -> None:
    """The trend goes on, and what is new here is its next step."""
    source.refresh_from_db(fields=["updates"])
    study.updates = [each | {"pool": pools.get(each["pool"], 0)} for each in source.updates]
    study.save(update_fields=["updates"])
    systems = study.systems.exclude(name__in=source.systems.values("name"))
    # Where no name is the same, the systems were renamed, or nothing was carried.
    systems = systems if systems.count() < study.systems.count() else systems.none()
    if systems or pools.get(LAST_ROUND) or (study.updates and study.rubric != source.rubric):
        record_update(study, systems, pools.get(LAST_ROUND, 0))


def _copy_raters(source: Study, study: Study, *, keep_panel: bool) -> dict[int, int]:
    """Exclusions, consent and the outcome of calibration hold. Crowd participants were recruited for one study."""
    in_earnest = Assignment.objects.filter(sampled__in=real_sample(source), state=Assignment.State.SUBMITTED)
    at_work, copies = set(in_earnest.values_list("rater", flat=True)), {}
    for rater in source.raters.all():
        pk, rater.pk = rater.pk, None
        rater.study, rater.original, rater.bookmarks, rater.earned_code_at = study, rater.original or pk, None, None
        rater.on_panel &= keep_panel and not rater.participant_id
        rater.calibration_waived |= rater.passed_calibration is not None or (pk in at_work and bool(rater.user_id))
        rater.save()
        copies[pk] = rater.pk
    return copies


def _copy_gold_items(same: Counterparts, raters: dict[int, int]) -> None:
    """Those that still have a gold answer. Whoever has been through one is not given it again."""
    settled = set(same.study.raters.filter(calibration_waived=True).values_list("pk", flat=True))
    for old in gold_in_use(same.source).select_related("round").order_by("round", "position"):
        purpose, item = old.round.purpose, same.items.get(old.item_id)
        if not item or not (new := put_to_use(Item.objects.get(pk=item), purpose)):
            continue
        if old.turn and not (new := new.round.sampled_items.filter(item=item, turn=old.turn).first()):
            continue
        done = old.assignments.filter(state=Assignment.State.SUBMITTED).values_list("rater", flat=True)
        for rater in filter(raters.__contains__, done):
            # Someone who is half way through calibration starts it again.
            if purpose == Round.Purpose.CHECK or raters[rater] in settled:
                Assignment.objects.create(sampled=new, rater_id=raters[rater], state=Assignment.State.SUBMITTED)
