"""Save and load a `from_sklearn` estimator, in skops's format."""

import inspect
import io
import zipfile
from typing import Any

import skops.io
from sklearn.base import BaseEstimator

from tidyboost.engines.scikit.parts import nested_objects


def write(estimator: Any) -> bytes:
    """Serialize the estimator. Any function in it is stored by name."""
    return bytes(skops.io.dumps(estimator))


def untrusted(data: bytes) -> list[str]:
    """The types in it that skops does not trust by itself."""
    # This is a zip within a zip, so only the outer one may compress: its size has been checked.
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if any(m.compress_type for m in members) or sum(m.file_size for m in members) > len(data):
        raise ValueError("an estimator unpacks to more than its size")
    return list(skops.io.get_untrusted_types(data=data))


def read(data: bytes) -> Any:
    """Load the estimator. The user has declared all that `untrusted` lists to be trusted."""
    estimator = skops.io.loads(data, trusted=untrusted(data))
    for part in nested_objects(estimator):
        if isinstance(part, BaseEstimator):
            _add_new_parameters(part)
    return estimator


def _add_new_parameters(part: Any) -> None:
    """Give an estimator the default of any parameter that its class has gained since."""
    for name, parameter in inspect.signature(type(part)).parameters.items():
        if parameter.default is not parameter.empty and not hasattr(part, name):
            setattr(part, name, parameter.default)
