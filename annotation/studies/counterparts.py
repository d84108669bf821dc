"""What in a new study is the same as in the study that it was made like, by the rule of reuse."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any

from annotation.masking.mask import Mask, masks_of
from annotation.models import Criterion, Item, Pair, Study, StudyResponse
from annotation.responses import responses_in_use
from annotation.reuse.keys import text_keys, wording_key
from annotation.reuse.pairs import share_pairs
from annotation.reuse.scores import name_of
from metadata.datasets.correcting import TEXT_FIELDS
from metadata.jobs.work import counted
from metadata.lib.sql import batched

AT_ONCE = 500


def _matched(old: Mapping[int, tuple[Hashable, str]], new: Mapping[int, tuple[Hashable, str]]) -> dict[int, int]:
    """One to one, by content. Among equal contents, those that also have the same name go together."""
    named = {described: pk for pk, described in new.items()}
    found = {pk: named.pop(described) for pk, described in old.items() if described in named}
    left = defaultdict(list)
    for (content, _), pk in named.items():
        left[content].append(pk)
    return found | {pk: left[content].pop(0) for pk, (content, _) in old.items() if pk not in found and left[content]}


def _instances(study: Study) -> dict[int, tuple[Hashable, str]]:
    texts = (f"instance__{field}" for field in TEXT_FIELDS)
    rows = study.items.filter(retired=False).order_by("pk").values_list("pk", "instance__key", *texts)
    return {pk: (repr(text), key) for pk, key, *text in rows}


class Counterparts:
    """Each mapping leads from an id in `source` to one in `study`. Making it aligns the pairs of the two."""

    def __init__(self, source: Study, study: Study) -> None:
        self.source, self.study = source, study
        old, new = _instances(source), _instances(study)
        self.items = _matched(old, new)
        # A corrected instance has no work to carry, and yet keeps its place in the sample and the seal.
        taken = set(self.items.values())
        others = {key: pk for pk, (_, key) in new.items() if pk not in taken}
        self.places = {pk: others[key] for pk, (_, key) in old.items() if key in others} | self.items
        self.keys = {old[a][1]: new[b][1] for a, b in self.places.items()}
        self.criteria: dict[int, int] = {}
        self.responses: dict[int, int] = {}
        self._twins: dict[int, int] = {}  # Responses again, but one to one, even where they are equal.
        self.tags: dict[int, int] = {}  # Failure tags, once they are copied.
        self.names_in: dict[int, set[str]] = {}  # By response, those that give a system away.
        self.masked: dict[int, str] = {}  # By response, its text as shown, where a mask bears on it.
        self._skills = source.rubric.skills.in_bulk() | study.rubric.skills.in_bulk()
        self._wording = cache(lambda skill, text: wording_key(Criterion(skill=self._skills[skill], subquestion=text)))
        for some in batched(counted(self.items, "Finding what is the same", len(self.items)), AT_ONCE):
            twins = {pk: self.items[pk] for pk in some}
            self._match_criteria(twins)
            self._match_responses(twins)
        self.turned: set[int] = set()  # Pairs whose systems' names now sort the other way.
        self.subjects = self._match_pairs() if study.compares else self.responses

    def _match_criteria(self, twins: dict[int, int]) -> None:
        rows = Criterion.objects.filter(item__in=[*twins, *twins.values()])
        pks = {
            (item, (self._wording(skill, text), turn)): pk
            for pk, item, skill, text, turn in rows.values_list("pk", "item", "skill", "subquestion", "turn")
        }
        for (item, wording), pk in pks.items():
            if twin := pks.get((twins.get(item, 0), wording)):
                self.criteria[pk] = twin

    def _match_responses(self, twins: dict[int, int]) -> None:
        """The mask is part of what was shown, and a system that has come or gone can change it."""
        items = Item.objects.filter(pk__in=[*twins, *twins.values()])
        keys, masks = text_keys(responses_in_use(items)), masks_of(items)
        rows = StudyResponse.objects.filter(item__in=items).values_list("item", "response", "same_as", name_of())
        scored_as, names = {(item, pk): same_as for item, pk, same_as, _ in rows}, {pk: name for _, pk, _, name in rows}
        retired = set(rows.filter(retired=True).values_list("item", "response"))

        def described(mask: Mask) -> dict[int, tuple[Any, str]]:
            held = sorted(mask.responses.items())
            return {pk: ((keys[pk], mask.shown(each.text)), names[pk]) for pk, each in held}

        for item, twin in twins.items():
            old, new = described(masks[item]), described(masks[twin])
            found = _matched(old, new)
            self._twins |= _matched({pk: each for pk, each in old.items() if (item, pk) not in retired}, new)
            # A verdict goes to the one of equal responses that is shown, unless each had verdicts of its own.
            first = {content: scored_as[twin, pk] or pk for pk, (content, _) in new.items()}
            own = {pk: content for pk, (content, _) in old.items() if not scored_as[item, pk] and content in first}
            times = Counter(own.values())
            found |= {pk: first[content] for pk, content in own.items() if times[content] == 1}
            self.responses |= found
            for pk in found:
                text, shown = masks[item].responses[pk].text, old[pk][0][1]
                if leaks := masks[item].leaks(text):
                    self.names_in[pk] = {text[start:end].casefold() for start, end in leaks}
                if leaks or shown != text:
                    self.masked[pk] = shown

    def _match_pairs(self) -> dict[int, int]:
        """Where an instance has just the same responses the same ones meet, or the choice of pairs would waste work."""
        columns = "pk", "item", "response_a", "response_b", "is_sampled", "only_serves"
        old = (
            Pair.objects.filter(item__study=self.source, retired=False)
            .order_by("is_served", "pk")
            .values_list(*columns)
        )
        pairs = Pair.objects.filter(item__study=self.study)
        held = StudyResponse.objects.filter(item__study__in=[self.source, self.study], retired=False)
        rows = list(held.values_list("item", "response", "response__system__name"))
        system = {response: name for _, response, name in rows}
        sizes = Counter(item for item, _, _ in rows)
        kept = Counter(item for item, response, _ in rows if response in self._twins)
        alike = {twin for item, twin in self.items.items() if sizes[item] == kept[item] == sizes[twin]}
        alike = alike if self.source.pairs_per_instance == self.study.pairs_per_instance else set()
        for some in batched(alike, AT_ONCE):
            pairs.filter(item__in=some).delete()

        def in_order(a: int, b: int) -> tuple[int, int]:
            return (a, b) if system[a] < system[b] else (b, a)

        Pair.objects.bulk_create(
            Pair(item_id=twin, response_a_id=both[0], response_b_id=both[1])
            for _, item, a, b, is_sampled, only_serves in old
            if is_sampled and not only_serves and (twin := self.items.get(item)) in alike
            for both in [in_order(self._twins[a], self._twins[b])]
        )
        share_pairs(self.study.items.all())
        there, wanted, added = set(pairs.values_list("response_a", "response_b")), {}, []
        for pk, item, a, b, is_sampled, only_serves in old:
            a, b = self.responses.get(a, 0), self.responses.get(b, 0)
            if a and b and a != b and (both := in_order(a, b)) not in wanted:
                wanted[both], twin = pk, self.items[item]
                self.turned |= {pk} if both != (a, b) else set()
                if both not in there:
                    fields = {"is_sampled": False, "only_serves": only_serves or (is_sampled and twin in alike)}
                    added.append(Pair(item_id=twin, response_a_id=both[0], response_b_id=both[1], **fields))
        Pair.objects.bulk_create(added)
        pks = {(a, b): pk for pk, a, b in pairs.values_list("pk", "response_a", "response_b")}
        return {pk: pks[both] for both, pk in wanted.items()}
