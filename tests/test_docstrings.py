"""Every public function documents its arguments and its result, with an example that runs."""

import doctest
import inspect
import re
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from docs.public import public_functions
from tidyboost.docstrings import arguments_of, shared_args

FUNCTIONS = public_functions()
every_function = pytest.mark.parametrize("name", FUNCTIONS)


def section(doc, title):
    found = re.search(rf"^{title}:\n((?:    .*\n|\n(?=    ))+)", doc + "\n", re.MULTILINE)
    return found[1] if found else ""


@every_function
def test_it_documents_each_argument_with_its_default(name):
    function = FUNCTIONS[name]
    entries = re.findall(
        r"^    \**(\w+): (.*\n(?:        .*\n)*)", section(inspect.getdoc(function), "Args"), re.M
    )
    entries, signature = dict(entries), inspect.signature(function)
    arguments = arguments_of(signature)
    # The object that a method is called on needs no entry.
    subject = list(signature.parameters)[:1] if name.count(".") > 1 else []
    assert [each for each in arguments if each not in [*entries, *subject]] == []
    assert [each for each in entries if each not in arguments] == []
    for each, (_, default) in arguments.items():
        if default not in ("", "None", "()"):
            assert default in entries[each], f"{each} does not give its default, {default}"


@every_function
def test_it_shows_a_true_signature(name):
    assert {"args", "kwargs"} - set(inspect.signature(FUNCTIONS[name]).parameters)


@every_function
def test_it_says_what_it_returns(name):
    function = FUNCTIONS[name]
    returns_nothing = inspect.signature(function).return_annotation in (None, "None")
    assert returns_nothing or section(inspect.getdoc(function), "Returns")


@cache
def failures(doc):
    """A function and its method share a docstring, which need only run once."""
    example = doctest.DocTestParser().get_doctest(doc, {"tb": tb, "pd": pd, "np": np}, "", "", 0)
    runner, report = doctest.DocTestRunner(False, False, OPTIONS), []
    runner.run(example, out=report.append)
    plt.close("all")
    return "".join(report)


OPTIONS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


@every_function
def test_its_example_runs(name, tmp_path, monkeypatch, own_registry):
    monkeypatch.chdir(tmp_path)
    doc = inspect.getdoc(FUNCTIONS[name])
    assert ">>> " in section(doc, "Examples")
    assert not failures(doc), failures(doc)


def test_shared_arguments_join_a_docstring_in_order_with_their_own_defaults():
    @shared_args(
        {"a": "Shared.", "c": "One line,\n    and two. Default: {default}.", "d": "Unused."}
    )
    def function(a, b, c="x"):
        """Summary.

        Args:
            b: Own,
                in two lines.

        Returns:
            Nothing.
        """

    assert function.__doc__.splitlines() == [
        *("Summary.", "", "Args:", "    a: Shared.", "    b: Own,", "        in two lines."),
        *("    c: One line,", '        and two. Default: "x".', "", "Returns:", "    Nothing."),
    ]
