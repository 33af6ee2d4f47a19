"""The tutorials and the examples run as written, and the reference is that of the code."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from linksweep.catalogue import reference_page

ROOT = Path(__file__).parents[1]
PROGRAMS = {"linksweep": [sys.executable, "-m", "linksweep"], "python": [sys.executable]}


@pytest.mark.parametrize("page", ["tutorial-problem.md", "tutorial-algorithm.md"])
def test_a_tutorial_runs_as_written(page, tmp_path):
    text, output = (ROOT / "docs" / page).read_text(), ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language != "sh":
            (tmp_path / code.splitlines()[0].removeprefix("# ")).write_text(code)
            continue
        for program, *arguments in map(shlex.split, code.splitlines()):
            output = subprocess.check_output(
                [*PROGRAMS[program], *arguments], cwd=tmp_path, text=True
            )
    assert "p_holm" in output and "Empty" not in output
    assert list(tmp_path.glob("results/*/report.html"))


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
def test_the_example_of_an_outside_program(run, tmp_path):
    folder = shutil.copytree(ROOT / "examples/external", tmp_path / "external")
    subprocess.run(["g++", "-O2", "-std=c++17", "-o", "umda", "umda.cpp"], cwd=folder, check=True)
    results = run(folder / "sweep.toml")
    assert results.summary.status.tolist() == ["complete"] * 2 and len(results.comparisons) == 1


def test_the_example_of_iohexperimenter(run):
    assert run(ROOT / "examples/ioh/sweep.toml").summary.status.tolist() == ["complete"] * 4


def test_the_reference_page_is_current():
    remake = "python -m linksweep.catalogue > docs/reference.md"
    assert (ROOT / "docs/reference.md").read_text() == reference_page(), remake


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
