"""The trace measure."""

import numpy as np

from linksweep_core import repetitions
from linksweep_core.arrays import Floats, Records, Words, record_type
from linksweep_core.problem import Pairs

from ..experiment import Experiment
from . import runs
from .base import Measure, Sampler, sampler

_COLUMNS = {"generation": int, "gene_a": int, "gene_b": int, "R": float}


def _prepare(experiment: Experiment, seed: np.uint64, _: int) -> Sampler:
    models: dict[int, Pairs] = {}

    def observe(generation: int, matrix: Floats) -> None:
        linked = np.flatnonzero(matrix != 0)
        a, b = (gene_at[bits] for bits in np.divmod(linked, len(matrix)))
        order = np.flatnonzero(a < b)
        order = order[np.argsort((a * len(matrix) + b)[order])]
        models[generation] = Pairs(a[order], b[order], matrix.ravel()[linked[order]])

    arena = experiment.arena(seed, observer=observe)
    gene_at = np.argsort(arena.position)
    size = experiment.settings["population"]
    run = sampler(repetitions.runs, experiment, arena, size, repetitions.RUN)

    def sample(seeds: Words, rows: Records) -> None:
        ending = np.zeros(1, repetitions.RUN)
        for number in range(len(seeds)):
            models.clear()
            run(seeds[number : number + 1], ending)
            for generation in range(1, ending[0].generations + 1) if experiment.models else ():
                switched = generation >= experiment.settings.get("switch_at", 0)
                models[generation] = experiment.models[-1 if switched else 0]
            pieces = [(np.full(len(pairs.a), at), *pairs) for at, pairs in models.items()]
            for column, (name, kind) in enumerate(_COLUMNS.items()):
                values = [np.zeros(0, kind), *(piece[column] for piece in pieces)]
                rows[number][name] = np.concatenate(values)

    return sample


MEASURE = Measure(
    help="the model at each generation of a run",
    table="trace",
    keys=runs.MEASURE.keys,
    row=record_type(**dict.fromkeys(_COLUMNS, object)),
    columns=_COLUMNS,
    prepare=_prepare,
)
