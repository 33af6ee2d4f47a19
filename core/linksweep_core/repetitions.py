"""Many bisections, or many runs, in one call."""

import numpy as np

from .arrays import Records, Words, record_type
from .bisection import Sizing, bisect
from .run import Algorithm, Run, attempt

BISECTION = record_type(
    solved=np.bool_,
    population=np.int64,
    generations=np.float64,
    nfe=np.float64,
    total_evaluations=np.int64,
    failed_size=np.int64,
    cut=np.bool_,
)
RUN = record_type(solved=np.bool_, fitness=np.float64, generations=np.int64, nfe=np.int64)


def bisections(algorithm: Algorithm, run: Run, sizing: Sizing, seeds: Words, rows: Records) -> None:
    for number in range(len(seeds)):
        found, failed_size, cut = bisect(algorithm, run, sizing, seeds[number])
        row = rows[number]
        row.solved, row.failed_size, row.cut = found.size > 0, failed_size, cut
        row.population, row.nfe, row.generations, row.total_evaluations = found


def runs(algorithm: Algorithm, run: Run, size: int, seeds: Words, rows: Records) -> None:
    for number in range(len(seeds)):
        row = rows[number]
        row.solved, row.generations = attempt(algorithm, run, size, seeds[number])
        row.fitness, row.nfe = run.tally[0].best, run.tally[0].evaluations
