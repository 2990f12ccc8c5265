"""The built-in steps. Each is a small class, and the `step_*` function that adds it."""
