"""Explain a fitted model: importance, SHAP values, partial dependence, coefficients and trees."""
