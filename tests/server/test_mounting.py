import pytest
from anyio.from_thread import start_blocking_portal
from fastapi import FastAPI
from fastapi.testclient import TestClient

import surestep
from support.serving import in_thread
from support.temporal import until
from surestep.server import create_app, jobs

ADA = {"name": "Ada"}


def mounted(app, **options):
    parent = FastAPI(**options)
    parent.mount("/llm", app)
    return parent


@pytest.fixture
def interrupted(flows, store, model, monkeypatch):
    """The id of a run that was in flight when its server stopped."""
    monkeypatch.setattr(jobs, "GRACE_SECONDS", 0)
    model.go.clear()
    with in_thread(create_app(flows, store=store, model=model)) as client:
        run_id = client.post("/workflows/greet/runs?wait=false", json=ADA).json()["run_id"]
        until(lambda: model.asked)
    model.go.set()
    assert model.dropped == ["Ada"]
    return run_id


def test_addresses_have_the_prefix(flows, store, model):
    client = TestClient(mounted(create_app(flows, store=store, model=model)))
    # Without `with`, each request has an event loop of its own.
    for _ in range(2):
        response = client.post("/llm/workflows/greet/runs", json=ADA)
        assert client.get(response.headers["location"]).json()["structured"] == {"said": "Hello Ada"}
    assert client.get("/llm/openapi.json").json()["servers"] == [{"url": "/llm"}]


def test_any_first_request_starts_recovery(flows, store, model, interrupted):
    with in_thread(mounted(create_app(flows, store=store, model=model))) as client:
        client.get("/llm/workflows")
        until(lambda: len(model.asked) == 2)
        assert client.get(f"/llm/runs/{interrupted}?wait=true").json()["status"] == "completed"


def test_with_its_lifespan_recovery_needs_no_request(flows, store, model, interrupted):
    events = []
    app = create_app(flows, store=store, model=model, on_event=events.append)
    with in_thread(mounted(app, lifespan=app.router.lifespan_context)):
        until(lambda: events and events[-1].type == "run_finished")
    assert (events[-1].run_id, events[-1].result.status) == (interrupted, "completed")


def test_a_run_that_another_process_has_is_left_to_it(flows, store, model, interrupted):
    app = create_app(flows, store=store, model=model)
    with (
        surestep.Store(store) as other,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(other.claim(interrupted)),
        in_thread(app) as client,
    ):
        assert client.post("/workflows/greet/runs", json={"name": "Bo"}).status_code == 200
        assert client.post(f"/runs/{interrupted}/cancel").status_code == 409
        assert client.get(f"/runs/{interrupted}").json()["status"] == "running"
    assert model.asked == ["Ada", "Bo"]
