"""Choose the portfolio of `auto_ml`. Run `python -m benchmarks.portfolio --help`."""
