"""The FastAPI app, with vetiver's endpoints."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tidyboost.data.outcome import EvalTime
from tidyboost.errors import DataError
from tidyboost.serving import descriptions
from tidyboost.serving.descriptions import Json
from tidyboost.serving.inputs import input_fields
from tidyboost.serving.json_rows import RowError
from tidyboost.serving.predictions import no_predictions
from tidyboost.serving.predictors import Predictor, rows_are_independent
from tidyboost.serving.request_scorer import RequestScorer, logger

_JSON = "application/json"
_MAX_HEADER_NAMES = 10
# Handing a few rows to a thread would add a third to their time.
_MAX_BYTES_WITHOUT_THREAD = 4096
# Large requests take turns, which bounds their memory. More threads would compete for the GIL.
_THREADS = 2


def make_app(model: Predictor, level: float | None, eval_time: EvalTime, max_bytes: int) -> FastAPI:
    """Make the app, after checking that the model can predict with these arguments."""
    fields, outputs = input_fields(model), no_predictions(model, level, eval_time)
    scorer = RequestScorer(model, fields, level, eval_time)
    # A forecast's time depends on how far ahead it is, and not on the size of its request.
    quick = rows_are_independent(model)
    threads = ThreadPoolExecutor(_THREADS, "tidyboost-serve")
    app = FastAPI(title="tidyboost model", version="1", redoc_url=None)

    async def in_thread(body: bytes) -> tuple[bytes, list[str]]:
        return await asyncio.wrap_future(threads.submit(scorer, body))

    @app.post(
        "/predict",
        description=f"Predict each row. The body may have up to {max_bytes:,} bytes.",
        responses={
            413: {"description": "The body is too large."},
            422: {"description": "The input is wrong. See `message`, `row` and `column`."},
        },
    )
    async def predict(request: Request) -> Response:
        body = await _body(request, max_bytes)
        try:
            small = quick and len(body) <= _MAX_BYTES_WITHOUT_THREAD
            answer, unseen = scorer(body) if small else await in_thread(body)
        except RowError as error:
            return _refusal(422, str(error), row=error.row, column=error.column)
        except DataError as error:
            return _refusal(422, str(error))
        except Exception:
            logger.exception("The model failed on a request.")
            return _refusal(500, "The model failed on these rows. The server's log says why.")
        headers = {"Unseen-Levels": json.dumps(unseen[:_MAX_HEADER_NAMES])} if unseen else None
        return Response(answer, headers=headers, media_type=_JSON)

    @app.get("/ping", description="Check that the server is up.")
    async def ping() -> Json:
        return {"ping": "pong", "status": "online", "time": f"{datetime.now(UTC):%Y-%m-%d %X}"}

    @app.get("/metadata", description="What the model predicts, and what it runs on.")
    async def metadata() -> Json:
        return descriptions.metadata(model)

    @app.get("/prototype", description="The type of each column that the model needs.")
    async def prototype() -> Json:
        return descriptions.prototype(fields)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("docs")

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        response = _refusal(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    def openapi() -> Json:
        """Add the schemas afterwards, since FastAPI's encoder drops a column named like `_sa*`."""
        page = FastAPI.openapi(app)
        operation = page["paths"]["/predict"]["post"]
        rows = {_JSON: {"schema": descriptions.request_schema(fields)}}
        answers = {_JSON: {"schema": descriptions.response_schema(outputs)}}
        operation["requestBody"] = {"required": True, "content": rows}
        operation["responses"]["200"]["content"] = answers
        return page

    app.openapi = openapi  # type: ignore[method-assign]
    return app


async def _body(request: Request, max_bytes: int) -> bytes:
    """Read a body, and stop as soon as it is known to be too large."""
    too_large = HTTPException(
        413, f"The body has over {max_bytes:,} bytes. Send the rows in several requests."
    )
    stated, body = request.headers.get("content-length", ""), bytearray()
    if stated.isdecimal() and float(stated) > max_bytes:
        raise too_large
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > max_bytes:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "The client left before the end of the body.") from None
    return bytes(body)


def _refusal(status: int, message: str, **place: object) -> Response:
    """An error's response. R's client shows the `message`."""
    return Response(json.dumps({"message": message, **place}), status, media_type=_JSON)
