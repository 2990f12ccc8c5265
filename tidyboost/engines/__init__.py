"""The libraries that fit models, one file each."""

from tidyboost.engines.registry import register_engine

__all__ = ["register_engine"]
