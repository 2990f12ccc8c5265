"""Classifiers that model each class's predictors, and apply Bayes' rule."""
