"""The manual's code runs, and its reference has something to say about every public name."""

import inspect
import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import matplotlib.pyplot as plt
import pytest

import tidyboost as tb
from tidyboost.engines.registry import ENGINES

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_code_of_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = ModuleType("manual_page")  # dataclasses and pickle look a class's module up by name
    monkeypatch.setitem(sys.modules, script.__name__, script)
    for model, engines in ENGINES.items():  # a page may register one
        monkeypatch.setitem(ENGINES, model, dict(engines))
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        lines_above = "\n" * text.count("\n", 0, block.start(2))  # so tracebacks show the page
        exec(compile(lines_above + textwrap.dedent(block[2]), page, "exec"), vars(script))
    plt.close("all")


def test_every_public_name_has_a_docstring():
    assert [name for name in tb.__all__ if not inspect.getdoc(getattr(tb, name))] == []


def test_every_public_name_is_listed_by_one_layer_and_so_is_in_the_reference():
    layers = [v for k, v in vars(tb).items() if isinstance(v, ModuleType) and k[0] != "_"]
    layers.remove(tb.datasets)
    listed = [name for layer in layers for name in getattr(layer, "__all__", ())]
    assert sorted([*listed, "datasets"]) == sorted(tb.__all__)
