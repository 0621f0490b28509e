import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

import surestep
from support.serving import APPROVE, GREET
from support.temporal import until
from surestep.server import create_app

ADA = {"name": "Ada"}
START = "/workflows/greet/runs"
LATER = START + "?wait=false"

TWO_QUESTIONS = """
version: 1
name: two
steps:
  both:
    parallel:
      left: {ask: Left?}
      right: {ask: Right?}
"""


def test_lists_workflows(serve):
    listed = {one["name"]: one for one in serve().get("/workflows").json()}
    assert listed.keys() == {"approve", "greet"}
    assert listed["greet"]["description"] == "Greets somebody."
    assert listed["greet"]["input"]["required"] == ["name"]
    assert listed["approve"]["output"]["required"] == ["approved"]


def test_a_run_gives_what_the_library_gives(serve, flows, model):
    client = serve()
    response = client.post(START, json=ADA)
    result = response.json()
    direct = surestep.load(flows / "greet.yaml").run(ADA, model=model, run_id=result["run_id"])
    assert (response.status_code, result["structured"]) == (200, {"said": "Hello Ada"})
    assert result == client.get(response.headers["location"]).json()
    assert dict(surestep.Result.model_validate(result)) == dict(direct)


def test_a_run_that_is_not_waited_for(serve, model):
    client = serve()
    model.go.clear()
    response = client.post(LATER, json=ADA)
    assert (response.status_code, response.json()["status"]) == (202, "running")
    assert client.get(response.headers["location"]).json()["status"] == "running"
    model.go.set()
    assert client.get(response.headers["location"] + "?wait=true").json()["status"] == "completed"


def test_a_client_that_leaves_does_not_end_its_run(serve, model):
    client, key = serve(), {"Idempotency-Key": "k"}
    model.go.clear()
    with closing(HTTPConnection("127.0.0.1", client.base_url.port)) as leaving:
        leaving.request("POST", START, json.dumps(ADA), {**key, "Content-Type": "application/json"})
        until(lambda: model.asked)
    # By the time that the server has answered this, it has seen the other connection close.
    assert client.post(LATER, json=ADA, headers=key).json()["status"] == "running"
    model.go.set()
    assert client.post(START, json=ADA, headers=key).json()["status"] == "completed"
    assert (model.asked, model.dropped) == (["Ada"], [])


def test_duplicates_at_once_on_two_servers_are_one_run(serve, model):
    clients = [serve(), serve()] * 8
    with ThreadPoolExecutor(len(clients)) as pool:
        sent = pool.map(lambda one: one.post(START, json=ADA, headers={"Idempotency-Key": "k"}), clients)
        results = [response.json() for response in sent]
    assert results == [results[0]] * len(clients)
    assert (results[0]["status"], model.asked) == ("completed", ["Ada"])


def test_a_key_with_another_body_is_refused(serve):
    client, key = serve(), {"Idempotency-Key": "k"}
    first = client.post(START, json={"name": "Ada", "scores": []}, headers=key).json()
    assert client.post(START, json={"scores": [], "name": "Ada"}, headers=key).json() == first
    refused = client.post(START, json={"name": "Bo"}, headers=key)
    assert refused.status_code == 409
    assert "Idempotency-Key" in refused.json()["error"]


def test_a_failed_run_goes_on_only_when_it_is_resumed(serve, model):
    client, key = serve(), {"Idempotency-Key": "k"}
    model.error = surestep.ModelError("The provider is down.")
    failed = client.post(START, json=ADA, headers=key).json()
    assert (failed["status"], failed["stopped_at"]) == ("failed", "hello")
    model.error = None
    assert client.post(START, json=ADA, headers=key).json() == failed
    resume = f"/runs/{failed['run_id']}/resume"
    assert client.post(resume).json()["structured"] == {"said": "Hello Ada"}
    assert client.post(resume).status_code == 409


