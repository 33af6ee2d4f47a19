"""Whole commands, in wall time on all cores."""

import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import linksweep
from baseline import arguments_of, run_baseline
from linksweep.sweep.expand import expand
from timing import Figure
from watching import watched


def measure(quick: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        point = folder / "point.toml"
        point.write_text('problem = "trap"\nm = 2\nR1 = 0.5')
        yield "`--help`", watched("--help").seconds, "s"
        yield "a misspelt key", watched("run", point, "--set", "sed=1", status=2).seconds, "s"
        if not quick:
            watched("run", point, "--out", folder / "compiled")
            yield from _nested5(folder)
            yield from _raced(folder)


def _nested5(folder: Path) -> Iterator[Figure]:
    points = expand("nested5").plan.points
    sample = [arguments_of(point.settings) for point in random.Random(0).sample(points, 300)]
    each = sum(run_baseline(f"{arguments} repetitions=10")["cpu_seconds"] for arguments in sample)
    theirs = each / 3000 * 100 * len(points)
    yield "`nested5`: the baseline on one core, from a sample", theirs, "s"
    two = watched("run", "nested5", "--workers", "2", "--out", folder / "two")
    yield "`nested5`: 2 workers", two.seconds, "s"
    yield "`nested5`: 2 workers", theirs / two.seconds, "times the baseline's speed"
    yield "`nested5`: memory of all processes", two.total_megabytes, "MB"
    yield _forecast("nested5", folder / "two")


def _raced(folder: Path) -> Iterator[Figure]:
    for name in ("hxor", "overlap", "nested9", "switching"):
        yield f"`{name}`, raced", watched("run", name, "--out", folder / name).seconds, "s"
        yield _forecast(name, folder / name)


def _forecast(name: str, out: Path) -> Figure:
    printed = re.search(r"\(([\d,]+) s", watched("run", name, "--dry-run").output)[1]
    ratio = float(printed.replace(",", "")) / linksweep.load(out).bisections.seconds.sum()
    return f"`{name}`: the estimate of `--dry-run`", ratio, "times the CPU time in its table"
