"""The one path from a table to a trained engine, and from it to predictions."""
