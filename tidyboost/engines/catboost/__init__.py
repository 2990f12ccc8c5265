"""`boost_tree` on CatBoost."""
