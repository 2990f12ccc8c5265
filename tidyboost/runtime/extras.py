"""Import a module that needs an optional library, or else say what to install."""

from importlib import import_module
from types import ModuleType

from tidyboost.errors import MissingExtraError

_EXTRAS = {
    **{name: (name, name) for name in ("catboost", "cubist", "lightgbm", "mlflow", "skops")},
    "umap": ("umap-learn", "umap-learn"),
    **dict.fromkeys(("click", "duckdb", "pyarrow"), ("cli", "click duckdb pyarrow")),
    **dict.fromkeys(("fastapi", "uvicorn"), ("serve", "fastapi uvicorn")),
    **dict.fromkeys(("onnx", "onnxruntime"), ("onnx", "onnx onnxruntime")),
}
"""By the name under which a library is imported, its extra and what pip installs in its place."""


def import_extra(module: str, purpose: str) -> ModuleType:
    """Import an optional library, or a module that imports one. `purpose` starts any error."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if (library := str(error.name).partition(".")[0]) not in _EXTRAS:
            raise
        extra, packages = _EXTRAS[library]
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra, which is not installed. Run: pip install "
            f'{packages} (or, in a clone of tidyboost, pip install ".[{extra}]").'
        ) from error
