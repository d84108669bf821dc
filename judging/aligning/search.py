"""GEPA's search, replayed from the stored calls until it needs one that has not been made.

It is seeded and its labels are frozen, so each replay takes the same path, and gets one step further than the last.
Nothing but the calls' results has to survive a pause or a crash.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan, nan
from typing import Any, TypedDict, cast

from judging.aligning.cases import Case, frozen_cases, in_part
from judging.aligning.limits import BATCH, MOST_EXAMPLES_ADDED, MOST_STEPS, PATIENCE, SHOWN
from judging.aligning.proposer_prompt import Verdicts
from judging.judges.examples import MOST_EXAMPLES, example_of
from judging.judges.protocols import Example, Protocol
from judging.models import Alignment, Call, SplitPart
from metadata.models import Response

Texts = dict[str, str]  # A candidate as gepa holds it, with its examples in JSON.


class CandidatePrompt(TypedDict):
    guidelines: str
    examples: list[Example]


@dataclass
class Unanswered(BaseException):
    """Ends a replay. It is no Exception, since gepa would take that for a failed step and go on."""

    calls: list[Call]
    following: int  # The calls that it may take after these, before their step can yield a better prompt.
    # For a proposal: the guidelines to improve, and the worst cases under them.
    guidelines: str = ""
    shown: list[tuple[Case, Verdicts]] = field(default_factory=list)


class Search:
    """gepa's adapter, and its stopper, acceptance criterion, selector of components and logger."""

    def __init__(self, alignment: Alignment, protocol: Protocol) -> None:
        self.alignment, self.cases = alignment, frozen_cases(alignment)
        self._takes_examples = not alignment.study.by_turn and (not protocol.template or bool(protocol.examples))
        self._verdicts: dict[tuple[int, int], dict[int, tuple[float | None, str]]] = defaultdict(dict)
        rows = alignment.scores.values_list("candidate", "response", "criterion", "value", "reasons")
        for candidate, response, criterion, value, reasons in rows:
            self._verdicts[candidate, response][criterion] = value, reasons
        calls = alignment.run.calls.exclude(state=Call.State.REPLACED)
        self._states = {row[:3]: row[3] for row in calls.values_list("candidate", "response", "turn", "state")}
        self._failed_steps = set(
            alignment.proposing.calls.filter(state=Call.State.FAILED).values_list("candidate", flat=True)
        )
        self._keys = dict(alignment.labels.values_list("criterion__item", "criterion__item__instance__key"))
        self._choosing = in_part(self.cases, SplitPart.CHOOSING)
        self._step = self._best_step = self._proposed_step = 0
        self._best_error = float("inf")
        self.best = 0  # Of the candidates so far, the one with the least error on the choosing part.

    def replay(self) -> Unanswered | None:
        """What it lacks, or None if it is over. New candidates are added to the alignment, unsaved."""
        import gepa

        first = self.alignment.candidates[0]
        try:
            gepa.optimize(
                {"guidelines": first["guidelines"], "examples": json.dumps(first["examples"], sort_keys=True)},
                trainset=in_part(self.cases, SplitPart.LEARNING),
                valset=self._choosing,
                adapter=cast(Any, self),
                module_selector=self._components,
                acceptance_criterion=self,
                stop_callbacks=self._is_over,
                logger=self,
                reflection_minibatch_size=BATCH,
                perfect_score=0,
                seed=self.alignment.seed,
            )
        except Unanswered as lacking:
            return lacking
        return None

    def missing_calls(self, candidate: int, cases: Sequence[Case]) -> list[Call]:
        """Each once, though gepa fills up a short batch with cases that it has already."""
        return [
            case.call(candidate)
            for case in {(each.response, each.turn): each for each in cases}.values()
            if (candidate, case.response, case.turn) not in self._states
            and not all(each.pk in self._verdicts[candidate, case.response] for each in case.labels)
        ]

    def has_left(self, candidate: int, case: Case) -> bool:
        """An update took the response out of the study before the call could be made."""
        return self._states.get((candidate, case.response, case.turn)) == Call.State.DROPPED

    def evaluate(self, batch: list[Case], candidate: Texts, capture_traces: bool = False) -> Any:
        from gepa import EvaluationBatch

        tried = CandidatePrompt(guidelines=candidate["guidelines"], examples=json.loads(candidate["examples"]))
        if tried not in self.alignment.candidates:
            self.alignment.candidates.append(tried)
        number = self.alignment.candidates.index(tried)
        # A judge is never asked about an instance whose scores it is shown.
        shown = {example["key"] for example in tried["examples"]}
        if calls := self.missing_calls(number, [case for case in batch if self._keys[case.item] not in shown]):
            raise Unanswered(calls, self._calls_after(batch))
        traces = [(case, self._verdicts[0 if self.has_left(number, case) else number, case.response]) for case in batch]
        errors = [nan if self._keys[case.item] in shown else _error(case, given) for case, given in traces]
        if batch[0].part == SplitPart.CHOOSING and sum(errors) < self._best_error:
            self.best, self._best_error, self._best_step = number, sum(errors), self._step
        missed = [trace if error > 0 else None for trace, error in zip(traces, errors, strict=True)]
        return EvaluationBatch([None] * len(batch), [-error for error in errors], missed)

    def _calls_after(self, batch: list[Case]) -> int:
        if batch[0].part == SplitPart.CHOOSING:
            return 0
        return len(self._choosing) + (0 if self._proposed_step == self._step else 1 + BATCH)

    def make_reflective_dataset(self, candidate: Texts, batch: Any, components: list[str]) -> dict[str, Any]:
        worst = sorted(filter(None, batch.trajectories), key=lambda trace: -_error(*trace))[:SHOWN]
        return {name: [{"case": case, "verdicts": verdicts} for case, verdicts in worst] for name in components}

    def propose_new_texts(self, candidate: Texts, worst: Mapping[str, Any], components: list[str]) -> Texts:
        shown = [(each["case"], each["verdicts"]) for each in worst[components[0]]]
        self._proposed_step = self._step
        if not shown or self._step in self._failed_steps:
            return {}
        if components == ["examples"]:
            return {
                "examples": json.dumps(
                    self._with_example(json.loads(candidate["examples"]), shown[0][0]), sort_keys=True
                )
            }
        if (guidelines := self.alignment.proposals.get(str(self._step))) is None:
            following = BATCH + len(self._choosing)
            raise Unanswered([shown[0][0].call(self._step)], following, candidate["guidelines"], shown)
        return {"guidelines": guidelines}

    def _with_example(self, examples: list[Example], case: Case) -> list[Example]:
        """The response that the judge got most wrong takes the place of the oldest example, if there is no room."""
        scores = {each.subquestion or each.skill.name: f"{round(value)}" for each, value in case.labels.items()}
        response = Response.objects.select_related("instance").get(pk=case.response)
        room = min(len(self.alignment.candidates[0]["examples"]) + MOST_EXAMPLES_ADDED, MOST_EXAMPLES)
        return [*examples, example_of(response.instance, response, scores)][-room:]

    def _components(self, *_: Any, **__: Any) -> list[str]:
        return ["examples" if self._takes_examples and self._step % 3 == 0 else "guidelines"]

    def should_accept(self, proposal: Any, state: Any) -> bool:
        """On the cases that both were asked about."""
        pairs = zip(proposal.subsample_scores_after, proposal.subsample_scores_before, strict=True)
        return bool(sum(gain for after, before in pairs if not isnan(gain := after - before)) > 0)

    def _is_over(self, gepa_state: Any) -> bool:
        """Asked before each step."""
        self._step = gepa_state.i + 2  # It counts from -1, and we from 1.
        return self._step > min(MOST_STEPS, self._best_step + PATIENCE) or not self._best_error

    def log(self, message: str) -> None:
        """gepa would print the whole search again at each replay."""


def _error(case: Case, verdicts: Verdicts) -> float:
    return case.squared_error({criterion: value for criterion, (value, _) in verdicts.items()})
