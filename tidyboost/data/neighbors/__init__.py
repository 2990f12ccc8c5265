"""Exact searches for the nearest rows of a large table. Importing one loads numba."""
