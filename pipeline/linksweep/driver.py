"""Runs a sweep: asks its contests for rounds, and has a cluster measure what the folder lacks."""

import contextlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .cluster.backlog import Backlog
from .cluster.where import Where
from .errors import InputError
from .interrupts import Terminated, held, raising_once
from .progress import Progress
from .recorder import Recorder
from .results import Results
from .standings import Standings
from .storage.folder import Folder, Manifest, OnChange
from .sweep.expand import Sweep, expand
from .sweep.file import Source
from .sweep.point import key_trials
from .tables.writer import write_tables

if TYPE_CHECKING:
    from distributed import Client

    from .cluster.dispatch import Dispatcher

_QUICK_TABLES = 5_000, 300_000  # points and repetitions whose tables an interrupt can wait for


def run(
    sweep: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    workers: int | None = None,
    client: "Client | None" = None,
    scheduler: str | None = None,
    cluster: str | None = None,
    jobs: int | None = None,
    cluster_options: Mapping[str, Any] | None = None,
    recompute: bool = False,
    keep: bool = False,
    quiet: bool = False,
) -> Results:
    """Run a sweep, given as a shipped name, a TOML file or a dict, or resume it.

    The arguments are the command's options. Bad input raises `InputError`, and a failed cluster or
    disk `RunError`. A point that fails is reported, and has the status `error` in the summary.
    """
    where = Where(workers, cluster, jobs, cluster_options or {}, scheduler, client)
    on_change = change_policy(recompute, keep)
    try:
        with raising_once(), Workforce(where) as workforce:
            expanded = expand(sweep, set)
            return execute(expanded, folder_for(expanded, out), workforce, on_change, quiet)
    except (KeyboardInterrupt, Terminated):
        print("linksweep: finished rows are saved. To resume, call run again.", file=sys.stderr)
        raise


def change_policy(recompute: bool, keep: bool) -> OnChange:
    if recompute and keep:
        raise InputError("recompute and keep: give only one of them")
    return "recompute" if recompute else "keep" if keep else "stop"


def folder_for(sweep: Sweep, out: str | os.PathLike[str] | None) -> Path:
    return Path("results", sweep.plan.name) if out is None else Path(out).expanduser()


class Workforce:
    """A cluster that starts when it is first needed, and can serve several sweeps."""

    def __init__(self, where: Where) -> None:
        where.check()
        self._where, self._stack = where, contextlib.ExitStack()
        self._dispatcher: Dispatcher | None = None

    def __enter__(self) -> "Workforce":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def dispatcher(self, store: Path) -> "Dispatcher":
        if self._dispatcher is None:
            cluster = self._stack.enter_context(self._where.started(store))
            from .cluster.dispatch import Dispatcher

            self._dispatcher = Dispatcher(cluster)
            self._stack.callback(self._dispatcher.close)
        return self._dispatcher

    def close(self) -> None:
        with held():
            self._dispatcher = None
            self._stack.close()


def execute(
    sweep: Sweep, out: Path, workforce: Workforce, on_change: OnChange = "stop", quiet: bool = False
) -> Results:
    folder, plan = Folder(out), sweep.plan
    with raising_once(), folder.claimed(), Progress(plan.name, quiet) as progress:
        manifest = folder.revised(sweep.library.fingerprints, on_change)
        manifest.errors = dict(sweep.errors)
        for point in plan.points:
            key_trials(point, manifest.revisions)
        folder.save_manifest(manifest)
        folder.save_plan(plan)
        standings = Standings(plan, folder.store, manifest.errors)
        for parts in standings.parts.values():
            parts.repair(progress.say)
        standings.load()
        recorder = Recorder(
            standings, sweep.library, progress, lambda: folder.save_manifest(manifest)
        )
        try:
            _play(standings, recorder, workforce, folder, progress)
        except (KeyboardInterrupt, Terminated):
            workforce.close()
            if _is_small(standings):
                _publish(standings, folder, manifest)
            raise
        for parts in standings.parts.values():
            parts.compact()
        _publish(standings, folder, manifest)
        recorder.report_errors()
    return Results(out)


def _play(
    standings: Standings,
    recorder: Recorder,
    workforce: Workforce,
    folder: Folder,
    progress: Progress,
) -> None:
    backlog = Backlog(recorder.is_wanted)
    for number, requests in enumerate(standings.rounds(), 1):
        jobs = list(recorder.jobs(requests))
        stages = ", ".join(dict.fromkeys(job.stage for job in jobs))
        progress.start_round(number, stages, sum(job.size for job in jobs))
        try:
            workforce.dispatcher(folder.store).measure(jobs, backlog, recorder)
        finally:  # also when all went well, since judging a large round takes a while
            with held():
                recorder.flush()


def _is_small(standings: Standings) -> bool:
    points = standings.plan.points
    repetitions = sum(point.effort.repetitions * len(point.trials) for point in points)
    stored = sum(parts.size() for parts in standings.parts.values())
    return len(points) <= _QUICK_TABLES[0] and repetitions <= _QUICK_TABLES[1] and stored < 2**23


def _publish(standings: Standings, folder: Folder, manifest: Manifest) -> None:
    write_tables(standings, folder.path)
    manifest.tables_are_current = True
    folder.save_manifest(manifest)
