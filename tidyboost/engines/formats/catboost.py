"""CatBoost's binary format. The library checks its layout, but nothing checks its indices."""

from typing import Any

import catboost as cb


def write(model: Any) -> bytes:
    """What `save_model` would write, which takes only a path."""
    return bytes(model._serialize_model())


def read(data: bytes) -> Any:
    """The model, in the class that it was fitted as."""
    model = cb.CatBoost().load_model(blob=data)
    return cb.to_classifier(model) if len(model.classes_) else cb.to_regressor(model)
