"""Adjust a model's predictions: calibrate them, bound them, or cut them at a threshold."""

from tidyboost.tailors.spec import Tailor, tailor

__all__ = ["Tailor", "tailor"]
