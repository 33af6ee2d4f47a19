"""Builds a point's problem, model and algorithm from its settings."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from linksweep_core import models, partitions
from linksweep_core.algorithms import ALGORITHMS, learned
from linksweep_core.algorithms.fixed import fixed
from linksweep_core.arena import UNLIMITED, Arena, Limits
from linksweep_core.arrays import Floats, Integers, Records
from linksweep_core.crossovers import make_crossover
from linksweep_core.generational import Generational, survival
from linksweep_core.problem import MAX_LENGTH, Pairs, Problem
from linksweep_core.problems import PROBLEMS
from linksweep_core.random import derive
from linksweep_core.run import Algorithm, Rules
from linksweep_core.tabulation import blocks_of, positions_for

from ..errors import InputError
from .code import Code
from .custom import CustomAlgorithm

Settings = Mapping[str, Any]


class Recipe(NamedTuple):
    """All that a worker needs to know of a trial."""

    settings: Settings
    code: Mapping[str, Code]  # by the name in the settings
    instance: tuple[str, str, Code] | None = None  # its name, its path and its problem
    timeout: float | None = None


class Experiment:
    def __init__(self, recipe: Recipe, tally: Records | None = None) -> None:
        self.settings = settings = recipe.settings
        self._recipe, self._tally = recipe, tally
        self.problem: Problem = (
            recipe.instance[2].load() if recipe.instance else make_problem(settings, recipe.code)
        )
        self.models = fixed_models(settings, self.problem, recipe.code)
        self._position = positions_for(self.problem, self.models) if self.models else None
        self.shuffles: bool = settings["shuffle"] and not self.models
        self.is_custom = settings.get("algorithm") in recipe.code

    def arena(
        self,
        seed: np.uint64,
        only_success: bool = False,
        observer: Callable[[int, Floats], None] | None = None,
    ) -> Arena:
        """Where runs take place. It depends on the seed only if the experiment `shuffles`."""
        settings = self.settings
        converge = settings.get("success") == "converged"
        limits = Limits(
            Rules(converge, settings.get("max_generations", 0), only_success),
            settings.get("max_population") or settings.get("population", 1024),
            settings.get("max_evaluations", UNLIMITED),
        )
        position = _permutation(seed, self.problem.length) if self.shuffles else self._position
        return Arena(self.problem, limits, position, observer, self._tally)

    def algorithm(self, arena: Arena) -> Algorithm:
        settings, name = self.settings, self.settings["algorithm"]
        if self.is_custom:
            function = bind(self._recipe.code[name].load(), settings, "population", "seed", skip=1)
            instance = self._recipe.instance[1] if self._recipe.instance else None
            return CustomAlgorithm(function, arena, settings["problem"], instance)
        if not self.models:
            built: Algorithm = bind(ALGORITHMS.get(name, learned.learned), settings)()
            return built
        window = settings.get("window", MAX_LENGTH)
        crossover = functools.partial(make_crossover, settings["crossover"], window)
        variation = fixed(self.models, arena.position, crossover, settings.get("switch_at", 0))
        return Generational(variation, survival(settings["tournament"], settings["replacement"]))


def bind(
    function: Callable[..., Any], settings: Settings, *leave: str, skip: int = 0
) -> functools.partial[Any]:
    """`function` with the settings that its parameters name, past the first `skip`."""
    names = list(inspect.signature(function).parameters)[skip:]
    given = {name: settings[name] for name in names if name in settings and name not in leave}
    return functools.partial(function, **given)


def make_problem(settings: Settings, code: Mapping[str, Code]) -> Problem:
    name = settings["problem"]
    made = code[name].load() if name in code else PROBLEMS[name]
    if callable(made):
        keywords = bind(made, settings).keywords.items()
        given = {key: value for key, value in keywords if value is not None}
        made = _made(made, code.get(name), **given)
    if not isinstance(made, Problem):
        raise InputError(f"expected a linksweep.Problem, not {type(made).__name__}")
    return made


@functools.lru_cache(maxsize=32, typed=True)
def _made(function: Callable[..., Any], _: Code | None, /, **keywords: Any) -> Any:
    """Anew for each sweep's `Code`, since the globals that a user's function reads may change."""
    return function(**keywords)


def fixed_models(settings: Settings, problem: Problem, code: Mapping[str, Code]) -> list[Pairs]:
    """None, one, or the two of a switching model."""
    if "partition" in settings:
        return [models.partition_model(problem, _labels(settings["partition"], problem))]
    if settings.get("model") in code:
        made = code[settings["model"]].load()
        matrix = bind(made, {**settings, "problem": problem})() if callable(made) else made
        return [models.matrix_model(problem, matrix)]
    if settings.get("algorithm") != "ga" or "model" in settings:
        return []
    types = np.unique(problem.related.value).tolist()
    return [
        models.typed_model(problem, {kind: settings[f"R{kind}{suffix}"] for kind in types})
        for suffix in (("", "_after") if "switch_at" in settings else ("",))
    ]


def _labels(partition: str, problem: Problem) -> partitions.Labels:
    if partition == "singletons":
        return (0,)
    if partition == "blocks":
        return partitions.canonical(blocks_of(problem)[: problem.block].tolist())
    labels = partitions.parse(partition)
    if len(labels) not in (problem.block, problem.length):  # as in a glob of several lengths
        raise InputError(f"the partition has {len(labels)} genes, not {problem.length}")
    return labels


def _permutation(seed: np.uint64, length: int) -> Integers:
    # numpy's generators may change between its releases, and ours cannot.
    return np.argsort(derive(np.array([~seed]), np.arange(length)))
