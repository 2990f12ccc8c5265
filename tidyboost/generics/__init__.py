"""The function form of each verb: `f(x, ...)` calls the method `x.f(...)`, as R's generics do.

In a search, a model spec followed by a formula or a recipe may stand for the workflow.
"""

from typing import TYPE_CHECKING

from tidyboost.generics.verbs import *  # noqa: F403

if TYPE_CHECKING:
    from tidyboost.generics.shared import *  # noqa: F403
else:
    from tidyboost.generics.verbs import __all__ as __all__
