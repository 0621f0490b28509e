"""The service in examples/, as two replicas on a real Postgres."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import psycopg

import surestep
from support.paths import ROOT
from support.provider import Provider

SERVICE = ROOT / "examples/service"
COMPLAINT = {"order": "A-17", "text": "The mug came broken.", "paid": 12}
DRAFT = {"reply": "We are sorry about the mug, and will pay you back.", "refund": 12}


@contextmanager
def replica(env):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "app:app", "--fd", str(listener.fileno())]
        process = subprocess.Popen(command, cwd=SERVICE, env=os.environ | env, pass_fds=[listener.fileno()])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"

    def post(shop, path, body):
        return httpx.post(
            url + path, json=body, headers={"Authorization": f"Bearer {shop}-token"}, timeout=120
        )

    try:
        yield post
    finally:
        process.terminate()
        process.wait()


def events(response):
    assert response.status_code == 200, response.text
    blocks = (block.split("\n") for block in response.text.strip().split("\n\n"))
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def test_the_workflow_has_no_finding():
    assert surestep.validate(SERVICE / "refund.yaml") == []


def test_a_draft_streams_and_another_replica_takes_its_approval(postgres):
    postgres.sql("CREATE DATABASE helpdesk")
    with Provider([DRAFT], repeat=True) as provider:
        env = {"DATABASE_URL": postgres.address.removesuffix("postgres") + "helpdesk"}
        for shop in ("acme", "globex"):
            own = {"TOKEN": f"{shop}-token", "OPENAI_API_KEY": f"{shop}-key", "OPENAI_API_BASE": provider.url}
            env |= {f"{shop.upper()}_{name}": value for name, value in own.items()}
        with replica(env) as first, replica(env) as second:
            *drafts, (last, approval) = events(first("acme", "/tickets/1", COMPLAINT))
            assert ({name for name, _ in drafts}, last) == ({"draft"}, "approval")
            assert drafts[0][1] != drafts[-1][1] == DRAFT
            assert approval["wait"] in (SERVICE / "README.md").read_text(encoding="utf-8")

            yes = {"wait": approval["wait"], "approved": True}
            assert second("nobody", "/tickets/1/decision", yes).status_code == 401
            assert second("globex", "/tickets/1/decision", yes).status_code == 404
            done = [("done", {"status": "completed", "value": DRAFT})]
            assert events(second("acme", "/tickets/1/decision", yes)) == done
            assert events(first("acme", "/tickets/1", COMPLAINT)) == done

            assert events(second("globex", "/tickets/1", COMPLAINT))[-1][0] == "approval"
            declined = events(first("globex", "/tickets/1/decision", yes | {"approved": False}))
            assert declined == [("done", {"status": "degraded", "value": None})]
    assert [request.headers["authorization"] for request in provider.requests] == [
        "Bearer acme-key",
        "Bearer globex-key",
    ]
    with psycopg.connect(env["DATABASE_URL"]) as database:
        assert database.execute("SELECT shop, item, amount FROM refunds").fetchall() == [("acme", "A-17", 12)]
