"""How the driver copes with more workers, more rows and more tasks."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pandas as pd

import linksweep
from linksweep.cluster import backlog
from timing import Figure
from watching import watched

# The cheapest bisections that there are, so that the driver's share is as large as it can be.
TINY = 'problem = "onemax"\nk = 2\nR1 = 0\nsuccesses = 1\nfinalists = 0\nrepetitions = 1000\n'


def measure(quick: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield _tasks(folder, 20 if quick else 3000)
        if not quick:
            yield from _workers(folder)
        yield from _rows(folder, (1,) if quick else (2000, 20_000))


def _workers(folder: Path) -> Iterator[Figure]:
    usage = {}
    for workers in (1, 2):
        out, more = folder / str(workers), ("--set", "repetitions=200")
        usage[workers] = watched("run", "nested5", *more, "--workers", workers, "--out", out)
    in_core = pd.read_parquet(out / "bisections.parquet").seconds.sum() / 2  # for each
    label = "`nested5` with 200 repetitions, 2 workers"
    yield label, usage[1].seconds / usage[2].seconds, "times the speed of one"
    yield (
        label,
        100 * in_core / usage[2].workers_seconds,
        "% of the workers' lives in the core",
    )
    yield label, 100 * in_core / usage[2].seconds, "% of the command's time in the core"


def _rows(folder: Path, sizes: tuple[int, ...]) -> Iterator[Figure]:
    for points in sizes:
        sweep = folder / f"{points}.toml"
        sweep.write_text(f"{TINY}seed = {{ from = 1, to = {points} }}")
        usage = watched("run", sweep, "--out", folder / f"rows{points}")
        yield f"{1000 * points:,} tiny bisections", usage.seconds, "s"
        yield f"{1000 * points:,} tiny bisections: the driver", usage.driver_megabytes, "MB"


def _tasks(folder: Path, count: int) -> Figure:
    """Each task is one bisection. The scheduler runs in this process, and so counts too."""
    sweep = folder / "tasks.toml"
    sweep.write_text(TINY)
    with mock.patch.object(backlog, "_MOST_ROWS", 1):
        start = time.process_time()
        linksweep.run(sweep, folder / "tasks", set={"repetitions": count}, workers=2, quiet=True)
        seconds = time.process_time() - start
    return "tasks that the driver sustains", count / seconds, "in a second of its CPU time"
