"""Adjust a model's predictions: their units, calibration, range, intervals or threshold."""

from tidyboost.tailors.spec import Tailor, tailor

__all__ = ["Tailor", "tailor"]
