"""Each benchmark runs once at a tiny size, so that none can rot. No time is asserted."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

SECTIONS = runpy.run_path(Path(__file__).parents[1] / "benchmarks/__main__.py")["SECTIONS"]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
@pytest.mark.parametrize("name", SECTIONS)
def test_a_benchmark_gives_figures(name):
    figures = list(SECTIONS[name].measure(quick=True))
    assert figures and all(np.isfinite(figure).all() for _, figure, _ in figures)
