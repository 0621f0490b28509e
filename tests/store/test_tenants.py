"""Tenants that share a store share nothing that is in it."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from pathlib import Path

import pytest

import surestep
from support.http_server import serving
from support.provider import Provider
from support.shots import BILLING, ROWS, classifier, embeddings
from surestep.adapters.environment import own_env
from surestep.hosts.options import Options
from surestep.hosts.temporal.host import check_sendable
from surestep.testing import ScriptedModel

SAY = "input: {type: string}\nsteps: {say: {prompt: {text: 'Hello {{ input }}'}, model: openai/test}}"
ASK_THEN_SAY = """
steps:
  ask: {ask: Go on, routes: [{goto: say}]}
  say: {prompt: {text: Hello}, model: openai/test}
"""


@dataclass
class Account:
    id: int
    calls: int = 0
    seen: list = field(default_factory=list)


@pytest.fixture
def provider():
    with Provider(["Hi"], repeat=True) as provider:
        yield provider


@pytest.fixture
def env(provider):
    return lambda name: {"OPENAI_API_KEY": f"secret-of-{name}", "OPENAI_API_BASE": provider.url}


def test_an_id_is_repeated_only_by_its_own_tenant(flow, env, store, provider):
    workflow = flow(SAY)
    for _ in range(2):
        assert workflow.run("x", env=env("acme"), run_id="one", store=store).raw_answer == "Hi"
    for other in (env("globex"), None):
        with pytest.raises(surestep.RunConflictError, match="another tenant"):
            workflow.run("x", env=other, run_id="one", store=store)
    with pytest.raises(surestep.RunConflictError, match="another tenant"):
        workflow.resume("one", env=env("globex"), store=store)
    assert len(provider.requests) == 1


def test_no_secret_is_stored(flow, env, tmp_path):
    with Provider(["It is secret-of-acme"]) as provider:
        given = env("acme") | {"OPENAI_API_BASE": provider.url}
        flow(SAY).run("x", env=given, context="secret-of-the-context", store=tmp_path / "runs.db")
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("runs.db*") if path.is_file())
    assert b"It is [env.OPENAI_API_KEY]" in stored
    assert b"secret-of" not in stored


def test_a_context_tells_tenants_apart_however_it_has_been_used(flow, store):
    workflow = flow("steps: {a: {set: 1}}")
    workflow.run(context=Account(1), run_id="one", store=store)
    assert workflow.run(context=Account(1, 5, ["x"]), run_id="one", store=store).structured == 1
    with pytest.raises(surestep.RunConflictError, match="another tenant"):
        workflow.run(context=Account(2), run_id="one", store=store)


@dataclass(frozen=True)
class ObjectId:
    _text: str

    def __str__(self):
        return self._text


@pytest.mark.parametrize("named", [Path, Enum("Shop", {"ACME": "acme", "GLOBEX": "globex"}), ObjectId])
def test_an_id_with_only_private_parts_tells_tenants_apart(flow, store, named):
    workflow = flow("steps: {a: {set: 1}}")
    for _ in range(2):
        context = {"shop": named("acme"), "now": datetime.now(), "note": [].append}
        assert workflow.run(context=context, run_id="one", store=store).structured == 1
    with pytest.raises(surestep.RunConflictError, match="another tenant"):
        workflow.run(context=context | {"shop": named("globex")}, run_id="one", store=store)


def test_resuming_by_id_needs_an_environment_again_which_may_have_a_new_key(flow, env, store, provider):
    workflow = flow(ASK_THEN_SAY)
    workflow.run(env=env("acme"), run_id="one", store=store)
    for go_on in (
        lambda: workflow.resume("one", answer="y", store=store),
        lambda: workflow.rerun("one", store=store),
    ):
        with pytest.raises(surestep.UsageError, match="Pass `env=` again"):
            go_on()
    assert workflow.resume("one", answer="y", env=env("acme-2"), store=store).status == "completed"
    assert "secret-of-acme-2" in str(provider.requests[0].headers)


def test_a_named_tenant_keeps_its_runs_when_its_key_changes(flow, env, store):
    workflow = flow(ASK_THEN_SAY)
    waiting = workflow.run(env=env("acme"), tenant="acme", run_id="one", store=store)
    for run, tenant in (("one", "globex"), ("one", None), (waiting, "globex")):
        for go_on in (workflow.resume, workflow.rerun):
            with pytest.raises(surestep.RunConflictError, match="another tenant"):
                go_on(run, env=env("globex"), tenant=tenant, store=store)
    workflow.resume("one", answer="y", env=env("acme"), tenant="acme", store=store)
    assert workflow.rerun("one", env=env("acme-2"), tenant="acme", store=store).usage.reused_calls == 1


@pytest.mark.parametrize("stored", [False, True])
def test_a_rerun_takes_nothing_from_another_tenant(flow, env, store, stored):
    workflow = flow(ASK_THEN_SAY)
    first = workflow.resume(workflow.run(env=env("acme"), store=store if stored else None), answer="y")
    assert workflow.rerun(first).usage.reused_calls == 1
    assert workflow.rerun(first, env=env("globex")).status == "waiting"


def test_batches_and_evaluations_reuse_only_their_own_tenant(flow, env, store, provider):
    workflow = flow(SAY)

    async def batch(**options):
        return [row async for row in workflow.batch(["x"], store=store, **options)]

    def evaluate(**options):
        workflow.evaluate([{"input": "x"}], store=store, **options)

    for work in (lambda **options: asyncio.run(batch(**options)), evaluate):
        paid = []
        for name, context in [("acme", None), ("acme", None), ("globex", None), ("acme", 1), ("acme", 1)]:
            provider.requests.clear()
            work(env=env(name), context=context)
            paid.append([f"secret-of-{name}" in str(request.headers) for request in provider.requests])
        assert paid == [[True], [], [True], [True], [True]]


def test_tenants_that_share_a_key_share_no_embedding(flow, write, tmp_path, monkeypatch):
    monkeypatch.setenv("SURESTEP_CACHE", str(tmp_path / "cache"))
    write("rows.csv", ROWS)
    workflow = flow(classifier("count: 1, by: input.text, embed: openai/test"))
    with serving() as server:
        server.replies = [embeddings] * 4
        options = {
            "env": {"OPENAI_API_KEY": "shared-key", "OPENAI_API_BASE": server.url},
            "model": ScriptedModel([BILLING], repeat=True),
        }
        results = [workflow.run({"text": "Money"}, tenant=name, **options) for name in ("a", "a", "b")]
    assert [result.usage.model_calls for result in results] == [3, 1, 3]


def test_ids_in_models_are_saved_and_objects_are_asked_for_again(flow, env, store, provider):
    workflow = flow(ASK_THEN_SAY)
    workflow.run(models={"openai/test": "openai/other"}, env=env("acme"), run_id="id", store=store)
    workflow.resume("id", answer="y", env=env("acme"), store=store)
    assert provider.requests[0].model == "other"
    workflow.run(models={"openai/test": ScriptedModel([])}, run_id="object", store=store)
    with pytest.raises(surestep.UsageError, match="`openai/test` in `models=`"):
        workflow.resume("object", answer="y", store=store)


def test_an_unknown_id_gives_no_hint_of_another_tenants(flow, store):
    workflow = flow("steps: {a: {set: 1}}")
    workflow.run(tenant="acme", run_id="order-17", store=store)
    for go_on in (workflow.resume, workflow.rerun):
        with pytest.raises(surestep.UnknownRunError, match=r"^There is no run `order-1`\.$"):
            go_on("order-1", tenant="globex", store=store)


@pytest.mark.parametrize("option", [{"env": own_env({})}, {"context": 1}, {"tenant": "acme"}])
def test_temporal_refuses_what_its_workers_could_not_keep_apart(option):
    with pytest.raises(surestep.UsageError, match=f"Temporal cannot use `{next(iter(option))}`"):
        check_sendable(Options(**option))


def test_two_customers_texts_never_share_an_id(store):
    surestep.loads("steps: {a: {set: 1}}").run(run_id="one", store=store)
    with pytest.raises(surestep.RunConflictError):
        surestep.loads("steps: {a: {set: 2}}").run(run_id="one", store=store)
