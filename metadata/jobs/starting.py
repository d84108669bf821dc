"""Starting work from a page or from the API. Quick work is done at once, and its refusal is raised either way."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.files import File
from django.db import IntegrityError, transaction
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from rest_framework.exceptions import APIException
from rest_framework.permissions import SAFE_METHODS
from rest_framework.response import Response

from metadata.jobs import tasks
from metadata.jobs.api import JobOut
from metadata.jobs.keeping import download_of, subject_key
from metadata.jobs.models import CANCEL, Job
from metadata.jobs.work import Result, Work, do_now
from metadata.lib.access import SignedInRequest, User
from metadata.lib.api import ApiRequest
from metadata.lib.disk import INSUFFICIENT_STORAGE, SERVER_IS_FULL
from metadata.lib.errors import Conflict
from metadata.lib.events import Event
from metadata.lib.pages import as_file

MOMENT = 2.0  # Seconds that a form waits for its job, so that an early refusal is shown beside what was typed.
Files = Mapping[str, "File[bytes]"]  # By a plain word.


def start(request: SignedInRequest, work: Work, back: str, files: Files | None = None) -> HttpResponseBase:
    """The result's page or file, or else the job's page. `back` is the address to return to."""
    work.files = files or {}
    work.check(request.user)
    if is_done_at_once(work):
        return _answer(request, do_now(work, request.user, files), back)
    if request.method == "HEAD":
        return HttpResponse(status=202)
    job = queue_job(work, request.user, Event.Via.PAGE, back, files)
    tasks.wake(job.pk)
    give_up = time.monotonic() + (MOMENT if request.method == "POST" else 0)
    while not job.finished_at and time.monotonic() < give_up:
        job = _after_a_pause(job)
    if job.state == Job.State.REFUSED and job.refusal:
        raise job.refusal
    if job.state != Job.State.DONE:
        return redirect(job)
    if job.result["filename"]:
        return download_of(job, request.user)
    return _answer(request, Result(**job.result), back)


def start_by_api(
    request: ApiRequest, work: Work, files: Files | None = None, status: int | Callable[[Any], int] = 200
) -> HttpResponseBase:
    """Answers with the result's data or file, however long it takes. With `Prefer: respond-async`, 202 and the job."""
    work.files = files or {}
    work.check(request.user)
    if request.method != "HEAD" and "respond-async" in request.headers.get("Prefer", "").lower():
        job = queue_job(work, request.user, Event.Via.API, "/", files)
        tasks.wake(job.pk)
        return Response(JobOut(job).data, 202, headers={"Location": f"/api/v1/jobs/{job.pk}/"})
    # A file is sent as it is written, so that a script need not wait for its first byte.
    if request.method in SAFE_METHODS or is_done_at_once(work):
        result = do_now(work, request.user, files)
    else:
        result = _see_through(queue_job(work, request.user, Event.Via.API, "/", files))
    if result.chunks is not None and result.filename:
        return as_file(result.chunks, result.filename, result.content_type)
    if result.chunks is not None:
        return HttpResponse(result.chunks, result.content_type)
    return Response(result.data, status(result.data) if callable(status) else status)


def is_done_at_once(work: Work) -> bool:
    return work.is_quick()


def _see_through(job: Job) -> Result:
    """The request attends to the job itself, so a script needs no worker."""
    while not job.finished_at:
        tasks.attend(job.pk)
        job = _after_a_pause(job)
    if job.state == Job.State.FAILED:
        error = APIException(str(job.refusal))
        error.status_code = INSUFFICIENT_STORAGE if error.detail == SERVER_IS_FULL else 500
        raise error
    if job.state != Job.State.DONE:
        raise job.refusal or Conflict("The job was cancelled, and nothing was stored.")
    return Result(**job.result, chunks=[job.result_file.read_bytes()] if job.result_file.exists() else None)


def _after_a_pause(job: Job) -> Job:
    time.sleep(0.1)
    if found := Job.objects.filter(pk=job.pk).first():
        return found
    raise Conflict("Some of its data was deleted or erased meanwhile. Ask again.")


def _answer(request: SignedInRequest, result: Result, back: str) -> HttpResponseBase:
    if result.chunks is not None:
        return as_file(result.chunks, result.filename, result.content_type)
    if result.message:
        messages.success(request, result.message)
    return redirect(result.address or back)


def queue_job(work: Work, user: User, via: str, back: str, files: Files | None = None) -> Job:
    """A request that is repeated while its job is under way gets that job."""
    names = {key: file.name for key, file in (files or {}).items()}
    job = Job(
        user=user,
        via=via,
        title=work.title().encode(errors="replace").decode().replace("\0", ""),
        back=back,
        kind=f"{type(work).__module__}.{type(work).__name__}",
        arguments=json.dumps({"fields": asdict(work), "files": names}),
        subjects="".join(map(subject_key, work.subjects())),
    )
    digest = hashlib.sha256(f"{user.pk} {job.kind} {job.arguments}".encode())
    try:
        job.make_folder()
        (job.folder / "inputs").mkdir()
        for key, file in (files or {}).items():
            with (job.folder / "inputs" / key).open("wb") as copy:
                for chunk in file.chunks():
                    copy.write(chunk)
                    digest.update(chunk)
        job.digest = digest.hexdigest()
        stored = _store_once(job)
    except BaseException:
        shutil.rmtree(job.folder, ignore_errors=True)
        raise
    if stored != job:
        shutil.rmtree(job.folder)
    return stored


def _store_once(job: Job) -> Job:
    same = Job.objects.filter(digest=job.digest, finished_at=None)
    if earlier := same.first():
        if not earlier.is_marked(CANCEL):
            return earlier
        same.filter(pk=earlier.pk).update(digest=earlier.pk.hex)  # This is a retry, and no second click.
    try:
        with transaction.atomic():
            job.save(force_insert=True)
    except IntegrityError:
        return same.get()
    return job
