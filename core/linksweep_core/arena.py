"""The Python side of a `Run`: it owns the memory and the callbacks, and explains failures."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from .arrays import Floats, Genes, Integers, Records
from .bits import pack, unpack
from .cache import call, unchecked
from .callbacks import FitnessCallback, address_of, model_callback
from .evaluation import new_memo
from .landscape import landscape_of
from .problem import Problem
from .random import new_random
from .run import TALLY, BadFitness, Rules, Run, evaluate

UNLIMITED = 2**62
_ROOM_WORDS = 2**12
_BATCH_BYTES = 2**25  # of genes in one call of a fitness function


class FitnessError(ValueError):
    """The fitness of a genome, which the message names, cannot be used."""


class Limits(NamedTuple):
    rules: Rules
    max_population: int
    max_evaluations: int = UNLIMITED


class Arena:
    """Runs on one problem. Gene `g` is stored at bit `position[g]`, by default bit `g`.

    A learner takes the bits for its genes, so a permutation as `position` shuffles the problem.
    """

    def __init__(
        self,
        problem: Problem,
        limits: Limits,
        position: Integers | None = None,
        observer: Callable[[int, Floats], None] | None = None,
        tally: Records | None = None,
    ) -> None:
        self.problem = problem
        self.position = np.arange(problem.length) if position is None else position
        landscape = landscape_of(problem, self.position)
        words, most = landscape.alleles.shape[1], max(limits.max_population, 4 * problem.length)
        rows = min(most, _BATCH_BYTES // problem.length) if problem.function else 0
        genes = np.empty((rows, problem.length), np.uint8)
        self._function = FitnessCallback(problem, genes) if problem.function else None
        self._observer = model_callback(observer) if observer else None
        self.run = Run(
            problem.length,
            words,
            limits.rules,
            new_random(2 * most),
            landscape,
            np.zeros(1, TALLY) if tally is None else tally,
            np.zeros(words, np.uint64),
            new_memo(landscape),
            (np.empty(_ROOM_WORDS, np.uint64), np.empty(_ROOM_WORDS, np.uint64)),
            np.empty(most, np.uint64),
            genes,
            self._function.values if self._function else np.empty(0),
            self._function.address if self._function else 0,
            address_of(self._observer),
        )
        self.tally = self.run.tally[0]
        self.tally.budget, self.tally.best = limits.max_evaluations, -np.inf
        self._evaluate: Callable[[Run, Genes, Integers, Floats], None] | None = None

    def best_genes(self) -> Genes:
        """The fittest genome of the last run, in the problem's own order."""
        genes = np.empty((1, self.problem.length), np.uint8)
        call(unpack, self.run.best.reshape(-1, 1), self.position, genes)
        return genes.ravel()

    def evaluate(self, genes: Genes, position: Integers | None = None) -> Floats:
        """Evaluate and count `genes[member, gene]`, by default in the problem's own order."""
        fitness = np.empty(len(genes))
        genes = np.array(genes, np.uint8, order="C")
        arguments = self.run, genes, self.position if position is None else position, fitness
        self._evaluate = self._evaluate or unchecked(_evaluate_genes, *arguments)
        try:
            self._evaluate(*arguments)
        except BadFitness:
            self._explain()
        return fitness

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn a kernel's `BadFitness` into an error that names the genome."""
        try:
            yield
        except BadFitness:
            self._explain()

    def _explain(self) -> NoReturn:
        error = self._function.error if self._function else None
        genome = "".join(map(str, self.best_genes()))
        if isinstance(error, KeyboardInterrupt):
            raise error from None
        if error and np.isnan(self.tally.best):
            which = "a batch that starts with " if self.problem.batch else ""
            cause = f"raised {type(error).__name__}: {error}, on {which}genome {genome}"
        elif np.isnan(self.tally.best):
            raised = " (or, compiled, it raised)" if self._function else ""
            cause = f"is NaN{raised} at genome {genome}"
        else:
            cause = (
                f"is {self.tally.best:.12g} at genome {genome},"
                f" above the stated optimum of {self.problem.optimum}"
            )
        raise FitnessError(f"the fitness {cause}") from error


def _evaluate_genes(run: Run, genes: Genes, position: Integers, fitness: Floats) -> None:
    for first in range(0, len(genes), len(run.space)):
        some = genes[first : first + len(run.space)]
        genomes = np.empty((run.words, len(some)), np.uint64)
        pack(some, position, genomes)
        evaluate(run, genomes, fitness[first : first + len(some)])
