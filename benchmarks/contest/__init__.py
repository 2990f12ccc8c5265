"""Compare `auto_ml` with other automatic systems. Run `python -m benchmarks.contest --help`."""
