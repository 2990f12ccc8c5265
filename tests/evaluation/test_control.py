import inspect
import pydoc

import pytest

import tidyboost as tb
from tidyboost.evaluation.control import Options

CONTROLS = [
    tb.control_grid,
    tb.control_resamples,
    tb.control_last_fit,
    tb.control_race,
    tb.control_bayes,
]
every_control = pytest.mark.parametrize("control", CONTROLS)


@every_control
@pytest.mark.parametrize("name", ["pkgs", "backend_options"])
def test_an_argument_that_only_r_needs_is_explained(control, name):
    with pytest.raises(tb.SpecError, match=f"Leave R's `{name}` out of {control.__name__}"):
        control(**{name: None})


@every_control
def test_help_shows_each_option(control):
    text = pydoc.render_doc(control, renderer=pydoc.plaintext)
    for name in Options.__annotations__:
        assert f"{name}=" in text
        assert f"    {name}: " in text


@every_control
def test_the_defaults_that_help_shows_are_the_real_ones(control):
    defaults = {name: each.default for name, each in inspect.signature(control).parameters.items()}
    assert control(**defaults) == control()
