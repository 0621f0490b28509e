from contextlib import contextmanager

import surestep
from support.serving import events_in, types, up_to
from support.temporal import until
from surestep.server import runs

ADA = {"name": "Ada"}
LATER = "/workflows/greet/runs?wait=false"


@contextmanager
def following(client, run, last_id=None):
    with client.stream(
        "GET", f"{run}/events", headers={"Last-Event-ID": last_id} if last_id else {}
    ) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        yield events_in(stream.iter_lines())


def outline(events):
    return [kind for kind in types(events) if kind != "answer_delta"]


def spoken(events):
    return "".join(event["text"] for event in events if event["type"] == "answer_delta")


def test_a_subscriber_gets_the_same_story_whenever_it_comes(serve, model):
    client = serve(concurrency=1)
    model.go.clear()
    flying, queued = (client.post(LATER, json=ADA).headers["location"] for _ in range(2))
    until(lambda: model.asked)
    with following(client, flying) as midway, following(client, queued) as early:
        so_far = up_to(midway, "answer_delta")
        assert spoken(so_far) == "Hello"
        model.go.set()
        stories = [[*so_far, *midway], list(early)]
    with following(serve(), flying) as late:
        stories.append(list(late))
    for story in stories:
        assert outline(story) == [
            "run_started",
            "step_started",
            "model_called",
            "step_finished",
            "transition",
            "run_finished",
        ]
        assert spoken(story) == "Hello Ada"
        assert story[-1]["result"]["structured"] == {"said": "Hello Ada"}


def test_a_subscriber_that_reconnects_goes_on_where_it_was(serve, model):
    client = serve()
    model.go.clear()
    run = client.post(LATER, json=ADA).headers["location"]
    with following(client, run) as events:
        before = up_to(events, "answer_delta")
    with following(client, run, before[-1]["id"]) as events:
        model.go.set()
        after = list(events)
    assert outline(after) == ["model_called", "step_finished", "transition", "run_finished"]
    assert spoken(before + after) == "Hello Ada"
    assert client.get(f"{run}/events", headers={"Last-Event-ID": after[-1]["id"]}).status_code == 204
    with following(serve(), run, before[-1]["id"]) as events:
        assert next(events)["type"] == "run_started"


def test_a_stream_lasts_through_a_wait_and_wrong_answers(serve):
    client = serve()
    run = client.post("/workflows/approve/runs", json={}).headers["location"]
    with following(client, run) as events:
        assert types(up_to(events, "run_waiting")) == ["run_started", "step_started", "run_waiting"]
        assert client.post(f"{run}/answer", json={"answer": 1}).status_code == 422
        client.post(f"{run}/answer", json={"answer": {"approved": True}})
        assert types(events) == [
            "run_resumed",
            "wait_ended",
            "structured_validated",
            "step_finished",
            "transition",
            "run_finished",
        ]


def test_a_stream_tells_what_another_process_did(serve, flows, store):
    client = serve()
    started = client.post("/workflows/approve/runs", json={})
    with following(client, started.headers["location"]) as events:
        up_to(events, "run_waiting")
        workflow = surestep.load(flows / "approve.yaml")
        workflow.resume(started.json()["run_id"], answer={"approved": True}, store=store)
        assert types(events) == [
            "run_resumed",
            "wait_ended",
            "structured_validated",
            "step_finished",
            "transition",
            "run_finished",
        ]


def test_a_cancelled_run_ends_its_stream(serve, model):
    client = serve()
    model.go.clear()
    run = client.post(LATER, json=ADA).headers["location"]
    with following(client, run) as events:
        up_to(events, "answer_delta")
        client.post(f"{run}/cancel")
        assert [event["result"]["status"] for event in events] == ["cancelled"]


def test_a_resumed_run_finishes_only_once_in_its_stream(serve, model):
    client = serve()
    model.error = surestep.ModelError("The provider is down.")
    run = client.post("/workflows/greet/runs", json=ADA).headers["location"]
    model.error = None
    model.go.clear()
    assert client.post(f"{run}/resume?wait=false").status_code == 202
    with following(client, run, "end") as events:
        model.go.set()
        story = list(events)
    assert outline(story) == [
        "run_started",
        "step_started",
        "model_called",
        "step_finished",
        "transition",
        "run_finished",
    ]
    assert story[-1]["result"]["status"] == "completed"


def test_a_quiet_stream_is_kept_alive(serve, monkeypatch):
    monkeypatch.setattr(runs, "KEEP_ALIVE_SECONDS", 0.1)
    client = serve()
    run = client.post("/workflows/approve/runs", json={}).headers["location"]
    with client.stream("GET", f"{run}/events") as stream:
        assert ": keep-alive" in stream.iter_lines()


def test_a_subscriber_that_does_not_read_holds_nothing_up_and_misses_nothing(serve, write, model):
    path = write(
        "many.yaml",
        """
        version: 1
        steps:
          first:
            prompt: {text: Go}
            routes: [{goto: many}]
          many:
            each: range(300)
            set: "{{ input }}"
            routes: [{end: done}]
        """,
    )
    model.go.clear()
    client = serve(path)
    run = client.post("/workflows/many/runs?wait=false", json="x" * 30_000).headers["location"]
    with following(client, run) as events:
        model.go.set()
        assert client.get(f"{run}?wait=true").json()["status"] == "completed"
        assert types(events).count("item_started") == 300
