"""Search strategies. Each is a short loop over the one evaluator."""
