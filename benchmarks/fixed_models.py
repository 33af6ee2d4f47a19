"""The fixed-model GA against the C++ baseline, in CPU seconds for a bisection on one core."""

import random
from collections.abc import Iterator
from typing import Any

from baseline import arguments_of, run_baseline, sweep_of
from linksweep import Problem
from linksweep.sweep.expand import expand
from linksweep_core.problems import PROBLEMS
from timing import Figure, timed, timed_point

UNIT = "times the baseline's speed"
LARGE = {  # and the baseline's repetitions
    "problem=nested9 m=10 R=1,0.4": 12,
    "problem=overlap m=20 R=1,1,0.2": 30,
    "problem=trap m=30 R=1": 10,
}
OTHERS = {
    "problem=nested5 crossover=joint success=converged R=1,1,0.2,0.2": 1000,
    "problem=hxor success=converged R=1,0.2,0": 1000,
    "problem=hxor R=1,0.2,0": 3000,
    "problem=trap m=3 k=3 success=converged partition=0,0,0,1,1,1,2,2,2": 1000,
    "problem=nested9 m=10 R=1,0.4 replacement=rtr": 6,
    "problem=nested9 m=10 R=1,0.8 replacement=rtr crossover=population": 30,
    "problem=trap m=5 k=20 R=0.6 n=1000": 60,
    "problem=trap m=5 k=20 R=0.6 n=1000 window=3": 60,
}
SMALL = {"success": "converged", "max_population": 2560}
GRID = {"R_each": {"from": 0, "to": 1, "step": 0.2}, **SMALL}
NINE = {"partition": "all", "success": "converged", "max_population": 5120}
SWEEPS = {
    "nested5's grid": {"problem": "nested5", "crossover": "joint", **GRID},
    "hxor's grid": {"problem": "hxor", **GRID},
    "partitions of 9, OneMax": {"problem": "onemax", "k": 9, **NINE},
    "partitions of 9, (3,3)-trap": {"problem": "trap", "m": 3, "k": 3, **NINE},
}


def measure(quick: bool) -> Iterator[Figure]:
    for arguments, count in (LARGE | OTHERS).items():
        count, more = (1, 1) if quick else (count, 8)
        keys, work = sweep_of(arguments), f"{arguments} repetitions={count} runs={count}"
        forms = {f"`{arguments.removeprefix('problem=')}`": keys}
        if arguments in LARGE:
            forms["the same as a term list with scattered genes"] = _scattered(keys)
        tries = range(1 if quick else 3)  # the least of which is least disturbed
        theirs = min(run_baseline(work)["cpu_seconds"] for _ in tries)
        for label, form in forms.items():
            yield (
                label,
                theirs * more / min(timed_point(form, count * more)[0] for _ in tries),
                UNIT,
            )
    for label, keys in list(SWEEPS.items())[: 1 if quick else None]:
        sweep, theirs, ours = expand(keys), 0.0, 0.0
        for point in random.Random(0).sample(sweep.plan.points, 1 if quick else 30):
            theirs += run_baseline(f"{arguments_of(point.settings)} repetitions=25")["cpu_seconds"]
            ours += timed(sweep, point, 100)[0] / 4
        yield f"{label}, 30 random points", theirs / ours, UNIT


def _scattered(keys: dict[str, Any]) -> dict[str, Any]:
    plain = PROBLEMS[keys["problem"]](m=int(keys["m"]))
    place = random.Random(0).sample(range(plain.length), plain.length)
    pairs = zip(*(column.tolist() for column in plain.related), strict=True)
    types = {frozenset((place[a], place[b])): kind for a, b, kind in pairs}
    problem = Problem.from_terms(
        [term.moved(place.__getitem__) for term in plain.terms],
        plain.optimum,
        relations=lambda a, b: types.get(frozenset((a, b)), 0),
    )
    return {key: keys[key] for key in keys if key != "m"} | {"problem": problem}
