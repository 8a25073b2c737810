"""Every code sample runs, and every link leads somewhere."""

import doctest
import importlib
import pkgutil
import re
import textwrap
from pathlib import Path

import pytest

import marquardt

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
SAMPLE = re.compile(r"^ *```python\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
CODE = re.compile(r"```.*?```|`.*?`", re.DOTALL)
MODULES = [module.name for module in pkgutil.walk_packages(marquardt.__path__, "marquardt.")]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    importlib.import_module("matplotlib.pyplot").close("all")


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize(
    "page",
    [
        # Whole searches for dynamic models take minutes under a sanitizer.
        pytest.param(page, marks=[pytest.mark.unsanitized] * ("time-series" in page))
        for page, text in PAGES.items()
        if SAMPLE.search(text)
    ],
)
def test_samples(page):
    """The samples of one page share a namespace."""
    namespace = {"__name__": "__main__"}
    for sample in SAMPLE.finditer(PAGES[page]):
        if "import onnxruntime" in sample[1]:
            pytest.importorskip("onnxruntime")  # it comes late to each new Python
        lines_above = "\n" * PAGES[page].count("\n", 0, sample.start(1))
        exec(compile(lines_above + textwrap.dedent(sample[1]), ROOT / page, "exec"), namespace)


@pytest.mark.usefixtures("scratch")
def test_docstring_examples():
    results = [doctest.testmod(importlib.import_module(name)) for name in ["marquardt", *MODULES]]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 0


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", CODE.sub("", PAGES[page]))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []
