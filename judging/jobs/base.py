"""What the runner needs from a kind of model work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from judging.exchange import Prompt
from judging.models import Call


@dataclass(frozen=True)
class Request:
    """A call's prompt, and the function that turns its reply into a result or raises Unreadable."""

    prompt: Prompt
    read: Callable[[str], Any]


class Job(Protocol):
    """Made from a Run. The runner does the claiming, asking, retrying and recording."""

    def requests(self, calls: Sequence[Call], structured: bool) -> dict[int, Request]:
        """By call id, in a fixed number of queries. A call that is left out is no longer needed."""

    def store(self, results: Sequence[Any]) -> None:
        """Save what `read` returned. This runs in the transaction that finishes the calls, so keep it short."""
