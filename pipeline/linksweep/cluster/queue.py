"""Workers as jobs of an HPC queue.

dask-jobqueue writes and submits the jobs. We watch them, because its clusters neither notice a job
that failed to start nor replace one that ended.
"""

import asyncio
import contextlib
import getpass
import itertools
import logging
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from distributed import Security

from ..errors import RunError, described
from ..interrupts import held
from ..storage.files import TEMPORARY, writing
from ..storage.lock import beating, remove_leftovers
from .base import Cluster
from .dialects import number
from .scheduler import OwnScheduler, own_scheduler
from .scripts import CERTIFICATE, KEY, Scripts

_MOST_FAILURES = 3  # in a row, once the queue has been seen to work
_POLL_SECONDS = 1.0, 30.0  # at first and at last; the queue's controller serves other people too
_COMMAND_SECONDS = 20
_KEYS = ".linksweep-keys-"

_log = logging.getLogger("linksweep")


class Queue:
    """Keeps `count` jobs in the queue, from a thread, since its commands can be slow."""

    def __init__(
        self, scripts: Scripts, count: int, scheduler: OwnScheduler, logs: Path, keys: Path
    ) -> None:
        self.client, self._scheduler = scheduler.client, scheduler
        self._scripts, self._count, self._logs, self._keys = scripts, count, logs, keys
        self._jobs: dict[str, Any] = {}  # by the name of their workers
        self._names = (f"job{made}" for made in itertools.count(1))
        self._false_starts = self._refusals = 0
        self._state = f"{scripts.queue} has not answered yet"
        self._failure: str | None = None
        self._submitting, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def tend(self) -> str:
        if self._failure:
            raise RunError(self._failure)
        return self._state

    def close(self) -> None:
        self._closed.set()
        self._submitting.acquire(timeout=_COMMAND_SECONDS)  # a job on its way is cancelled too
        _cancel(list(self._jobs.values()))

    def _watch(self) -> None:
        present: set[str] = set()
        polled, pause = time.monotonic(), _POLL_SECONDS[0]
        try:
            self._fill()
            while not self._closed.wait(0.1):
                before, present = present, self._scheduler.present
                if before - present:
                    pause = _POLL_SECONDS[0]  # a job is probably ending
                is_short = len(self._jobs.keys() & present) < self._count
                if is_short and time.monotonic() > polled + pause:
                    self._forget_ended()
                    self._fill()
                    polled, pause = time.monotonic(), min(_POLL_SECONDS[1], 1.25 * pause)
        except Exception as error:
            self._failure = described(error)

    def _fill(self) -> None:
        while len(self._jobs) < self._count:
            name = next(self._names)
            job = self._scripts.job(self._scheduler.address, name, self._logs, self._keys)
            with self._submitting:
                if self._closed.is_set():
                    return
                try:
                    asyncio.run(job.start())
                except (OSError, RuntimeError, ValueError) as error:
                    return self._note_refusal(error)
                self._jobs[name], self._refusals = job, 0

    def _note_refusal(self, error: Exception) -> None:
        """A limit on a user's jobs, or a controller that restarts, should not end a long run."""
        said = str(error).rpartition("stderr:")[2].strip() or " ".join(str(error).split())
        self._state = f"{self._scripts.queue} refused a job: {said}"
        self._refusals += 1
        if not self._jobs and (self._refusals >= _MOST_FAILURES or not self._scheduler.arrived):
            raise RunError(self._state)
        if self._refusals == 1:
            _log.warning("linksweep: %s", self._state)

    def _forget_ended(self) -> None:
        dialect = self._scripts.dialect
        listing = _run([*dialect.listing, getpass.getuser()])
        if listing.returncode and "No unfinished job" not in listing.stderr:  # LSF's empty list
            self._state = f"{dialect.listing[0]} failed: {listing.stderr.strip()}"
            return
        lines, present = dialect.jobs(listing.stdout), self._scheduler.present
        shown = {name: lines.get(number(job.job_id)) for name, job in self._jobs.items()}
        if listed := [line for line in shown.values() if line]:
            self._state = f"the queue shows: {'; '.join(listed[:5])}"
        ended = {n: self._jobs[n] for n, line in shown.items() if not line and n not in present}
        _cancel(list(ended.values()))  # some queues keep a failed job
        for name, job in ended.items():
            del self._jobs[name]
            self._false_starts = 0 if name in self._scheduler.arrived else self._false_starts + 1
            if self._false_starts:
                self._note_false_start(number(job.job_id))

    def _note_false_start(self, job: str) -> None:
        """One bad node, or a job that somebody cancelled, should not end a run either."""
        own = re.compile(rf"(^|-|\.[eo]){job}(\.|$)")
        files = sorted(file for file in self._logs.iterdir() if own.search(file.name))
        log = "\n".join(file.read_text(errors="replace") for file in files).strip()
        tail = "\n".join(log.splitlines()[-20:]) or "(empty, or not on a shared disk)"
        message = f"job {job} ended before its worker arrived. Its log, in {self._logs}:\n{tail}"
        never_worked = files and not self._scheduler.arrived and "CANCELLED" not in log
        keeps_failing = self._false_starts >= self._count + _MOST_FAILURES - 1
        if never_worked or (keeps_failing and not self._scheduler.present):
            raise RunError(message)
        if self._false_starts == 1:
            _log.warning("linksweep: %s", message)


def _cancel(jobs: list[Any]) -> None:
    if jobs:
        _run([*shlex.split(jobs[0].cancel_command), *(job.job_id for job in jobs)])


def _run(command: list[str]) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_COMMAND_SECONDS,
            start_new_session=True,  # out of the reach of a second Ctrl-C
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))


@contextlib.contextmanager
def _shared_keys(security: Security, parent: Path) -> Iterator[Path]:
    """A private folder. Its heartbeat tells the next run whether a killed one left it."""
    with contextlib.ExitStack() as stack:
        with writing(parent):
            parent.mkdir(parents=True, exist_ok=True)
            remove_leftovers(parent, f"{_KEYS}*")
            keys = Path(tempfile.mkdtemp(TEMPORARY, _KEYS, parent))
            stack.callback(shutil.rmtree, keys, ignore_errors=True)
            stack.enter_context(beating(keys))
            pair = security.get_tls_config_for_role("worker")
            for name, text in ((CERTIFICATE, pair["cert"]), (KEY, pair["key"])):
                (keys / name).touch(0o600)
                (keys / name).write_text(text)
        yield keys


@contextlib.contextmanager
def started(queue: str, count: int, options: Mapping[str, Any], store: Path) -> Iterator[Cluster]:
    scripts, security = Scripts(queue, options), Security.temporary()
    logs = scripts.folder("log_directory", store / "logs")
    shared = scripts.folder("shared_temp_directory", store)
    with writing(logs):
        logs.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        keys = stack.enter_context(_shared_keys(security, shared))
        scheduler = stack.enter_context(own_scheduler(security, **scripts.scheduler_options()))
        with held():
            cluster = Queue(scripts, count, scheduler, logs, keys)
            stack.callback(cluster.close)
        yield cluster
