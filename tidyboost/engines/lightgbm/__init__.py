"""`boost_tree` on LightGBM."""
