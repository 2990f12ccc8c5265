"""Two shortcuts past xgboost's Python wrapper, whose own work rivals a small tree's each round.

Nothing else in tidyboost touches xgboost's private names.
"""

import ctypes
import math
from collections.abc import Callable

import numpy as np
import xgboost as xgb
from xgboost.core import _LIB, _check_call

from tidyboost.data.columns import Floats

_REQUEST = (
    b'{"type":%d,"training":false,"iteration_begin":0,"iteration_end":%d,"strict_shape":false}'
)


class Nameless(xgb.Booster):
    """A booster whose matrices have no column names, so that it need not check them each round."""

    def _assign_dmatrix_features(self, data: xgb.DMatrix) -> None:
        return


def round_predictor(
    booster: xgb.Booster, matrix: xgb.DMatrix, *, margin: bool
) -> Callable[[int], Floats]:
    """`booster.predict` for the first rounds (0 is all), through the documented C function."""
    shape, dimensions = ctypes.POINTER(ctypes.c_uint64)(), ctypes.c_uint64()
    scores = ctypes.POINTER(ctypes.c_float)()
    outputs = tuple(map(ctypes.byref, (shape, dimensions, scores)))

    def predict(rounds: int) -> Floats:
        call = booster.handle, matrix.handle, _REQUEST % (margin, rounds), *outputs
        _check_call(_LIB.XGBoosterPredictFromDMatrix(*call))
        sizes = shape[: dimensions.value]
        copied = ctypes.string_at(scores, math.prod(sizes) * ctypes.sizeof(ctypes.c_float))
        return np.ndarray(sizes, np.float32, copied)

    return predict
