"""Record tiny boosters from the installed xgboost, with what they predict for x = 0, 1, ... 19.

Run it under each version that changes the format, and keep the earlier files.
"""

import json
from pathlib import Path

import numpy as np
import xgboost as xgb

MODELS = {
    "plain": {},
    "dropout": {"booster": "dart", "rate_drop": 0.9},
    "poisson": {"objective": "count:poisson"},
}

if __name__ == "__main__":
    folder, x = Path(__file__).parent, np.arange(20.0)
    rows, listing = xgb.DMatrix(x[:, None], x % 7 + x), folder / "predictions.json"
    recorded = json.loads(listing.read_text()) if listing.exists() else {}
    for name, params in MODELS.items():
        booster = xgb.train({"max_depth": 1, **params}, rows, 3)
        booster.save_model(path := folder / f"{name}-{xgb.__version__}.ubj")
        recorded[path.name] = booster.predict(rows).tolist()
    lines = (f"{json.dumps(name)}: {json.dumps(values)}" for name, values in recorded.items())
    listing.write_text("{\n" + ",\n".join(lines) + "\n}\n")
