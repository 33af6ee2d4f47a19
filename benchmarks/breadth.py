"""Inputs that nothing was tuned on: odd blocks, long genomes, large populations, users' code."""

import time
from collections.abc import Iterator

import numba
import numpy as np

from baseline import run_baseline, sweep_of
from linksweep import Outcome, Problem
from timing import Figure, timed_point

AGAINST_BASELINE = [
    "problem=trap m=13 k=7 R=0.7 n=2000",
    "problem=trap m=91 k=11 R=0.9 n=2000",
    "problem=trap m=77 k=13 R=0.5 n=500",
    "problem=trap m=200 R=1 n=5000",
    "problem=nested9 m=10 R=0.8,0.3 n=100000",
    "problem=nested5 m=200 R=1,0.6,0.2,0.2 crossover=joint n=2000",
    "problem=hxor m=125 R=1,0.4,0.2 tournament=5 n=1000",
    "problem=onemax m=40 k=25 R=0 n=1000",
    "problem=trap m=30 k=31 R=1 n=500",
    "problem=btrap m=143 k=7 alpha=0.6 R=0.8 crossover=population n=2000",
    "problem=trap m=200 R=1 replacement=rtr n=5000",
    "problem=overlap m=20 R=1,1,0.2 replacement=rtr crossover=population n=100000",
]
RUNS = {"measure": "runs", "max_evaluations": 10**9, "max_generations": 10}


def measure(quick: bool) -> Iterator[Figure]:
    for arguments in AGAINST_BASELINE[: 1 if quick else None]:
        limited = f"{arguments} max_generations=10"
        theirs = run_baseline(f"{limited} runs=2")
        ours = _nanoseconds(sweep_of(limited), 10)
        ratio = 1e9 * theirs["cpu_seconds"] / theirs["evaluations"] / ours
        yield f"`{arguments.removeprefix('problem=')}`", ratio, "times the baseline's speed"
    for length in (20,) if quick else (100, 1000):
        keys = {"problem": _random_ring(length), "population": 1000, **RUNS}
        label = f"a scattered ring of real-valued tables, l = {length}"
        yield (
            f"{label}, singletons",
            _nanoseconds(keys | {"partition": "singletons"}),
            "ns an evaluation",
        )
        yield f"{label}, R = 0.5", _nanoseconds(keys | {"R1": 0.5}), "ns an evaluation"
    yield from _functions(1 if quick else 20)


def _functions(repetitions: int) -> Iterator[Figure]:
    def quickest(genes: np.ndarray) -> float:
        return genes.sum()

    def traps(genes: np.ndarray) -> float:
        ones = genes.reshape(-1, 5).sum(axis=1)
        return np.where(ones == 5, 5, 4 - ones).sum()

    keys = {"partition": "singletons", "population": 1000, **RUNS}
    mixing = {"algorithm": "gomea", "population": 100, **RUNS}
    for fitness in (quickest, traps):
        genomes = np.random.default_rng(0).integers(0, 2, (10_000 * repetitions, 100), np.uint8)
        start = time.process_time()
        for genes in genomes:
            fitness(genes)
        bare = 1e9 * (time.process_time() - start) / len(genomes)
        plain = {"problem": Problem.from_function(fitness, 100)}
        ratios = [_nanoseconds(method | plain, repetitions) / bare for method in (keys, mixing)]
        yield f"a Python fitness of {bare:,.0f} ns", ratios, "times its calls: the GA; `gomea`"
    jitted = Problem.from_function(numba.njit(quickest), 100)
    batch = Problem.from_function(lambda genes: genes.sum(axis=1), 100, batch=True)
    for kind, problem in (("compiled by numba", jitted), ("of a whole batch", batch)):
        yield (
            f"a sum of 100 genes, {kind}",
            _nanoseconds(keys | {"problem": problem}, repetitions),
            "ns an evaluation",
        )

    def one_by_one(problem, seed: int) -> Outcome:
        genes = np.zeros(problem.length, np.uint8)
        for _ in range(1000):
            problem.evaluate(genes)
        return Outcome(False)

    keys = {"problem": "trap", "m": 20, "algorithm": one_by_one, "measure": "runs"}
    yield "`problem.evaluate` of one genome, from Python", _nanoseconds(keys, repetitions), "ns"


def _nanoseconds(keys: dict, repetitions: int = 5) -> float:
    seconds, rows = timed_point(keys, repetitions)
    return 1e9 * seconds / rows["nfe"].sum()


def _random_ring(length: int) -> Problem:
    random = np.random.default_rng(0)
    place = random.permutation(length)
    windows = (place[np.arange(first, first + 5) % length] for first in range(0, length, 2))
    return Problem.from_terms([(genes, random.normal(size=32)) for genes in windows])
