"""The search of `auto_ml`: a loop over the evaluator, within a budget of time or of candidates."""
