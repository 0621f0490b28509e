import time

import pytest

from support.consoles import start
from support.serving import events_in
from surestep.errors import UsageError
from surestep.server import sessions

TOKEN = "a-long-random-token"


def signed_in(client, **headers):
    response = client.post("/session", json={"token": TOKEN}, headers=headers)
    client.cookies.clear()
    cookie = response.headers["set-cookie"]
    return {"Cookie": cookie.partition(";")[0], "Surestep-Session": response.json()["proof"]}, cookie


def test_a_sign_in_holds_at_a_replica_but_neither_half_alone(apps, monkeypatch):
    session, _ = signed_in(apps.serve(token=TOKEN))
    replica = apps.serve(token=TOKEN)
    assert replica.get("/runs", headers=session).status_code == 200
    for half in session:
        assert replica.get("/runs", headers={half: session[half]}).status_code == 401
    assert apps.serve(token="another").get("/runs", headers=session).status_code == 401
    monkeypatch.setattr(sessions, "LIFETIME_SECONDS", -1)
    old, _ = signed_in(replica)
    assert replica.get("/runs", headers=old).status_code == 401
    name, _, value = old["Cookie"].partition("=")
    extended = f"{name}={int(time.time()) + 60}.{value.partition('.')[2]}"
    assert replica.get("/runs", headers={**old, "Cookie": extended}).status_code == 401


def test_the_cookie_is_secure_behind_tls(apps):
    client = apps.serve(token=TOKEN)
    assert "Secure" in signed_in(client, origin="https://llm.example")[1]
    assert "Secure" not in signed_in(client)[1]


def test_only_the_page_itself_needs_no_token(apps):
    client = apps.serve(token=TOKEN)
    page = client.get("/")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert client.get("/console/assets/main.js").status_code == 200
    assert client.get("/console/assets/%2e%2e/page.py").status_code == 404
    for path in ("about", "workflows", "inbox", "runs", "run?id=x", "wait?run=x&id=y", "comparison"):
        assert client.get(f"/console/{path}").status_code == 401


@pytest.mark.parametrize("path", ["/", "/runs", "/console/inbox"])
def test_a_rebound_name_gets_nothing(apps, path):
    assert apps.ui().get(path, headers={"host": "rebound.example"}).status_code == 403


@pytest.mark.parametrize("marks", [{"sec-fetch-site": "same-site"}, {"origin": "http://elsewhere.example"}])
def test_behind_other_checks_a_foreign_form_still_cannot_act(apps, marks):
    client = apps.serve(guard=False)
    run_id = start(client, "ask")
    for verb in ("decline", "cancel", "rerun", "resume"):
        assert client.post(f"/runs/{run_id}/{verb}", headers=marks).status_code == 403


def who_answered(client, run_id):
    events = events_in(client.get(f"/runs/{run_id}/events").iter_lines())
    return [event["by"] for event in events if event["type"] == "wait_ended"]


def test_a_late_answer_is_told_who_came_first(apps):
    client = apps.serve()
    run_id = start(client, "ask")
    for name in ("a\nb", "a" * 201, 7):
        refused = client.post(f"/runs/{run_id}/answer", json={"answer": "red", "by": name})
        assert refused.json()["problems"][0]["path"] == "by"
    client.post(f"/runs/{run_id}/answer", json={"answer": "red", "by": "Dana"})
    late = client.post(f"/runs/{run_id}/answer", json={"answer": "blue", "wait_id": "first.0"})
    assert (late.status_code, "Dana answered it" in late.text) == (409, True)
    client.post(f"/runs/{run_id}/decline", json={"wait_id": "second.0", "by": "Kim"})
    assert who_answered(apps.serve(), run_id) == ["Dana", "Kim"]


def test_behind_a_proxy_the_body_names_nobody(apps):
    client = apps.serve(user_header="X-User")
    run = f"/runs/{(run_id := start(client, 'ask'))}"
    body = {"answer": "red", "by": "the boss"}
    assert (
        client.post(f"{run}/answer", json=body, headers=[("X-User", "a"), ("X-User", "b")]).status_code == 403
    )
    client.post(f"{run}/answer", json=body, headers={"X-User": "Zoë".encode()})
    client.post(f"{run}/answer", json={**body, "wait_id": "second.0"})
    assert who_answered(client, run_id) == ["Zoë", None]
    with pytest.raises(UsageError, match="holds a secret"):
        apps.app(user_header="Authorization")


@pytest.mark.parametrize("reveal", [False, True])
def test_the_console_tells_what_the_api_hides_only_if_allowed(apps, project, reveal):
    client = apps.serve(reveal=reveal)
    said, paid = start(client, "say", name="Ada"), start(client, "pay", to="Ada", cents=0)
    [wait] = client.get(f"/runs/{paid}").json()["waiting"]
    assert client.post(f"/runs/{paid}/answer", json={"answer": True}).json()["status"] == "failed"
    views = [client.get(f"/console/run?id={run_id}").text for run_id in (said, paid)]
    others = [
        client.get(f"/console/comparison?left={said}&right={paid}").text,
        client.get("/console/wait", params={"run": paid, "id": wait["id"]}).text,
        client.get("/console/workflows").text,
    ]
    assert "Hello Ada" in views[0]
    for secret in ("Greet Ada", "Never mention", "warmly", "hunter2"):
        assert (secret in "".join(views)) == reveal, secret
        assert reveal or secret not in "".join(others)
    assert reveal or str(project) not in "".join(views + others)
