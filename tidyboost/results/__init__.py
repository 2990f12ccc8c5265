"""The one results type, and the verbs that read it."""

from tidyboost.results.selecting import desc
from tidyboost.results.type import TuneResults

__all__ = ["TuneResults", "desc"]
