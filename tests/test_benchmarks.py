"""The benchmark's frame reports rightly. Contenders here state their seconds; nothing is timed."""

import joblib
import pytest

from benchmarks.__main__ import load
from benchmarks.frame import Comparison, Python, faster, under, within
from benchmarks.frame.report import report


def reported(contenders, *targets, **options):
    comparison = Comparison(contenders, targets, **options)
    return report(comparison, comparison.run())


@pytest.fixture(autouse=True)
def no_collection(monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: None)


def test_every_file_of_comparisons_loads():
    assert load() == []


def test_contenders_take_turns_and_the_warm_up_does_not_count():
    turns, seconds = [], iter([100, 100, 1, 6, 2, 6, 9, 6])

    def contender(name):
        return lambda: turns.append(name) or {"seconds": next(seconds), "MB": 70}

    contenders = {name: contender(name) for name in "ab"}
    tables, problems = reported(contenders, faster("b", 3), within("b", 0.3), under(80, of="MB"))
    assert "".join(turns) == "abababab"
    assert "| At least 3x as fast as b | 3x | yes |" in tables
    assert problems == ['missed "At most 0.3x the time of b" with 0.333x']


@pytest.mark.parametrize(
    ("score", "agrees"), [([1, 2.05], True), ([1, 2.2], False), ([1, None], False), (1, False)]
)
def test_scores_must_agree_value_by_value(score, agrees):
    _, problems = reported({"a": lambda: [1, 2], "b": lambda: score}, tolerance=0.1, repeats=1)
    assert problems == ([] if agrees else ["the scores of b and a differ"])


def test_a_contender_sees_only_its_cores():
    entries = Comparison({"a": Python(joblib.cpu_count, cores=1)}, cores=2, repeats=1).run()
    assert entries["a"].medians["score"] == 1


def test_a_peer_that_is_not_installed_is_reported_as_not_run():
    def absent():
        raise ModuleNotFoundError("No module named 'peer'")

    tables, problems = reported({"a": lambda: 1, "b": absent}, faster("b", 2), repeats=1)
    assert "| At least 2x as fast as b | not run |" in tables
    assert problems == []


@pytest.mark.parametrize(
    ("seconds", "always", "missed"), [(0.5, False, 0), (0.5, True, 1), (1, False, 1)]
)
def test_a_job_of_under_a_second_has_no_target_for_its_time(seconds, always, missed):
    contenders = {"a": lambda: {"seconds": seconds}, "b": lambda: {"seconds": 0.1}}
    _, problems = reported(contenders, within("b", 1, always=always), repeats=1)
    assert len(problems) == missed
