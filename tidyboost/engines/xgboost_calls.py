"""Two shortcuts past xgboost's Python wrapper, whose own work rivals a small tree's each round.

Nothing else in tidyboost touches xgboost's private names.
"""

import ctypes
import math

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


def predict_rounds(
    booster: xgb.Booster, matrix: xgb.DMatrix, rounds: int, *, margin: bool
) -> Floats:
    """`booster.predict` for the first rounds (0 is all), through the documented C function."""
    shape, dimensions = ctypes.POINTER(ctypes.c_uint64)(), ctypes.c_uint64()
    scores = ctypes.POINTER(ctypes.c_float)()
    outputs = map(ctypes.byref, (shape, dimensions, scores))
    request = _REQUEST % (margin, rounds)
    _check_call(_LIB.XGBoosterPredictFromDMatrix(booster.handle, matrix.handle, request, *outputs))
    sizes = shape[: dimensions.value]
    copied = ctypes.string_at(scores, math.prod(sizes) * ctypes.sizeof(ctypes.c_float))
    return np.frombuffer(copied, np.float32).reshape(sizes)
