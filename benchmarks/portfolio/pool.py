"""The candidates from which the portfolio is chosen, as lines of portfolio.toml."""


def line(name, engine, features="", **args):
    model = {"glmnet": "linear", "ranger": "rand_forest", "sklearn": "mlp"}.get(
        engine, "boost_tree"
    )
    return {"name": name, "model": model, "engine": engine, "features": features, "args": args}


def light(name, features="", **args):
    usual = {"learn_rate": 0.05, "num_leaves": 24, "feature_fraction": 0.5, "min_n": 10}
    return line(name, "lightgbm", features, **usual | args)


def extreme(name, features="", **args):
    usual = {"learn_rate": 0.05, "tree_depth": 5, "colsample_bytree": 0.5, "sample_size": 0.8}
    return line(name, "xgboost", features, **usual | args)


def cat(name, features="", **args):
    return line(name, "catboost", features, **{"learn_rate": 0.08, "rsm": 0.4} | args)


def network(name, features="", **args):
    return line(name, "sklearn", features, **args)


POOL = [
    light("lightgbm", sample_size=0.8),
    light("lightgbm_random", num_leaves=48, extra_trees=True, feature_fraction=0.7, min_n=4,
          lambda_l2=1.0),
    light("lightgbm_small", learn_rate=0.1, num_leaves=6, extra_trees=True, feature_fraction=0.6,
          min_n=5, lambda_l2=2.0),
    light("lightgbm_large", learn_rate=0.04, num_leaves=96, feature_fraction=0.6, mtry=0.5, min_n=4,
          sample_size=0.8, lambda_l2=1.0),
    light("lightgbm_ratios", "ratios", learn_rate=0.06, feature_fraction=0.3, min_n=5,
          extra_trees=True, lambda_l2=1.0),
    light("lightgbm_pairs", "pairs", num_leaves=16, feature_fraction=0.35, sample_size=0.8,
          lambda_l2=3.0),
    extreme("xgboost", tree_depth=6, mtry=0.7, colsample_bytree=0.7),
    extreme("xgboost_shallow", learn_rate=0.1, tree_depth=3),
    extreme("xgboost_ratios", "ratios", colsample_bytree=0.25, max_bin=64),
    cat("catboost", tree_depth=6),
    cat("catboost_shallow", learn_rate=0.12, tree_depth=4),
    cat("catboost_ratios", "ratios", tree_depth=6, rsm=0.2),
    network("network", bins=16),
    network("network_waves", frequencies=16),
    network("network_mixed", bins=32, frequencies=8),
    network("network_large", hidden_units=[256, 128, 64], bins=32, frequencies=16, stop_iter=12,
            epochs=150, learn_rate=0.006),
    network("network_sharp", bins=64, frequencies=16, frequency_scale=3.0, stop_iter=8),
    network("network_smooth", hidden_units=[128, 128], activation="elu", penalty=0.05, stop_iter=15,
            epochs=200, bins=3),
    network("network_pairs", "pairs", bins=8),
    network("network_ratios", "ratios", bins=8),
    line("splines", "glmnet", "splines", mixture=0.3, penalty=0.0001),
    line("forest", "ranger", trees=60, mtry=0.5, min_n=3, splitrule="extratrees"),
]  # fmt: skip