def test_a_full_queue(serve, model):
    client = serve(concurrency=1, queue=1)
    model.go.clear()
    accepted = [client.post(LATER, json=ADA, headers={"Idempotency-Key": key}) for key in "ab"]
    full = client.post(LATER, json=ADA)
    assert [one.status_code for one in (*accepted, full)] == [202, 202, 429]
    assert full.headers["retry-after"] == "1"
    assert client.post(LATER, json=ADA, headers={"Idempotency-Key": "b"}).json() == accepted[1].json()
    assert until(lambda: model.asked) == ["Ada"]
    model.go.set()
    assert client.get(accepted[1].headers["location"] + "?wait=true").json()["status"] == "completed"
    assert client.post(START, json=ADA).status_code == 200


def test_cancels_runs_in_flight_queued_and_waiting(serve, model):
    client = serve(concurrency=1)
    waiting = client.post("/workflows/approve/runs", json={}).headers["location"]
    model.go.clear()
    with ThreadPoolExecutor() as pool:
        caller = pool.submit(client.post, START, json=ADA, headers={"Idempotency-Key": "k"})
        until(lambda: model.asked)
        flying = client.post(LATER, json=ADA, headers={"Idempotency-Key": "k"}).headers["location"]
        queued = client.post(LATER, json={"name": "Bo"}).headers["location"]
        for run in (queued, flying, waiting, waiting):
            assert client.post(f"{run}/cancel").json()["status"] == "cancelled"
        assert caller.result().json()["status"] == "cancelled"
    assert model.asked == model.dropped == ["Ada"]
    assert client.post(f"{waiting}/answer", json={"answer": {"approved": True}}).status_code == 409


def test_an_ended_run_cannot_be_cancelled(serve):
    client = serve()
    assert client.post(client.post(START, json=ADA).headers["location"] + "/cancel").status_code == 409


def test_a_wrong_answer_leaves_the_run_waiting(serve):
    client = serve()
    run = client.post("/workflows/approve/runs", json={}).headers["location"]
    for body, path in [
        ('{"answer": {"approved": "perhaps"}}', "approved"),
        ('{"answer": {"approved": NaN}}', "approved"),
        ('{"approved": true}', "answer"),
        ('{"answer": {"approved": true}, "model": "other"}', "model"),
    ]:
        wrong = client.post(
            f"{run}/answer?wait=false", content=body, headers={"content-type": "application/json"}
        )
        assert (wrong.status_code, wrong.json()["problems"][0]["path"]) == (422, path)
        assert client.get(run).json()["status"] == "waiting"
    result = client.post(f"{run}/answer", json={"answer": {"approved": True}}).json()
    assert (result["status"], result["structured"], result["warnings"]) == (
        "completed",
        {"approved": True},
        [],
    )


def test_declining_degrades(serve):
    client = serve()
    result = client.post(
        client.post("/workflows/approve/runs", json={}).headers["location"] + "/decline"
    ).json()
    assert (result["status"], result["structured"]) == ("degraded", {"approved": False})


def test_several_waits_are_answered_by_id_even_at_once(serve, write):
    client = serve(write("two.yaml", TWO_QUESTIONS))
    started = client.post("/workflows/two/runs", json={})
    run = started.headers["location"]
    assert client.post(f"{run}/answer", json={"answer": "?"}).json()["problems"][0]["path"] == "wait_id"
    assert client.post(f"{run}/answer", json={"answer": "?", "wait_id": "none"}).status_code == 409
    answers = [{"wait_id": wait["id"], "answer": wait["text"]} for wait in started.json()["waiting"]]
    with ThreadPoolExecutor() as pool:
        sent = list(pool.map(lambda body: client.post(f"{run}/answer", json=body).status_code, answers))
    assert sent == [200, 200]
    assert client.get(run).json()["structured"] == {"left": "Left?", "right": "Right?"}


def test_a_deadline_fires_without_a_request(serve, write):
    events = []
    client = serve(write("quick.yaml", APPROVE.replace("600", "1")), on_event=events.append)
    run = client.post("/workflows/approve/runs", json={}).headers["location"]
    until(lambda: events[-1].type == "run_finished")
    assert client.get(f"{run}?wait=true").json()["structured"] == {"approved": False}
    assert client.post(f"{run}/answer", json={"answer": {"approved": True}}).status_code == 409


