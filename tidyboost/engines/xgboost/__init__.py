"""`boost_tree` on XGBoost."""
