import signal

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import tidyboost as tb
from tidyboost.engines.registry import ENGINES, USER_MODELS
from tidyboost.saving import registry

matplotlib.use("Agg")
# A shell's background job starts with Ctrl-C ignored, and the tests that press it would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def fresh_stream():
    tb.set_seed(0)


@pytest.fixture
def own_registry():
    """Undo whatever a test registers: engines, models, steps and classes to save."""
    tables = [ENGINES, *ENGINES.values(), USER_MODELS, registry._EXTERNAL, registry._EXTERNAL_NAMES]
    copies = [dict(table) for table in tables]
    yield
    for table, copy in zip(tables, copies, strict=True):
        table.clear()
        table.update(copy)
