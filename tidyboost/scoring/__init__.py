"""Metrics, curves and confusion matrices, which compare predictions with observed values."""

import types as _types
import typing as _typing

from tidyboost.scoring.classes import *
from tidyboost.scoring.confusion import *
from tidyboost.scoring.costs import *
from tidyboost.scoring.counts import *
from tidyboost.scoring.curves import *
from tidyboost.scoring.decorators import *
from tidyboost.scoring.equivocal import *
from tidyboost.scoring.fairness import *
from tidyboost.scoring.forecasts import *
from tidyboost.scoring.metric import *
from tidyboost.scoring.numeric import *
from tidyboost.scoring.probabilities import *
from tidyboost.scoring.quantiles import *
from tidyboost.scoring.sets import *
from tidyboost.scoring.survival import *

if not _typing.TYPE_CHECKING:
    __all__ = sorted(
        name
        for name, value in globals().items()
        if not name.startswith("_") and not isinstance(value, _types.ModuleType)
    )
