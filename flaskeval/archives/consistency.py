"""Rules between rows that the actions keep and the database does not. An archive passes none of those actions."""

from collections.abc import Iterator

from django.db.models import Count, Exists, F, OuterRef, Q

from annotation.models import (
    Assignment,
    Criterion,
    EarlierScore,
    GoldPreference,
    GoldScore,
    Pair,
    Preference,
    Rater,
    SampledItem,
    Score,
    Study,
    StudyResponse,
)
from annotation.reuse.keys import text_keys
from annotation.reuse.scores import sharers
from judging.judges import comparing
from judging.models import Call, CheckJudge, Judge, Jury, OrderVerdict, Seal
from metadata.files.preferences import reconciled
from metadata.lib.scales import skills_by_scale
from metadata.lib.sql import batched
from metadata.models import Response


def faults(study: Study) -> Iterator[str]:
    rubric, scores = study.rubric, Score.objects.filter(rater__study=study)
    scales = skills_by_scale(rubric.scales)
    if (
        min(map(len, scales), default=0) < 2
        or rubric.has_one_scale != (len(scales) == 1)
        or (rubric.lowest, rubric.highest) != (min(map(min, scales)), max(map(max, scales)))
    ):
        yield "The rubric does not describe each score of its scale."
        return

    def off_scale(skill: str = "criterion__skill") -> Q:
        each = (Q(value__in=list(scale), **{f"{skill}__name__in": names}) for scale, names in scales.items())
        return Q(value__isnull=False) & ~Q(*each, _connector=Q.OR)

    elsewhere = ~Q(response__instance=F("criterion__item__instance"))
    gold = GoldScore.objects.filter(criterion__item__study=study)
    assigned = scores.filter(assignment__isnull=False)
    held = StudyResponse.objects.filter(item__study=study)
    people = study.raters.filter(kind=Rater.Kind.HUMAN)
    wrong = {
        "A person's score is off the scale.": scores.filter(off_scale(), rater__in=people),
        "An earlier score is off the scale.": EarlierScore.objects.filter(
            off_scale("score__criterion__skill"), score__rater__in=people
        ),
        "A gold score is off the scale, or of another instance.": gold.filter(off_scale() | elsewhere),
        "A score joins one instance's criterion to another's response.": scores.filter(elsewhere),
        "A score is not of its assignment's labeler and instance.": assigned.exclude(
            rater=F("assignment__rater"), criterion__item=F("assignment__sampled__item")
        ),
        "A judge's rater is a person.": Judge.objects.filter(rater__in=people),
        "A check's rater is a person.": CheckJudge.objects.filter(rater__in=people),
        "A jury's rater is a person.": Jury.objects.filter(rater__in=people),
        "A judge's verdict joins one instance's criterion to another's pair.": OrderVerdict.objects.filter(
            judge__rater__study=study
        ).exclude(pair__item=F("criterion__item")),
        "A call that compares does not show a pair of its instance.": Call.objects.filter(
            run__study=study, run__job=comparing.Comparing.name
        ).exclude(Q(response=F("pair__response_a")) | Q(response=F("pair__response_b")), pair__item=F("item")),
        "An instance holds another's response.": held.exclude(response__instance=F("item__instance")),
        "A response takes the scores of one that is not scored.": held.filter(same_as__isnull=False).filter(
            ~Exists(held.filter(item=OuterRef("item"), response=OuterRef("same_as"), same_as=None))
        ),
        "An instance holds two responses of one system.": held.filter(retired=False)
        .values("item", "response__system", "response__sample")
        .annotate(texts=Count("pk"))
        .filter(texts__gt=1),
        "The study holds samples, and does not say so.": held.filter(response__sample__gt=1).exclude(
            item__study__has_samples=True, item__study__asks=Study.Asks.SCORES
        ),
        "The seal's choice has no date.": Seal.objects.filter(study=study, chosen__isnull=False, chosen_at=None),
    }
    yield from (message for message, rows in wrong.items() if rows.exists())
    yield from _unequal(study)
    yield from _listed_ids(study)
    yield from _comparisons(study)
    for alignment in study.alignments.all():
        numbers = [alignment.chosen or 0, *alignment.run.calls.values_list("candidate", flat=True).distinct()]
        if max(numbers) >= len(alignment.candidates):
            yield "An alignment tries a prompt that it does not hold."


def _unequal(study: Study) -> Iterator[str]:
    for links in batched(sharers(study.items.all()).values_list("response", "same_as"), 2_000):
        keys = text_keys(Response.objects.filter(pk__in={pk for link in links for pk in link}))
        if any(keys[response] != keys[scored] for response, scored in links):
            yield "A response takes the scores of one that is not its equal."
            return


def _comparisons(study: Study) -> Iterator[str]:
    pairs, preferences = Pair.objects.filter(item__study=study), Preference.objects.filter(rater__study=study)
    astray = ~Q(pair__item=F("criterion__item"))
    gold = GoldPreference.objects.filter(criterion__item__study=study)
    other_kind = Score.objects.filter(rater__study=study, rater__kind=Rater.Kind.HUMAN) if study.compares else pairs
    wrong = {
        "The study has both scores and pairs.": other_kind,
        "A pair has a response to another instance.": pairs.exclude(
            response_a__instance=F("item__instance"), response_b__instance=F("item__instance")
        ),
        "A preference joins one instance's criterion to another's pair.": preferences.filter(astray),
        "A gold preference is of another instance.": gold.filter(astray),
        "A preference is not of its assignment's labeler and instance.": preferences.exclude(assignment=None).exclude(
            rater=F("assignment__rater"), criterion__item=F("assignment__sampled__item")
        ),
    }
    yield from (message for message, rows in wrong.items() if rows.exists())
    # Compared here, since a database may sort names otherwise.
    named = pairs.values_list("response_a__system__name", "response_b__system__name", "only_serves").distinct()
    if any(a > b or (a == b and not only_serves) for a, b, only_serves in named):
        yield "A pair's systems are not in the order of their names."
    said = preferences.exclude(when_a_first="", when_b_first="").values_list("winner", "when_a_first", "when_b_first")
    if any(not all(orders) or winner != reconciled(*orders) for winner, *orders in said.distinct()):
        yield "A preference is not what its two orders give."
    shown = preferences.values_list("pair__response_a", "pair__response_b", "assignment__response_ids")
    if any(order and not {a, b} <= set(order) for a, b, order in shown.iterator()):
        yield "A preference is of a pair that its assignment does not have."


def _listed_ids(study: Study) -> Iterator[str]:
    item_of = dict(Criterion.objects.filter(item__study=study).values_list("pk", "item"))
    sampled = SampledItem.objects.filter(round__study=study).values_list("item", "criterion_ids")
    if any(item_of[each] != item for item, criteria in sampled for each in criteria):
        yield "A sampled item lists another instance's criterion."
    instance_of = dict(Response.objects.filter(in_studies__item__study=study).values_list("pk", "instance"))
    shown = Assignment.objects.filter(rater__study=study).values_list("sampled__item__instance", "response_ids")
    if any(instance_of.get(each) != instance for instance, responses in shown for each in responses):
        yield "An assignment lists a response that is not to its instance."
    scored = Score.objects.filter(rater__study=study).values_list("response", "assignment__response_ids")
    if any(each not in instance_of or (order and each not in order) for each, order in scored.iterator()):
        yield "A score is of a response that the study or its assignment does not have."
