"""Run a page of the manual as a notebook would, and write what its code shows back into it.

    python -m docs.outputs docs/tuning.md

A `python` block that prints, or that ends in an expression, is followed by a `text` block of its
output. One that ends in a plot is followed by an image link, whose file is written here.
"""

import ast
import io
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import matplotlib
import pandas as pd
from plotnine import ggplot

import tidyboost as tb

BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<text>.*?)^```\n)?"
    r"(?:\n(?P<link>!\[[^]]*]\((?P<image>[^)]+)\))\n)?",
    re.MULTILINE | re.DOTALL,
)


class Cell(NamedTuple):
    """A block of a page, with the text that it showed and the plot that it ended in, if any."""

    block: re.Match[str]
    text: str
    plot: ggplot | None


def run_page(page: Path, script: ModuleType) -> Iterator[Cell]:
    """Run each block of a page in turn, in the namespace of one script."""
    source = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(source):
        lines_above = "\n" * source.count("\n", 0, block.start("code"))  # for tracebacks
        code, value = ast.parse(lines_above + block["code"]), None
        last = code.body.pop().value if isinstance(code.body[-1], ast.Expr) else None
        layout = pd.option_context(
            "display.width", 100, "display.max_columns", 12, "display.precision", 3
        )
        with layout, redirect_stdout(io.StringIO()) as shown:
            exec(compile(code, page, "exec"), vars(script))
            if last:
                value = eval(compile(ast.Expression(last), page, "eval"), vars(script))
            if value is not None and not isinstance(value, ggplot):
                print(repr(value))
        text = "".join(line.rstrip() + "\n" for line in shown.getvalue().splitlines())
        yield Cell(block, text, value if isinstance(value, ggplot) else None)


def refresh(page: Path) -> None:
    """Rewrite a page's outputs, and draw its plots."""
    script = sys.modules["manual_page"] = ModuleType("manual_page")
    source = page.read_text(encoding="utf-8")
    tb.set_seed(0)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        cells = list(run_page(page, script))
    for block, text, plot in reversed(cells):
        parts = [f"```python\n{block['code']}```\n"]
        if text:
            parts.append(f"```text\n{text}```\n")
        if block["link"]:
            parts.append(block["link"] + "\n")
            if plot is not None:
                plot.save(page.parent / block["image"], dpi=80)
        source = source[: block.start()] + "\n".join(parts) + source[block.end() :]
    page.write_text(source, encoding="utf-8")


if __name__ == "__main__":
    matplotlib.use("Agg")
    for name in sys.argv[1:]:
        refresh(Path(name).resolve())
