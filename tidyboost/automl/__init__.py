"""Automatic recipes and models for a raw table."""

__all__: list[str] = []
