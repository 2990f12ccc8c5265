"""Serve a model on loopback, beside an empty FastAPI app and `mlflow models serve`."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import patch

import tidyboost as tb
from benchmarks.frame import Comparison, at_least, benchmark, within

HOST = "127.0.0.1"
CLIENTS = 32
OURS = """
import sys, tidyboost, tidyboost.serving.server as server
server.serve(tidyboost.load("model.zip"), port=int(sys.argv[-1]))
"""
EMPTY = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.post("/predict")
async def predict():
    return []
uvicorn.run(app, port=int(sys.argv[-1]))
"""


def cases():
    """Each model, with one row that it can predict."""
    sine, ames = tb.datasets.sine(), tb.datasets.ames()
    booster = tb.boost_tree("regression", trees=100)
    yield "A tree of one column", tb.decision_tree("regression").fit("Y ~ X", sine), sine[["X"]][:1]
    houses = ames.drop(columns="Sale_Price")[:1]
    yield f"xgboost on {houses.shape[1]} columns", booster.fit("Sale_Price ~ .", ames), houses


@contextmanager
def running(folder, *arguments):
    """Start a server on a free port, which ends its arguments, and yield that once it answers."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    paths = {"PYTHONPATH": str(Path(tb.__file__).parents[1])}
    paths["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, quiet = [sys.executable, *arguments, str(port)], subprocess.DEVNULL
    server = subprocess.Popen(
        command, cwd=folder, env=os.environ | paths, stdout=quiet, stderr=quiet
    )
    try:
        while server.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection((HOST, port)):
                break
            time.sleep(0.1)
        yield port
    finally:
        server.terminate()
        server.wait()


def ask(port, path, body, times):
    """Post a body again and again on one connection, and return the last answer."""
    with closing(HTTPConnection(HOST, port)) as connection:
        for _ in range(times):
            connection.request("POST", path, body.encode(), {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = response.read()
            assert response.status == 200, answer
    return json.loads(answer)


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


@benchmark
def serve_one_row():
    """One row's round trip. The budget is 1.5 times `predict`, plus an empty round trip."""
    for case, model, row in cases():
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.zip"))
            with running(folder, "-c", OURS) as ours, running(folder, "-c", EMPTY) as empty:
                yield one_row(case, model, row, ours, empty)


def one_row(case, model, row, ours, empty, times=200):
    body = row.to_json(orient="records")

    def served():
        seconds, answer = timed(ask, ours, "/predict", body, times)
        return {"seconds": seconds / times, "score": answer[0][".pred"]}

    def budget():
        own, predicted = timed(lambda: [model.predict(row) for _ in range(times)])
        trip, _ = timed(ask, empty, "/predict", body, times)
        return {"seconds": (1.5 * own + trip) / times, "score": predicted[0][".pred"].item()}

    contenders = {"tidyboost": served, "the budget": budget}
    return Comparison(contenders, [within("the budget", 1, always=True)], cores=2, case=case)


@benchmark
def serve_32_clients():
    """Requests a second from 32 clients, each of one row, beside `mlflow models serve`."""
    for case, model, row in cases():
        with tempfile.TemporaryDirectory() as folder:
            store = f"sqlite:///{folder}/mlflow.db"
            with patch.dict(os.environ, MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_TRACKING_URI=store):
                import mlflow

                experiment = mlflow.create_experiment("serving", Path(folder).as_uri())
                with mlflow.start_run(experiment_id=experiment):
                    uri = tb.mlflow.log_model(model).model_uri
                model.save(Path(folder, "model.zip"))
                command = f"-m mlflow models serve -m {uri} --env-manager local -h {HOST} -p"
                with running(folder, "-c", OURS) as ours, running(folder, *command.split()) as peer:
                    yield many_clients(case, row.to_json(orient="records"), ours, peer)


def many_clients(case, body, ours, peer, times=4):
    def load(port, path, body, rows_of):
        with ThreadPoolExecutor(CLIENTS) as clients:
            asked = clients.map(lambda _: ask(port, path, body, times), range(CLIENTS))
            return [rows_of(answer)[0][".pred"] for answer in asked]

    def rate(*arguments):
        seconds, answers = timed(load, *arguments)
        return {"seconds": seconds, "rate": CLIENTS * times / seconds, "score": answers}

    records = f'{{"dataframe_records": {body}}}'
    contenders = {
        "tidyboost": lambda: rate(ours, "/predict", body, list),
        "MLflow": lambda: rate(peer, "/invocations", records, lambda answer: answer["predictions"]),
    }
    return Comparison(contenders, [at_least("MLflow", 2, of="rate")], cores=2, case=case)
