"""Plots, drawn from tidy frames. plotnine loads when the first one is made."""

__all__: list[str] = []
