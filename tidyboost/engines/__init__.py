"""The engines that fit models, and the registry that says which model has which."""

from tidyboost.engines.registry import register_engine, show_engines

__all__ = ["register_engine", "show_engines"]
