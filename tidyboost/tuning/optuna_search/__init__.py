"""Sequential search, in which Optuna suggests each candidate from the earlier scores."""
