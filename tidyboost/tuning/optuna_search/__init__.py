"""Sequential search, in which Optuna chooses each candidate."""
