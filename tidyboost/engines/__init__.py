"""The libraries that fit models, one file each."""

from tidyboost.engines.listing import show_engines
from tidyboost.engines.registry import register_engine

__all__ = ["register_engine", "show_engines"]
