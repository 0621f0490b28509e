"""Nearness by an embedding model, and what it costs."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.http_server import Reply, serving
from support.play import no_pauses, play
from support.provider import Provider
from support.shots import BILLING, ROWS, classifier, embedded_by, embeddings, picked
from surestep.adapters.shots import vectors
from surestep.testing import ScriptedModel

ASKED = {"text": "You took my money"}


@pytest.fixture(autouse=True)
def rows(write, tmp_path, monkeypatch):
    monkeypatch.setenv("SURESTEP_CACHE", str(tmp_path / "cache"))
    return write("rows.csv", ROWS)


@pytest.fixture
def server():
    with serving() as server:
        server.replies = [embeddings] * 200
        yield server


def embedding(server, model="openai/test", params="{}", **parts):
    embed = f"{{model: {model}, api_base: '{server.url}', params: {params}}}"
    return classifier(f"count: 1, by: input.text, embed: {embed}", **parts)


@pytest.mark.parametrize(
    ("model", "route"),
    [("openai/test", "/embeddings"), ("ollama/test", "/api/embed"), ("mistral/test", "/embeddings")],
)
def test_a_row_that_shares_no_word_is_found(flow, server, model, route):
    played = play(flow(embedding(server, model)), [BILLING], ASKED)
    assert picked(played) == [[2]], played.result.error
    assert played.of("shots_picked")[0].model == model
    assert all(request.target.endswith(route) for request in server.requests)


def test_requests_are_counted_and_priced_once(flow, server):
    workflow = flow(embedding(server, params="{input_cost_per_token: 0.5}"))
    usage = play(workflow, [], ASKED, limits={"model_calls": 2}).result.usage
    assert (usage.model_calls, usage.input_tokens, usage.cost) == (2, 5, 2.5)
    assert play(workflow, [BILLING], ASKED).result.usage.model_calls == 1


def test_a_limit_stops_the_embedding_of_a_large_file(flow, write, server, tmp_path):
    write("rows.csv", "text,team\n" + "".join(f"row {number},other\n" for number in range(300)))
    store = tmp_path / "runs.db"
    played = play(flow(embedding(server)), [BILLING], ASKED, limits={"model_calls": 2}, store=store)
    assert "limit `model_calls`" in played.result.error and len(server.requests) == 2
    result = played.resume(limits={"model_calls": 6}, store=store, model=played.model)
    assert (result.structured, result.usage.model_calls, len(embedded_by(server))) == (BILLING, 6, 301)


def test_items_side_by_side_embed_only_what_a_limit_has_room_for(flow, write, server):
    write("items.csv", ROWS.replace("text,team", "item,output", 1))
    play(flow(embedding(server)), [BILLING], ASKED)
    server.requests.clear()
    embed = f"{{model: openai/test, api_base: '{server.url}'}}"
    workflow = flow(
        "steps: {all: {each: range(6) | map('string') | list, prompt: {text: '{{ item }}'},"
        f" shots: {{from: items.csv, by: item, embed: {embed}}}}}}}"
    )
    assert play(workflow, [], limits={"tokens": 1}).result.error_kind == "limit"
    assert len(server.requests) == 1


def test_an_added_row_costs_one_embedding(flow, write, server):
    workflow = flow(embedding(server))
    play(workflow, [BILLING], ASKED)
    server.requests.clear()
    write("rows.csv", ROWS + "Hello again,other\n")
    assert picked(play(workflow, [BILLING], ASKED)) == [[2]]
    assert embedded_by(server) == ["Hello again"]


def test_runs_at_once_embed_the_file_once(flow, server):
    workflow, model = flow(embedding(server)), ScriptedModel([BILLING], repeat=True)

    async def run_all():
        inputs = [{"text": f"money {number}"} for number in range(50)]
        return [result async for result in workflow.batch(inputs, model=model, concurrency=50)]

    calls = sum(result.usage.model_calls for result in asyncio.run(run_all()))
    assert (len(embedded_by(server)), calls) == (4 + 50, len(server.requests) + 50)


def test_processes_at_once_embed_the_file_once(write, cli, server):
    write("flow.yaml", embedding(server))
    with ThreadPoolExecutor() as pool:
        ran = list(
            pool.map(lambda n: cli("render", "flow.yaml", "classify", "--set", f"text=money {n}"), "ab")
        )
    assert all("I was charged twice." in one.stdout for one in ran), ran
    assert len(embedded_by(server)) == 4 + 2


def test_tenants_share_no_key_and_no_result(flow, server, tmp_path):
    workflow = flow(embedding(server, params="{api_key: '{{ env.KEY }}'}"))
    for key in ("secret-of-one", "secret-of-two"):
        server.requests.clear()
        play(workflow, [BILLING], ASKED, env={"KEY": key})
        assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {key}"}
        assert len(embedded_by(server)) == 5
    kept = b"".join(path.read_bytes() for path in (tmp_path / "cache").rglob("*.db"))
    assert kept and b"secret-of" not in kept and b"money" not in kept


def test_an_id_alone_uses_the_server_of_the_steps_model(flow, server):
    more = f"model: openai/chat\n    api_base: {server.url}/v1\n    params: {{api_key: k, temperature: 0}}"
    played = play(
        flow(classifier("count: 1, by: input.text, embed: openai/test", more=more)), [BILLING], ASKED
    )
    request = server.requests[-1]
    assert (picked(played), request.target, request.headers["Authorization"]) == (
        [[2]],
        "/v1/embeddings",
        "Bearer k",
    )
    assert json.loads(request.body) == {"model": "test", "input": [ASKED["text"]]}


def test_an_outage_is_retried(flow, server, monkeypatch):
    no_pauses(monkeypatch)
    server.replies.insert(0, Reply({"error": "busy"}, 503))
    played = play(flow(embedding(server)), [BILLING], ASKED)
    assert (picked(played), len(played.of("call_retried")), played.result.usage.model_calls) == ([[2]], 1, 4)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply({"error": "no such key as hunter2-hunter2"}, 400), "no such key"),
        (Reply({"choices": []}), "not a list of embeddings"),
        (Reply({"data": [{"embedding": [1]}]}), "for each of 4 texts"),
        (Reply({"data": [{"embedding": [None]}] * 4}), "for each of 4 texts"),
    ],
)
def test_a_bad_answer_fails_the_step_and_is_not_cached(flow, server, reply, words):
    server.replies.insert(0, reply)
    workflow = flow(embedding(server, params="{api_key: '{{ env.KEY }}'}", more="retry: {attempts: 0}"))
    env = {"KEY": "hunter2-hunter2"}
    error = play(workflow, [], ASKED, env=env).result.error
    assert words in error and "hunter2" not in error
    assert picked(play(workflow, [BILLING], ASKED, env=env)) == [[2]]


def test_a_recording_passes_with_no_server_after_the_file_has_changed(write, cli, server):
    write("flow.yaml", embedding(server))
    with Provider([BILLING]) as provider:
        flags = "--model", "openai/chat", "--api-base", provider.url, "--record", "flow.test.yaml"
        recorded = cli("run", "flow.yaml", "--set", "text=money", *flags)
    assert "does not pass" not in recorded.stderr and "Recorded" in recorded.stderr, recorded.stderr
    server.requests.clear()
    write("rows.csv", "text,team\nmoney,other")
    tested = cli("test", "flow.test.yaml")
    assert (tested.returncode, server.requests) == (0, []), tested.stdout


def test_a_shortlist_finds_the_nearest_and_then_every_other_row(monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 0)
    rows = vectors.normalised(np.random.default_rng(0).standard_normal((3000, 100), np.float32))
    ranked = [index for index, _ in vectors.VectorIndex(rows, [*range(3000), 7]).nearest(rows[7]).ranking]
    assert ranked[:2] == [7, 3000] and sorted(ranked) == list(range(3001))
    assert ranked[2:6] == np.argsort(-(rows @ rows[7]))[1:5].tolist()


def test_a_folder_without_a_model_is_named(flow, tmp_path):
    played = play(flow(classifier(f"by: input.text, embed: 'local/{tmp_path}'")), [], ASKED)
    assert "has no onnx/model.onnx" in played.result.error


@pytest.mark.real_model
def test_a_local_model_finds_the_same_meaning_and_is_no_call(flow):
    shots = "count: 1, by: input.text, embed: local/sentence-transformers/all-MiniLM-L6-v2"
    workflow = flow(classifier(shots))
    played = play(workflow, [BILLING], {"text": "Double payment on my card " * 200})
    assert (picked(played), played.result.usage.model_calls) == ([[2]], 1)
    (event,) = play(workflow, [BILLING], {"text": "Hello there"}).of("shots_picked")
    assert (event.shots[0].row, event.shots[0].similarity) == (4, 1)
