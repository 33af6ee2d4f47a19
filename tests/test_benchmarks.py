"""Each benchmark runs once at a tiny size, so that none can rot. No time is asserted."""

import importlib
import shutil

import numpy as np
import pytest


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.parametrize(
    "name",
    ["fixed_models", "learners", "breadth", "features", "command", "reports", "scale", "validity"],
)
def test_a_benchmark_gives_figures(name):
    figures = list(importlib.import_module(name).measure(quick=True))
    assert figures and all(np.isfinite(figure).all() for _, figure, _ in figures)
