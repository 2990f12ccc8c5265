"""The one results type, and the verbs that read it."""

from tidyboost.results.recovering import last_results, load_results
from tidyboost.results.selecting import desc
from tidyboost.results.type import TuneResults

__all__ = ["TuneResults", "desc", "last_results", "load_results"]
