"""Bad requests, and who is let in."""

import json
import socket

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from support.serving import GREET, HeldModel, in_thread
from surestep.server import create_app

START = "/workflows/greet/runs"
ADA = {"name": "Ada"}
JSON = {"content-type": "application/json"}
LIMIT = 300_000


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("requests")
    (folder / "greet.yaml").write_text(GREET)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SURESTEP_TOKEN", raising=False)
        app = create_app(folder, store=folder / "runs.db", model=HeldModel(), max_body=LIMIT)
    with in_thread(app) as client:
        yield client


@pytest.mark.parametrize(
    ("body", "path", "words"),
    [
        (b'{"name": 7}', "name", "string"),
        (b'{"name": "Ada", "scores": [1, "x"]}', "scores[1]", "number"),
        (b'{"name": "Ada", "scores": [NaN]}', "scores[0]", "finite"),
        (b'{"name": "Ada", "scores": [1e999]}', "scores[0]", "finite"),
        (b'{"name": "Ada", "scores": [-' + b"9" * 100_000 + b"]}", "scores[0]", "1,000 digits"),
        (b'{"name": "\\ud800"}', "name", "surrogate"),
        (b'{"\\ud800": 1}', "?", "surrogate"),
        (b'{"\\ud800": 1, "\\ud800": 2}', "", "twice"),
        (b'{"name": "Ada", "api_base": "http://127.0.0.1:1"}', "api_base", ""),
        (b"[" * 200 + b"]" * 200, "[0]" * 10, "100 levels"),
        (b"[" * 100_000 + b"]" * 100_000, "", "100 levels"),
        (b'{"name":\n "Ada",}', "", "line 2"),
        (b'{"name": "\xff"}', "", "UTF-8"),
        (b"", "name", ""),
    ],
    ids=lambda value: str(value)[:30],
)
def test_wrong_input(client, body, path, words):
    response = client.post(START, content=body, headers=JSON)
    [problem] = response.json()["problems"]
    assert (response.status_code, problem["path"]) == (422, path)
    assert words in problem["message"]


def test_json_as_windows_saves_it_and_large_numbers(client):
    body = '\ufeff{\r\n"name": "Zoë\\u0000", "scores": [1e308, ' + "9" * 1000 + "]}\r\n"
    response = client.post(START, content=body, headers={"content-type": "Application/JSON; charset=utf-8"})
    assert response.json()["structured"] == {"said": "Hello Zoë\0"}
    assert client.get(response.headers["location"] + "/events").text.count("9" * 1000) == 1


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 1000000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n" + (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 5,
    ],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_its_end(client, rest):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as connection:
        head = f"POST {START} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        connection.sendall(head.encode() + rest)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_the_size_limit_is_exact(client):
    sent = [client.post(START, content=json.dumps(ADA).ljust(n), headers=JSON) for n in (LIMIT, LIMIT + 1)]
    assert [response.status_code for response in sent] == [200, 413]


@pytest.mark.parametrize(
    ("method", "url", "headers", "status"),
    [
        ("POST", START, {"content-type": "text/plain"}, 415),
        ("POST", START, {"content-type": "application/x-www-form-urlencoded"}, 415),
        ("POST", START, {}, 415),
        ("POST", START, {**JSON, "origin": "https://elsewhere.example"}, 403),
        ("POST", START, {**JSON, "origin": "http://127.0.0.1:1"}, 403),
        ("POST", START, {**JSON, "origin": "null"}, 403),
        ("OPTIONS", START, {"origin": "https://elsewhere.example"}, 403),
        ("POST", START, {**JSON, "host": "rebound.example", "origin": "http://rebound.example"}, 403),
        ("GET", "/workflows", {"host": "localhost.rebound.example"}, 403),
        ("GET", "/workflows", {"host": "127.0.0.1.rebound.example:80"}, 403),
        ("POST", START + "?wait=perhaps", JSON, 422),
        ("POST", START, {**JSON, "idempotency-key": "k" * 256}, 422),
        ("POST", START, {**JSON, "idempotency-key": ""}, 422),
        ("POST", "/workflows/..%2Fgreet.yaml/runs", JSON, 404),
        ("GET", "/runs/%00%ff", {}, 404),
        ("GET", "/docs", {}, 404),
        ("DELETE", "/workflows", {}, 405),
    ],
)
def test_refusals_have_one_form(client, method, url, headers, status):
    response = client.request(method, url, content=json.dumps(ADA), headers=headers)
    assert (response.status_code, response.json().keys()) == (status, {"error", "problems"})


def test_a_first_try_is_told_what_to_send(client):
    assert "/openapi.json" in client.get("/docs").json()["error"]
    run = client.post(START, json=ADA).headers["location"]
    [problem] = client.post(f"{run}/answer", json=True).json()["problems"]
    assert problem["message"] == "must be an object with the key `answer`"


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "[::1]:8000", "127.0.0.1:8000"])
def test_its_own_origin_is_let_in(client, host):
    assert client.post(START, json=ADA, headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_a_token_is_needed_everywhere_once_it_is_set(serve, monkeypatch):
    monkeypatch.setenv("SURESTEP_TOKEN", "sesame\n")
    client = serve()
    for given in (b"", b"Bearer", b"Bearer sesam", b"Basic sesame", b"Bearer s\xe9same"):
        for url in ("/workflows", "/openapi.json"):
            response = client.get(url, headers={"authorization": given})
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    headers = {"authorization": "bearer sesame", "host": "behind-a-proxy.example"}
    assert client.post(START, json=ADA, headers=headers).status_code == 200
    assert client.get("/openapi.json", headers=headers).json()["security"] == [{"token": []}]


@pytest.mark.parametrize(("guard", "status"), [(True, 403), (False, 200)])
def test_a_mounted_app_is_not_exposed_by_its_parents_address(flows, store, guard, status):
    parent = FastAPI()
    parent.mount("/llm", create_app(flows, store=store, guard=guard))
    # This client calls the app in this process: the address is only what the app is told.
    with TestClient(parent, base_url="http://192.0.2.1") as client:
        assert client.get("/llm/workflows", headers={"host": "localhost"}).status_code == status
