"""The engine of `cubist_rules`, on the optional `cubist` package."""
