"""How long work is written: a dataclass that extends `Work`, whose fields JSON can hold.

`step`, `commit` and `remember` speak to the job that is running. With none, as in a command, they do
nothing, so the function that does the writing calls them and needs to be handed nothing.
"""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, ClassVar, TypeVar
from uuid import UUID

from django.core.files import File
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, transaction
from django.db.models import Model, QuerySet
from django.utils.module_loading import import_string

from metadata.jobs.models import CANCEL, Job
from metadata.lib.access import User

STEP_SECONDS = 0.2
T = TypeVar("T")


@dataclass
class Result:
    message: str = ""
    address: str = ""  # The page that shows what was done. By default, the one that it was started from.
    data: Any = None  # For the API.
    # A file, which is read once, piece by piece. Without a name it is no download, but for `address` to show.
    filename: str = ""
    content_type: str = ""
    chunks: Iterable[str] | Iterable[bytes] | None = None

    def as_json(self) -> str:
        return json.dumps(
            {name: value for name, value in vars(self).items() if name != "chunks"}, cls=DjangoJSONEncoder
        )


@dataclass
class Work(ABC):
    copies_data: ClassVar[bool] = False  # Then deleting or erasing what it reads cancels it.

    def __post_init__(self) -> None:
        self.files: Mapping[str, File[bytes]] = {}  # The uploads that `start` was given.

    @abstractmethod
    def title(self) -> str:
        """Such as "Export the scores of 'pilot'"."""

    @abstractmethod
    def check(self, user: User) -> None:
        """Raises Http404 or PermissionDenied. It is asked before each attempt, and before each download."""

    @abstractmethod
    def is_quick(self) -> bool:
        """Whether it is so small that it ends within a moment. Then it is done in the request, as no job."""

    @abstractmethod
    def run(self, user: User) -> Result:
        """It says no by raising Refused. Its process may be killed anywhere."""

    def undo(self) -> None:  # noqa: B027
        """Clears away what attempts have stored before `commit`. It may be called twice, or with nothing to do."""

    def finish(self) -> None:  # noqa: B027
        """What is left to do after `commit`. It follows `run`, and is called again after a crash."""

    def subjects(self) -> Sequence[Model]:
        """The studies and datasets whose deletion also removes this job."""
        return ()


def fewer_than(most: int, *tables: QuerySet[Any]) -> bool:
    """For `is_quick`. It reads no more rows than that."""
    return not any(rows.order_by()[most - 1 : most].exists() for rows in tables)


def work_of(job: Job) -> Work:
    kind = import_string(job.kind)
    if not issubclass(kind, Work):
        raise TypeError(f"{job.kind} is no kind of work.")
    return kind(**json.loads(job.arguments)["fields"])


class Cancelled(BaseException):
    """Not an Exception, so that no handler on the way up takes it for a fault of the input."""


class Superseded(BaseException):
    """Another attempt has the job now."""


@dataclass
class JobAttempt:
    job: Job
    work: Work
    may_stop: bool = False
    told: tuple[str, float] = ("", 0)

    def save(self, **fields: Any) -> None:
        if not Job.objects.filter(pk=self.job.pk, claim_token=self.job.claim_token).update(**fields):
            raise Superseded

    def stop_if_cancelled(self) -> None:
        if self.may_stop and self.job.is_marked(CANCEL):
            self.may_stop = False  # Or clearing up would be stopped too.
            raise Cancelled

    def tell(self, progress: dict[str, Any]) -> None:
        with suppress(OSError):
            draft = self.job.folder / "progress.partial"
            draft.write_text(json.dumps(progress))
            draft.replace(draft.with_suffix(""))


class _InForeground(JobAttempt):
    """Its job is never stored."""

    def save(self, **fields: Any) -> None:
        transaction.on_commit(partial(vars(self.job).update, fields))

    def tell(self, progress: dict[str, Any]) -> None:
        pass


current: ContextVar[JobAttempt | None] = ContextVar("attempt", default=None)


def job_id() -> UUID | None:
    attempt = current.get()
    return None if attempt is None or isinstance(attempt, _InForeground) else attempt.job.pk


def do_now(work: Work, user: User, files: Mapping[str, "File[bytes]"] | None = None) -> Result:
    work.files, job = files or {}, Job(arguments="{}")
    token = current.set(_InForeground(job, work))
    try:
        result = work.run(user)
        work.finish()
        return result
    except BaseException:
        if not job.is_committed:
            work.undo()
        raise
    finally:
        current.reset(token)


def step(doing: str, done: int = 0, total: int = 0) -> None:
    """Tells how far the work has come, and is where a cancel stops it. A total of 0 is not known."""
    attempt, now = current.get(), time.monotonic()
    if attempt is None or (attempt.told[0] == doing and now - attempt.told[1] < STEP_SECONDS):
        return
    attempt.told = doing, now
    attempt.stop_if_cancelled()
    attempt.tell({"doing": doing, "done": done, "total": total})


def counted(rows: Iterable[T], doing: str, total: int | Callable[[], int] = 0) -> Iterator[T]:
    """A total that takes a query is counted only if there is a job to show it."""
    if callable(total):
        total = total() if job_id() else 0
    step(doing, 0, total)
    for done, row in enumerate(rows, 1):
        if not done % 200:
            step(doing, done, total if done <= total else 0)
        yield row


def commit(result: Result | None = None) -> None:
    """Call it last in the transaction that makes the work visible, so that both are stored or neither.

    From then on the job cannot be cancelled, and is never run again. `result` stands if the process dies before `run`
    returns.
    """
    if attempt := current.get():
        if not connection.in_atomic_block:
            raise RuntimeError("Call commit() in the transaction of the write.")
        attempt.stop_if_cancelled()
        attempt.may_stop = False
        attempt.save(is_committed=True, outcome=(result or Result()).as_json())


def remember(**fields: Any) -> None:
    """Sets fields of the running `Work`, for `undo` and `finish` to find after a crash, in any transaction."""
    if attempt := current.get():
        vars(attempt.work).update(fields)
        attempt.save(arguments=json.dumps(json.loads(attempt.job.arguments) | {"fields": asdict(attempt.work)}))