def test_tools_and_hooks_from_python(serve, write):
    path = write(
        "double.yaml",
        """
        version: 1
        tools:
          double: {input: {type: object}}
        steps:
          work: {call: double, args: {n: 21}}
        """,
    )
    hooks = {"double": {"work": lambda response: surestep.end({"seen": response.output})}}
    client = serve(surestep.load(path), tools={"double": lambda n: 2 * n}, on_response=hooks)
    assert client.post("/workflows/double/runs", json={}).json()["structured"] == {"seen": 42}


def test_other_runs_in_the_store_are_neither_shown_nor_taken_over(serve, flows, store, model):
    async def interrupted():
        task = asyncio.create_task(
            surestep.load(flows / "greet.yaml").arun(ADA, model=model, store=store, run_id="own")
        )
        while not model.asked:
            await asyncio.sleep(0.01)
        task.cancel()

    model.go.clear()
    asyncio.run(interrupted())
    model.go.set()
    approval = serve(flows / "approve.yaml").post("/workflows/approve/runs", json={}).headers["location"]
    client = serve(flows / "greet.yaml")
    assert client.post(START, json={"name": "Bo"}).status_code == 200
    for run in ("/runs/own", approval):
        for response in (client.get(run), client.get(f"{run}/events"), client.post(f"{run}/cancel")):
            assert (response.status_code, response.json()["error"]) == (404, "There is no such run.")
    assert model.asked == ["Ada", "Bo"]


def test_errors_do_not_name_the_servers_folders(serve, write, tmp_path):
    path = write(
        "divide.yaml",
        """
        version: 1
        input: {type: object, properties: {n: {type: number}}, required: [n]}
        steps:
          work: {set: "{{ 1 / input.n }}"}
        """,
    )
    client = serve(path)
    failed = client.post("/workflows/divide/runs", json={"n": 0})
    assert failed.json()["error"].startswith("divide.yaml:4:")
    assert str(tmp_path) not in client.get(failed.headers["location"] + "/events").text


def test_a_broken_store_is_a_503_without_its_path(serve, store, caplog):
    with surestep.Store(store) as opened:
        client = serve(store=opened)
    response = client.post(START, json=ADA)
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    assert "runs.db" not in response.text
    assert "runs.db" in caplog.text


def test_mistakes_in_the_set_up_are_found_at_once(flows, store, write):
    with pytest.raises(surestep.UsageError, match="both named `greet`"):
        create_app([flows, write("again.yaml", GREET)], store=store)
    with pytest.raises(surestep.UsageError, match="No workflow `hello`"):
        create_app(flows, store=store, on_response={"hello": print})
    with pytest.raises(surestep.UsageError, match="either `store` or `temporal`"):
        create_app(flows)
    with pytest.raises(surestep.UsageError, match="no limit `step`"):
        create_app(flows, store=store, limits={"step": 1})


class BrokenModel:
    async def complete(self, request, *more, **options):
        raise ValueError("password=hunter2")


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("steps: {say: {prompt: {text: Hi}}}", "failed"),
        ("steps: {say: {prompt: {text: Hi}, on_error: {value: Hello}}}", "degraded"),
        ("tools: {pay: {python: pay.py:pay, input: {type: object}}}\nsteps: {pay: {call: pay}}", "failed"),
    ],
)
def test_a_caller_learns_the_type_of_an_exception_and_not_its_text(serve, write, text, status):
    write("pay.py", "raise ValueError('password=' + 'hunter' + '2')\n\ndef pay(): ...")
    client = serve(write("broken.yaml", text), model=BrokenModel())
    started = client.post("/workflows/broken/runs", json={})
    run_id = started.json()["run_id"]
    assert started.json()["status"] == status
    paths = f"/runs/{run_id}/events", f"/console/run?id={run_id}"
    for response in (started, *map(client.get, paths)):
        assert "raised ValueError." in response.text and "hunter2" not in response.text
