"""Make a model's web app, and run it. FastAPI and uvicorn load on first use."""

import socket
from typing import TYPE_CHECKING

from tidyboost.arguments import whole
from tidyboost.data.outcome import EvalTime
from tidyboost.errors import SpecError
from tidyboost.runtime.extras import import_extra
from tidyboost.serving.predictors import Predictor, require_predictor

if TYPE_CHECKING:
    from fastapi import FastAPI

MAX_BYTES = 10_000_000


def as_app(
    model: Predictor,
    /,
    *,
    level: float | None = None,
    eval_time: EvalTime = None,
    max_bytes: int = MAX_BYTES,
) -> "FastAPI":
    """Make a web app that predicts with the model, and speaks vetiver's protocol.

    `POST /predict` takes a JSON array of rows. It answers with classes and their probabilities, or
    with numbers and any prediction intervals. `GET /ping`, `/metadata`, `/prototype` and `/docs`
    describe the service. Run the app with uvicorn, or mount it in one of your own. It needs the
    extra `serve`.

    Args:
        model: A fitted model, a fitted stack or a conformal model.
        level: The level of the prediction intervals. Default: 0.95, or a conformal model's own.
        eval_time: In censored regression, the times at which to give the probability of survival,
            in columns such as `.pred_survival_30`. Default: none.
        max_bytes: The largest body that a request may have. Default: 10000000 (10 MB).

    Returns:
        A FastAPI app.

    Examples:
        >>> app = tb.linear_reg().fit("Y ~ X", tb.datasets.sine()).as_app()
        >>> list(app.openapi()["paths"])
        ['/predict', '/ping', '/metadata', '/prototype']
    """
    import_extra("fastapi", "Serving a model")
    from tidyboost.serving.app import make_app

    return make_app(require_predictor(model), level, eval_time, whole("max_bytes", max_bytes))


def serve(
    model: Predictor,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    level: float | None = None,
    eval_time: EvalTime = None,
    max_bytes: int = MAX_BYTES,
) -> None:
    """Run a model's app with uvicorn, until Ctrl-C."""
    uvicorn = import_extra("uvicorn", "Serving a model")
    port = whole("port", port, 0, 65_535)
    if not host:  # which a socket takes for every address
        raise SpecError("The host is empty. Give an address, such as 127.0.0.1.")
    app = as_app(model, level=level, eval_time=eval_time, max_bytes=max_bytes)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:  # uvicorn would end the process
        socket.create_server((host, port), family=family).close()
    except (OSError, TypeError) as error:
        raise SpecError(
            f"Cannot listen on {host!r}, port {port}: {error}. Choose another port or host."
        ) from None
    uvicorn.run(app, host=host, port=port)
