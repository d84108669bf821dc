"""Responses that would tell a labeler their system, and the terms that are masked to prevent it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from django.db import transaction

from annotation.labeling.masking import masked
from annotation.models import Draw, Item, Study
from annotation.panel.giveaways_text import giveaway_spans
from annotation.panel.slots import lock_panel
from metadata.models import Response
from metadata.support.errors import Problem, Refused

CONTEXT = 60
MOST_TERMS = 200
LONGEST_TERM = 100


@dataclass(frozen=True)
class Giveaway:
    """A response, with the first of its telling terms in context."""

    item_id: int
    key: str
    system: str
    before: str
    term: str
    after: str
    unmasked: list[str]


def find_giveaways(study: Study) -> list[Giveaway]:
    """Among all that labelers can be shown. Those that masking does not yet cover come first."""
    drawn = Item.objects.filter(pk__in=Draw.objects.filter(round__study=study).values("item"), retired=False)
    systems = dict(study.systems.values_list("pk", "name"))
    responses = Response.objects.filter(instance__in=drawn.values("instance"), system__in=systems)
    # Few responses have a telling term at all, so only those are kept, sorted and held against their instance.
    suspects = sorted(
        (instance, systems[system], text)
        for instance, system, text in responses.values_list("instance", "system", "text").iterator()
        if giveaway_spans(text, systems[system], lambda _: False)
    )
    wanted = {instance for instance, _, _ in suspects}
    fields = ("instance", "pk", "instance__key", "instance__instruction", "instance__context", "instance__reference")
    items = {row[0]: row[1:] for row in drawn.values_list(*fields).iterator() if row[0] in wanted} if wanted else {}
    found = []
    for instance, system, text in suspects:
        if instance not in items:  # Retired between the two queries.
            continue
        item, key, *brief = items[instance]
        if spans := giveaway_spans(text, system, partial(_mentions, brief)):
            terms = dict.fromkeys(text[start:end] for start, end in spans)
            unmasked = [term for term in terms if masked(term, study.panel.masked_terms) == term]
            start, end = next((span for span in spans if text[slice(*span)] in unmasked), spans[0])
            before = ("…" if start > CONTEXT else "") + text[max(start - CONTEXT, 0) : start]
            after = text[end : end + CONTEXT] + ("…" if end + CONTEXT < len(text) else "")
            found.append(Giveaway(item, key, system, before, text[start:end], after, unmasked))
    return sorted(found, key=lambda each: (not each.unmasked, each.system))


def _mentions(texts: list[str], term: str) -> bool:
    return any(term.casefold() in text.casefold() for text in texts)


@transaction.atomic
def set_masked_terms(study: Study, terms: Iterable[str]) -> list[str]:
    kept: dict[str, str] = {}
    for term in filter(None, map(str.strip, terms)):
        if not 2 <= len(term) <= LONGEST_TERM:
            raise Refused(Problem(f"'{term[:40]}' cannot be masked.", f"A term has 2 to {LONGEST_TERM} characters."))
        kept.setdefault(term.casefold(), term)
    if len(kept) > MOST_TERMS:
        raise Refused(f"At most {MOST_TERMS} terms can be masked.")
    panel = study.panel = lock_panel(study.pk)
    panel.masked_terms = list(kept.values())
    panel.save(update_fields=["masked_terms"])
    return list(kept.values())
