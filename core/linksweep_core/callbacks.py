"""Fitness functions and observers as C functions, which kernels call by address."""

import array
import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from .arrays import Floats, Genes
from .machine import Callback
from .problem import Problem

# Takes only the first argument of a `Callback`, since ctypes is slow to convert each.
_Counted = ctypes.CFUNCTYPE(None, ctypes.c_int64)


class FitnessCallback:
    """Fills `values` for the first rows of `genes`. No exception can cross C, so one leaves NaN."""

    def __init__(self, problem: Problem, genes: Genes) -> None:
        self.error: BaseException | None = None
        self._function: Any = problem.function
        self._batch, self._genes, self._copy_first = problem.batch, genes, genes[0].copy
        self._numbers = array.array("d", [0.0]) * len(genes)  # quicker to set than numpy's
        self.values: Floats = np.frombuffer(self._numbers)
        if is_jitted(problem.function) and not problem.batch:
            self._pointer = _compiled_loop(problem.function).ctypes
        else:
            self._pointer = _Counted(self._call)
        self.address = address_of(self._pointer)

    def _call(self, count: int) -> None:
        function, numbers, done = self._function, self._numbers, 0
        try:  # on copies, since the function may keep or change its argument
            if self._batch:
                self.values[:count] = _checked_batch(function(self._genes[:count].copy()), count)
            elif count == 1:  # as the mixing algorithms call it, for whom the loop is slow to start
                numbers[0] = function(self._copy_first())
            else:
                for row in self._genes[:count].copy():
                    numbers[done] = function(row)
                    done += 1
        except BaseException as error:
            self.error = self.error or error
            self.values[done:count] = np.nan


def _checked_batch(values: Any, count: int) -> Any:
    if np.shape(values) != (count,):
        raise ValueError(f"it returned shape {np.shape(values)} for a batch of {count} genomes")
    return values


@functools.lru_cache(maxsize=16)
def _compiled_loop(function: Any) -> Any:
    def loop(count: int, genes: Any, length: int, values: Any) -> None:
        rows = numba.carray(genes, (count, length))
        for member in range(count):
            try:
                values[member] = function(rows[member])
            except Exception:  # a C function that raised would return silently
                values[member] = np.nan

    pointer, integer = numba.types.CPointer, numba.int64
    signature = numba.void(integer, pointer(numba.uint8), integer, pointer(numba.float64))
    return numba.cfunc(signature)(loop)


def model_callback(receive: Callable[[int, Floats], None]) -> Any:
    """A callback for `run.observe`. `receive(generation, R)` must copy what it keeps."""

    def call(address: int, length: int, generation: int, _: int) -> None:
        memory = (ctypes.c_double * length**2).from_address(address)
        receive(generation, np.ctypeslib.as_array(memory).reshape(length, length))

    return Callback(call)


def address_of(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0
