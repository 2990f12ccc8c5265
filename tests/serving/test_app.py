"""The app gives `predict`'s answers, refuses bad requests clearly, and keeps the data private."""

import json
import socket
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import uvicorn
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tests.serving.shop import SHOP, predictors, shop_model
from tidyboost.serving.predictions import predict_all
from tidyboost.serving.server import serve

MAX_BYTES = 100_000
ROWS = json.loads(SHOP.drop(columns=["id", "y"]).to_json(orient="records", date_format="iso"))
PAGES = ["/ping", "/metadata", "/prototype", "/openapi.json", "/docs", "/"]


@pytest.fixture(scope="module")
def client():
    with TestClient(shop_model().as_app()) as client:
        yield client


@pytest.fixture(scope="module")
def port():
    app = shop_model().as_app(max_bytes=MAX_BYTES)
    server = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", 0, log_config=None, ws="none"))
    thread = threading.Thread(target=server.run)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    yield server.servers[0].sockets[0].getsockname()[1]
    server.should_exit = True
    thread.join()


@pytest.fixture
def connection(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    yield connection
    connection.close()


def post(model, rows, **options):
    return TestClient(model.as_app(**options)).post("/predict", json=rows)


def assert_predicts(response, expected):
    assert response.status_code == 200, response.text
    assert response.json() == expected.to_dict("records")


def test_vetivers_own_client_gets_predictions(port, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with warnings.catch_warnings(action="ignore"):  # of its own use of pandas and pydantic
        import vetiver

        endpoint = vetiver.vetiver_endpoint(f"http://127.0.0.1:{port}/predict")
        found = vetiver.predict(endpoint, SHOP)
        with pytest.raises(TypeError, match="column 'weight'"):
            vetiver.predict(endpoint, SHOP.assign(weight="heavy"))
    pd.testing.assert_frame_equal(found, shop_model().predict(SHOP))


def test_the_body_that_rs_client_sends_means_the_same_rows(client):
    body = (Path(__file__).parents[1] / "reference" / "vetiver.json").read_bytes()
    moments = pd.to_datetime(["2024-03-11 14:30", None, "2024-07-01 00:00"])
    rows = {
        "weight": [1.25, None, 3],
        "count": [1, None, 3],
        "color": ["red", None, "blue"],
        "note": ["good value", None, "très bad"],
        "member": [True, None, False],
        "day": pd.to_datetime(["2024-03-11", None, "2024-01-01"]),
        "moment": moments.tz_localize("Europe/Paris"),
    }
    response = client.post("/predict", content=body, headers={"Content-Type": "text/plain"})
    assert_predicts(response, shop_model().predict(rows))
    assert "Unseen-Levels" not in response.headers


def test_each_of_32_clients_at_once_gets_its_own_answers(port):
    expected, together = shop_model().predict(SHOP).to_dict("records"), threading.Barrier(32)

    def ask(number):
        connection, answers = HTTPConnection("127.0.0.1", port, timeout=60), []
        together.wait()
        for start in range(number, len(ROWS), 32):
            connection.request("POST", "/predict", json.dumps(ROWS[start : start + number + 1]))
            answers.append(json.load(connection.getresponse()) == expected[start:][: number + 1])
        connection.close()
        return answers

    with ThreadPoolExecutor(32) as clients:
        assert sum(map(sum, clients.map(ask, range(32)))) == len(ROWS)


@pytest.mark.parametrize("kind", ["lm", "tailor", "stack", "split", "cv"])
def test_every_kind_of_model_is_served_with_its_intervals(kind):
    model, options = predictors()[kind], {} if kind == "stack" else {"level": 0.8}
    assert_predicts(post(model, ROWS, **options), predict_all(model, SHOP, **options))


@pytest.mark.parametrize("outcome", ["color", "member", "factor(count)"])
def test_classes_keep_their_type_and_have_probabilities(outcome):
    model = tb.decision_tree("classification").fit(f"{outcome} ~ weight", SHOP)
    assert_predicts(post(model, ROWS), model.predict(SHOP).join(model.predict(SHOP, type="prob")))


def test_a_row_that_cannot_be_scored_is_null_and_no_rows_give_none():
    model = tb.logistic_reg().fit("color ~ weight", SHOP)
    names = [".pred_class", ".pred_red", ".pred_blue"]
    assert post(model, [{"weight": None}]).json() == [dict.fromkeys(names)]
    assert post(model, []).json() == []


def test_levels_that_look_like_something_else_stay_levels():
    codes = ["NA", "007", "7", str(2**62 + 1), str(2**62)]
    table = pd.DataFrame({"code": codes * 4, "y": [1.0, 2, 3, 4, 5] * 4})
    model = tb.decision_tree("regression", min_n=2).fit("y ~ code", table)
    answers = post(model, [{"code": code} for code in [*codes, 2**62 + 1]]).json()
    assert [answer[".pred"] for answer in answers] == [1, 2, 3, 4, 5, 4]


def test_a_duration_needs_its_unit():
    model = tb.linear_reg().fit("y ~ wait", SHOP.assign(wait=pd.to_timedelta(SHOP["count"], "D")))
    expected = predict_all(model, {"wait": pd.to_timedelta([36, 3], "h")})
    assert_predicts(post(model, [{"wait": "P1DT12H"}, {"wait": "3 hours"}]), expected)
    assert [post(model, [{"wait": bare}]).status_code for bare in (3, "3", "3e2")] == [422] * 3


def test_an_unseen_level_is_predicted_and_named_in_a_header(client):
    response = client.post("/predict", json=[ROWS[0] | {"color": "vert\r\né"}])
    assert_predicts(response, shop_model().predict(SHOP[:1].assign(color=None)))
    assert response.headers["Unseen-Levels"] == '["color"]'


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(("weight", bad) for bad in ["1,5", "1_0", "", [1], 10**400]),
        ("color", {"a": 1}),
        ("member", 2),
        *(("day", bad) for bad in ["03/04/2024", "2024-03-11T00:00Z", 20240311, 1710115200, True]),
        *(("moment", bad) for bad in ["2024-03-31 02:30", "2024-10-27 02:30", "9999-12-31T23Z"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_value_gets_a_422_with_its_row_and_column(client, column, value):
    response = client.post("/predict", json=[*ROWS[:2], ROWS[2] | {column: value}, ROWS[3]])
    found = response.json()
    assert (response.status_code, found["row"], found["column"]) == (422, 2, column)
    assert found["message"].startswith(f"Row 2 (counting from 0), column {column!r}: ")


def test_a_misspelt_column_is_not_taken_for_a_missing_value(client):
    row = {name.replace("weight", "wieght"): value for name, value in ROWS[0].items()}
    assert client.post("/predict", json=[ROWS[0], row]).json()["message"] == (
        "Row 1 (counting from 0), column 'weight': it is absent. Send null for a missing value."
    )


@pytest.mark.parametrize("row", [0, 5, 8])
def test_the_row_that_a_step_refuses_is_found_with_its_column_and_the_reason(row):
    table = SHOP.assign(day=SHOP["day"].astype(str))
    recipe = tb.recipe("y ~ day", table).step_date("day", features="doy", keep_original_cols=False)
    rows = table[["day"]][:9].to_dict("records")
    rows[8], rows[row] = {"day": "later"}, {"day": "soon"}
    found = post(tb.workflow(recipe, tb.linear_reg()).fit(table), rows).json()
    assert (found["row"], found["column"]) == (row, "day")
    assert found["message"].endswith("should hold dates, but has 'soon'.")


def test_an_expression_that_fails_names_its_column_and_keeps_its_constants_private(caplog):
    table = SHOP.assign(number=SHOP["count"], price=["secret", *map(str, range(len(SHOP) - 1))])
    recipe = tb.recipe("y ~ number + price", table)
    recipe = recipe.step_mutate(price="as_numeric(ifelse(price == 'secret', NA, price))")
    model = tb.workflow(recipe, tb.decision_tree("regression")).fit(table)
    found = post(model, [{"number": 1, "price": "free"}]).json()
    assert found["message"].endswith("column 'price': 'free' is not a number.")
    assert "secret" in caplog.text and "secret" not in str(found)


def test_a_float_beside_levels_that_are_long_integers_is_an_unseen_level():
    model = tb.linear_reg().fit("y ~ factor(code)", SHOP.assign(code=2**60 + SHOP["count"]))
    assert post(model, [{"code": "inf"}]).status_code == 200


def test_a_value_that_a_formula_refuses_gets_a_422():
    model = tb.linear_reg().fit("y ~ factor(code)", SHOP.assign(code=2**60 + SHOP["count"]))
    found = post(model, [{"code": 2**60}, {"code": 2.0**60}])
    assert (found.status_code, found.json()["row"]) == (422, 1)


def test_a_failure_of_the_model_shows_nothing_of_its_cause(monkeypatch, caplog):
    def fail(*args, **options):
        raise KeyError("secret")

    client = TestClient(predictors()["tree"].as_app())
    monkeypatch.setattr("tidyboost.serving.predictions.predict_batch", fail)
    response = client.post("/predict", json=ROWS[:1])
    assert response.status_code == 500
    assert "secret" in caplog.text and "secret" not in response.json()["message"]


def test_a_body_that_is_stated_to_be_too_large_is_refused_before_it_is_sent(connection):
    connection.request("POST", "/predict", headers={"Content-Length": MAX_BYTES + 1})
    response = connection.getresponse()
    assert response.status == 413 and "100,000 bytes" in json.load(response)["message"]


def test_a_chunked_body_is_refused_before_its_end(connection):
    connection.request("POST", "/predict", headers={"Transfer-Encoding": "chunked"})
    connection.send((b"3e8\r\n" + b" " * 1000 + b"\r\n") * (MAX_BYTES // 1000 + 1))
    assert connection.getresponse().status == 413


def test_a_chunked_body_of_the_largest_size_is_read(connection):
    connection.request("POST", "/predict", iter([b"[", b" " * (MAX_BYTES - 2), b"]"]))
    assert json.load(connection.getresponse()) == []


LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(), max_size=8)
    | st.datetimes().map(str)
    | st.integers(-(10**15), 10**15)
    | st.sampled_from(["NA", "Inf", "", "\0", "\ud800", 10**400, "0001-01-01", "9999-12-31T23Z"])
)
VALUES = LEAVES | st.lists(LEAVES, max_size=2) | st.dictionaries(st.text(max_size=2), LEAVES)
CHANGES = st.dictionaries(st.sampled_from(list(ROWS[0])), VALUES, max_size=2)
BODIES = st.lists(CHANGES.map(ROWS[0].__or__), min_size=1, max_size=2) | VALUES


@settings(max_examples=100)
@given(BODIES.map(json.dumps) | st.binary() | st.just("[" * 5000))
def test_any_body_gets_predictions_or_our_own_refusal(client, body):
    response = client.post("/predict", content=body)
    if response.status_code == 200:
        assert len(response.json()) == len(json.loads(body))
    else:
        assert response.status_code == 422
        assert response.json()["message"].startswith(("Row ", "The body is not"))


def test_a_byte_order_mark_is_passed_over_and_a_long_level_is_not_logged_whole(client, caplog):
    body = json.dumps([ROWS[0] | {"color": "x" * 50_000}]).encode("utf-8-sig")
    assert client.post("/predict", content=body).status_code == 200
    assert 0 < len(caplog.text) < 3000


def test_other_refusals_have_the_message_that_rs_client_shows(client):
    assert client.get("/predict").json() == {"message": "Method Not Allowed"}


def test_the_pages_describe_the_inputs(client):
    assert client.get("/ping").json().items() >= {"ping": "pong", "status": "online"}.items()
    assert client.get("/metadata").json()["user"] == {"outcome": "y", "mode": "regression"}
    prototype = client.get("/prototype").json()
    types = ["numeric", "numeric", "character", "character", "logical", "Date", "POSIXct"]
    assert [each["type"] for each in prototype.values()] == types
    assert prototype["moment"]["details"] == {"tzone": "Europe/Paris"}
    operation = client.get("/openapi.json").json()["paths"]["/predict"]["post"]
    row = operation["requestBody"]["content"]["application/json"]["schema"]["items"]
    assert row["required"] == list(prototype) == list(ROWS[0])
    assert row["properties"]["member"] == {"type": ["boolean", "null"]}


def private_models():
    tree = tb.decision_tree("regression")
    few = SHOP.assign(id=SHOP["id"].str[:7], note=SHOP["note"].astype("category"))
    tokens = tb.recipe("y ~ note", few).step_tokenize("note").step_tf("note")
    yield shop_model()
    yield tree.fit("y ~ id", few)
    yield tree.fit("y ~ id", few.astype({"id": "category"}))
    yield tb.workflow(tb.recipe("y ~ id", SHOP).step_other("id"), tree).fit(SHOP)
    yield tree.fit("y ~ id", SHOP.astype({"id": "category"}))
    yield tb.workflow(tokens, tree).fit(few)
    coded = tb.recipe("y ~ id + weight", few.astype({"id": "category"}))
    coded = coded.update_role("id", new_role="id").step_mutate(first="id == 'secret1'")
    yield tb.workflow(coded, tree).fit(few.astype({"id": "category"}))
    yield tb.voting({"words": tb.workflow(tokens, tree)}).fit("y ~ note", few)


def test_no_page_or_error_shows_a_text_or_an_id():
    for model in private_models():
        client = TestClient(model.as_app())
        shown = [client.get(page).text for page in PAGES]
        for value in ("secre", [], None):
            row = dict.fromkeys(model.input_schema()["column"], value)
            shown.append(client.post("/predict", json=[row]).text)
        assert "secret" not in "".join(shown)


def test_a_forecast_is_served_without_a_word_of_its_history():
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    keys = pd.MultiIndex.from_product([["secret1", "secret2"], months], names=["shop", "month"])
    table = keys.to_frame(index=False).astype({"shop": "category"})
    table["y"] = 987_000 + np.arange(60.0) % 7
    recipe = tb.recipe("y ~ .", table).set_time("month", by="shop").step_lag("y")
    model = tb.workflow(recipe, tb.decision_tree("regression", min_n=2)).fit(table)
    client = TestClient(model.as_app())
    rows = [{"shop": "secret2", "month": month} for month in ("2022-09-01", "2022-07-01")]
    assert_predicts(client.post("/predict", json=rows), model.predict(rows))
    shown = [client.get(page).text for page in PAGES]
    for month, reason in [
        ("2019-01-01", "is not later than"),
        ("2022-07-01", "more than once"),
        ("9999-01-01", "a forecast reaches 10,000"),
    ]:
        refusal = client.post("/predict", json=[*rows, {"shop": "secret2", "month": month}])
        found = refusal.json()
        assert (refusal.status_code, found["row"], found["column"]) == (422, 2, "month")
        assert reason in found["message"]
        shown.append(refusal.text.replace(f"shop secret2, month {month}", "the client's own row"))
    assert [word for word in ("secret", "987", "2022") if word in "".join(shown)] == []


def test_a_linear_forecast_has_the_same_columns_however_far_ahead_it_is():
    recipe = tb.recipe("y ~ day", SHOP).set_time("day").step_lag("y").step_rm("day")
    recipe = recipe.step_impute_mean(tb.all_numeric_predictors())
    model = tb.workflow(recipe, tb.linear_reg()).fit(SHOP)
    near, far = [{"day": "2024-04-30"}], [{"day": "2024-05-09"}]
    assert list(post(model, near).json()[0]) == list(post(model, far).json()[0]) == [".pred"]
    assert ".pred_lower" in post(model, near, level=0.9).json()[0]


def test_names_and_levels_are_never_where_a_page_would_render_them():
    markup = "<img src=x onerror=alert(1)> [a](b)"
    table = pd.DataFrame({markup: pd.Categorical([markup, "b"] * 20), "_sales": np.arange(40.0)})
    model = tb.decision_tree("classification").fit_xy(table, table[markup].rename(markup * 2))
    client, rendered = TestClient(model.as_app()), []

    def gather(node):
        rendered.extend(node.get(key) for key in ("title", "summary", "description"))
        return node

    page = client.get("/openapi.json").text
    json.loads(page, object_hook=gather)
    assert markup in page and page.count("_sales") == 2
    assert "onerror" not in str(rendered) + client.get("/docs").text


def test_the_app_can_be_mounted_in_another():
    outer = FastAPI()
    outer.mount("/shop", shop_model().as_app())
    client = TestClient(outer)
    assert_predicts(client.post("/shop/predict", json=ROWS[:1]), shop_model().predict(SHOP[:1]))
    assert "/shop/openapi.json" in client.get("/shop/").text


def test_serve_listens_on_loopback_by_default_and_refuses_a_port_in_use(monkeypatch):
    calls = []
    monkeypatch.setattr(uvicorn, "run", lambda app, **options: calls.append(options))
    serve(shop_model(), port=0)
    assert calls == [{"host": "127.0.0.1", "port": 0}]
    with socket.create_server(("127.0.0.1", 0)) as ours, pytest.raises(tb.SpecError, match="port"):
        serve(shop_model(), port=ours.getsockname()[1])


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(tb.MissingExtraError, match="pip install fastapi uvicorn"):
        shop_model().as_app()
