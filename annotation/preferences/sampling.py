"""Choosing which systems meet on each instance, when there are too many pairs to ask about them all."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

Match = tuple[str, str]  # Two systems' names, in sorted order.


def matches_among(systems: Iterable[str]) -> list[Match]:
    return list(combinations(sorted(systems), 2))


def sample_matches(offers: Sequence[list[Match]], most: int | None, seed: int) -> Iterator[list[Match]]:
    """At most `most` of each instance's possible matches. None takes them all.

    Each choice is the match made least often so far, so that it holds after any number of instances that no match on
    offer is behind. Among those comes one that joins two groups of systems, and then one of the least seen systems.
    """
    met: Counter[Match] = Counter()
    seen: Counter[str] = Counter()
    chances = Counter(system for offer in offers for system in {system for match in offer for system in match})
    groups, dice = Groups(chances), random.Random(seed)

    def cost(match: Match) -> tuple[bool, int, int]:
        a, b = match
        return groups.are_joined(a, b), seen[a] + seen[b], chances[a] + chances[b]

    for offer in offers:
        if most is None or len(offer) <= most:
            chosen, level = list(offer), []
        else:
            # Counts change only for what is chosen, so only the level at which `most` is reached needs weighing.
            last = sorted(met[match] for match in offer)[most - 1]
            chosen, level = [m for m in offer if met[m] < last], [m for m in offer if met[m] == last]
            level.sort(key=lambda _: dice.random())
        for index in range(len(offer) if most is None else min(most, len(offer))):
            if index == len(chosen):
                chosen.append(min(level, key=cost))
                level.remove(chosen[index])
            met[chosen[index]] += 1
            seen.update(chosen[index])
            groups.join(*chosen[index])
        yield chosen


class Groups:
    """Systems that have met, directly or through others."""

    def __init__(self, systems: Iterable[str]) -> None:
        self._group = {system: {system} for system in systems}

    def __len__(self) -> int:
        return len({id(group) for group in self._group.values()})

    def are_joined(self, a: str, b: str) -> bool:
        return self._group[a] is self._group[b]

    def join(self, a: str, b: str) -> None:
        if not self.are_joined(a, b):
            both = self._group[a] | self._group[b]
            self._group.update(dict.fromkeys(both, both))
