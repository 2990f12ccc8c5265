"""Named comparisons with other libraries. Run `python -m benchmarks --help`."""
