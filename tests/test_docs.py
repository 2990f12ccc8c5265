"""The manual's code runs, and its reference has something to say about every public name."""

import inspect
import sys
from pathlib import Path
from types import ModuleType

import matplotlib.pyplot as plt
import pytest

import tidyboost as tb
from docs.outputs import run_page

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if "```python" in page.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_code_of_a_page_runs_and_its_outputs_are_shown(
    page, tmp_path, monkeypatch, own_registry
):
    monkeypatch.chdir(tmp_path)
    script = ModuleType("manual_page")  # dataclasses and pickle look a class's module up by name
    monkeypatch.setitem(sys.modules, script.__name__, script)
    cells = list(run_page(page, script))
    plt.close("all")

    assert len(cells) == page.read_text(encoding="utf-8").count("```python")
    for block, text, plot in cells:
        # The digits depend on the libraries' versions, so only the outputs' presence is checked.
        remedy = f"Run `python -m docs.outputs` on the page, for:\n{block['code']}"
        assert bool(text) == bool(block["text"]), remedy
        assert plot is None or (block["image"] and (page.parent / block["image"]).exists()), remedy


def test_every_public_name_has_a_docstring():
    assert [name for name in tb.__all__ if not inspect.getdoc(getattr(tb, name))] == []


def test_every_public_name_is_listed_by_one_layer_and_so_is_in_the_reference():
    layers = [v for k, v in vars(tb).items() if isinstance(v, ModuleType) and k[0] != "_"]
    layers = [layer for layer in layers if layer not in (tb.datasets, tb.extend)]
    listed = [name for layer in layers for name in getattr(layer, "__all__", ())]
    assert sorted([*listed, "datasets"]) == sorted(tb.__all__)
