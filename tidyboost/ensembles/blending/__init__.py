"""Blend the results of searches, as R's stacks package does."""
