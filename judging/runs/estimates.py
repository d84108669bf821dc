"""What a run would take, worked out from its prompts. Nothing is sent or stored."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from judging.endpoint.configuration import configured_endpoints
from judging.endpoint.exchange import Prompt
from judging.models import Run
from judging.parameters import REPLY_TOKENS, token_limit
from judging.prices import BATCH_SHARE, Prices, money
from judging.runs.options import RunOptions, cap_for, endpoint_for, in_batches, prices_for
from metadata.support.errors import Refused

CHARACTERS_PER_TOKEN = 4
USUAL_REPLY_TOKENS = 300


@dataclass(frozen=True)
class Estimate:
    calls: int
    prompt_tokens: int
    completion_tokens: int
    most_completion_tokens: int
    sample: Prompt | None
    model: str
    endpoint: str = ""
    prices: Prices | None = None
    spending_cap: float | None = None
    spent: float = 0
    batch: bool = False

    @property
    def _share(self) -> float:
        return BATCH_SHARE if self.batch else 1

    @property
    def cost(self) -> float | None:
        return self._share * self.prices.of(self.prompt_tokens, self.completion_tokens) if self.prices else None

    @property
    def facts(self) -> dict[str, str]:
        """In words, for the confirmation page and for a dry run."""
        facts = {
            "Input tokens": f"about {self.prompt_tokens:,}, at {CHARACTERS_PER_TOKEN} characters each",
            "Output tokens": f"about {self.completion_tokens:,}, and at most {self.most_completion_tokens:,}",
            "Cost": "unknown, since no prices are set",
        }
        if self.prices:
            longest = self._share * self.prices.of(self.prompt_tokens, self.most_completion_tokens)
            facts["Cost"] = f"about {money(self.cost or 0)}, or {money(longest)} if every reply reaches its limit"
            facts["Prices"] = f"{self.prices.input:g} in and {self.prices.output:g} out, for a million tokens"
        if self.batch:
            facts["Batch API"] = "half the usual prices, and up to a day for each batch"
        facts["Spending cap"] = "none" if self.spending_cap is None else money(self.spending_cap)
        if self.spending_cap is not None and self.spent:
            facts["Spending cap"] += f", of which {money(self.spent)} is spent"
        if self.spending_cap is not None and self.spent + (self.cost or 0) > self.spending_cap:
            facts["Spending cap"] += "; the run will probably pause there"
        return facts | {"Model": self.model, "Endpoint": self.endpoint or "none is set"}


def estimate_run(
    prompts: Iterable[Prompt], options: RunOptions, run: Run | None = None, reply_tokens: int = USUAL_REPLY_TOKENS
) -> Estimate:
    """`run` is the one that would be reopened. `reply_tokens` is the job's guess at a usual reply."""
    try:
        endpoint = endpoint_for(options, run, frozen=False)
    except Refused:
        if options.endpoint or configured_endpoints():
            raise
        endpoint = None
    prices, batch = prices_for(options, run, endpoint), in_batches(options, run)
    calls, characters, sample = 0, 0, None
    for prompt in prompts:
        calls += 1
        characters += sum(len(message["content"]) for message in prompt.messages)
        characters += len(json.dumps(prompt.schema)) if prompt.schema else 0
        sample = sample or prompt
    limit = options.max_tokens or (run and token_limit(run.parameters)) or REPLY_TOKENS
    return Estimate(
        calls=calls,
        prompt_tokens=characters // CHARACTERS_PER_TOKEN,
        completion_tokens=calls * min(reply_tokens, limit),
        most_completion_tokens=calls * limit,
        sample=sample,
        model=options.model,
        endpoint=str(endpoint or ""),
        prices=prices,
        spending_cap=cap_for(options, run),
        batch=batch,
        spent=(run and run.spent) or 0,
    )
