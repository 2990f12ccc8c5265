"""What the evaluator needs of a preprocessor, a model and an engine."""
