import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

import surestep
from surestep import ModelError, ModelReply, Store, StoreError, ToolError
from surestep.hosts.sql.journal import StoredJournal
from surestep.hosts.sql.sqlite import APPLICATION_ID
from surestep.testing import ScriptedModel, tool_call

INNER = "input: COUNT\nsteps: {inner: {prompt: {text: 'inner {{ input.n }}'}, output: COUNT}}"
LONG = """
    tools: {double: {input: COUNT, output: {type: integer}, idempotent: true}}
    steps:
      draft:
        prompt: {text: "draft {{ steps.draft.visits }} on {{ run.today | length }}"}
        tools: [double]
        output: COUNT
        routes: [{goto: draft, max: 1}, {goto: fan}]
      fan:
        each: "[1, 2, 3]"
        prompt: {text: "item {{ item }}"}
        output: COUNT
        degrade: {skip: true}
        routes: [{goto: sub, with: {items: "{{ output }}"}}]
      sub:
        workflow: inner.yaml
        args: {n: "{{ state.items | sum(attribute='n') }}"}
"""


class Crash(BaseException):
    pass


class World:
    """Answers by what it is asked, so that it is the same after a restart."""

    def __init__(self):
        self.paid = []

    async def complete(self, request):
        turns = [message for message in request.messages if message.role != "system"]
        word, number = turns[0].text.split()[:2]
        last = request.messages[-1].text
        await asyncio.sleep(0)
        self.paid.append((word, number, last))
        if word == "draft" and len(turns) == 1:
            return tool_call("double", n=int(number))
        if (word == "draft" and "not accepted" not in last) or (word, number) == ("item", "2"):
            return ModelReply("junk")
        return ModelReply(f'{{"n": {number}}}', input_tokens=5)

    async def double(self, n):
        self.paid.append(("double", n))
        return n * 2

    @property
    def options(self):
        return {
            "model": self,
            "tools": {"double": self.double},
            "on_response": {"sub": lambda response: None},
        }


def test_a_crash_after_any_effect_changes_nothing_and_repeats_nothing(flow, new_store, monkeypatch):
    flow(INNER, "inner.yaml")
    workflow, unbroken, keys = flow(LONG), World(), []
    commit, crash_at = StoredJournal.commit, None

    async def commit_then_crash(journal):
        await commit(journal)
        keys.append(None)
        if len(keys) == crash_at:
            raise Crash

    monkeypatch.setattr(StoredJournal, "commit", commit_then_crash)
    expected = workflow.run(store=new_store(), run_id="run", **unbroken.options)
    boundaries = len(keys)
    assert (expected.structured, expected.path) == ({"n": 4}, ["draft", "draft", "fan", "sub"])
    assert boundaries > len(unbroken.paid) == 13
    for crash_at in range(1, boundaries + 1):  # noqa: B007
        keys.clear()
        world, store = World(), new_store()
        with pytest.raises(Crash):
            workflow.run(store=store, run_id="run", **world.options)
        assert workflow.resume("run", store=store, **world.options) == expected
        assert sorted(world.paid) == sorted(unbroken.paid)


CHARGING = "tools: {charge: {output: {type: integer}}}\nsteps: {pay: {call: charge}}"


@pytest.fixture
def interrupted(flow, store):
    """A run that was stopped in the middle of a tool that is not idempotent."""
    workflow = flow(CHARGING)

    async def interrupt():
        async def charge():
            run.cancel()
            await asyncio.Event().wait()

        run = asyncio.create_task(workflow.arun(store=store, run_id="run", tools={"charge": charge}))
        await asyncio.wait([run])

    asyncio.run(interrupt())
    return lambda **options: workflow.resume("run", store=store, tools={"charge": lambda: 1}, **options)


@pytest.mark.parametrize(
    ("reply", "status", "structured"),
    [
        ({"answer": True}, "completed", 1),
        ({"answer": {"result": 7}}, "completed", 7),
        ({"answer": {"result": "seven"}}, "waiting", None),
        ({"answer": False}, "failed", None),
        ({"decline": True}, "failed", None),
    ],
)
def test_an_interrupted_tool_waits_for_a_decision(interrupted, reply, status, structured):
    assert [waiting.kind for waiting in interrupted().waiting] == ["interrupted"]
    assert interrupted().status == "waiting"
    result = interrupted(**reply)
    assert (result.status, result.structured) == (status, structured)


@pytest.mark.parametrize(("kind", "status"), [("tool", "completed"), ("timeout", "waiting")])
def test_a_failed_tool_is_run_again_only_if_it_surely_failed(flow, store, kind, status):
    def charge():
        raise ToolError("No.", kind)

    workflow = flow(CHARGING)
    failed = workflow.run(store=store, tools={"charge": charge})
    assert failed.status == "failed"
    assert workflow.resume(failed, tools={"charge": lambda: 1}).status == status


ASKING = "steps:\n  check: {ask: Sure?, routes: [goto: say]}\n  say: {prompt: say.md}"


def test_a_run_keeps_its_own_files(flow, write, store):
    prompt = write("say.md", "As it was.")
    model = ScriptedModel(["ok"])
    waiting = flow(ASKING).run(store=store, model=model)
    prompt.unlink()
    result = flow("steps: {other: {set: 1}}").resume(waiting.run_id, store=store, answer="yes", model=model)
    assert (result.path, model.requests[0].messages[0].text) == (["check", "say"], "As it was.")


def test_a_repeated_id_starts_no_second_run(flow, store):
    workflow = flow("steps: {say: {prompt: {text: Hi}, retry: {attempts: 0}}}")
    options = {
        "store": store,
        "run_id": "job-1",
        "model": ScriptedModel([ModelError("down"), "once"]),
    }
    assert workflow.run({"a": 1}, **options).status == "failed"
    assert (
        workflow.run({"a": 1}, **options).raw_answer == workflow.run({"a": 1}, **options).raw_answer == "once"
    )
    with pytest.raises(surestep.RunConflictError, match="another input"):
        workflow.run({"a": True}, **options)
    with pytest.raises(surestep.RunConflictError, match="workflow `flow`"):
        flow("steps: {say: {set: 1}}", "other.yaml").run({"a": 1}, **options)


def test_of_two_who_resume_one_is_told(flow, store):
    workflow = flow(CHARGING)
    inside, leave = threading.Event(), threading.Event()

    def charge():
        inside.set()
        return int(leave.wait(30))

    first = threading.Thread(target=lambda: workflow.run(store=store, run_id="run", tools={"charge": charge}))
    first.start()
    inside.wait(30)
    with pytest.raises(surestep.RunBusyError):
        workflow.resume("run", store=store)
    leave.set()
    first.join()
    assert workflow.resume("run", store=store).structured == 1


def test_an_unknown_id_suggests_the_nearest(flow, store):
    workflow = flow("steps: {only: {set: 1}}")
    with Store(store) as store:
        workflow.run(store=store, run_id="invoice-1042")
        for wrong in ("invoice-1024", "inv"):
            with pytest.raises(surestep.UnknownRunError, match="Did you mean `invoice-1042`"):
                workflow.resume(wrong, store=store)


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("name,age\n" * 50), "not a Surestep store"),
        (lambda path: path.write_text("x"), "not a Surestep store"),
        (lambda path: sqlite_file(path, "CREATE TABLE runs (id)"), "not a Surestep store"),
        (
            lambda path: sqlite_file(
                path, f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 99"
            ),
            "format version 99",
        ),
        (
            lambda path: (Store(path).close(), path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 20480)),
            "damaged",
        ),
    ],
)
def test_a_bad_store_is_refused_and_left_as_it_is(flow, tmp_path, make, message):
    path = tmp_path / "runs.db"
    make(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        flow("steps: {only: {set: 1}}").run(store=path)
    assert path.read_bytes() == before


def test_a_store_that_cannot_be_written_says_why(flow, tmp_path):
    workflow = flow("steps: {only: {set: 1}}")
    with pytest.raises(StoreError, match="cannot be opened"):
        workflow.run(store=tmp_path)
    with Store(tmp_path / "runs.db") as store:
        store.database.query("PRAGMA max_page_count = 1")
        with pytest.raises(StoreError, match="full disk"):
            workflow.run({"text": "x" * 100_000}, store=store)
        store.database.query("PRAGMA query_only = ON")
        with pytest.raises(StoreError, match="read-only"):
            workflow.run(store=store)
        assert asyncio.run(store.page()).runs == []


def test_a_resumed_run_needs_only_what_lies_ahead(flow, store):
    workflow = flow("""
        tools: {pay: {confirm: true}, post: {}}
        steps:
          draft: {prompt: {text: Draft.}, routes: [goto: pay]}
          pay: {call: pay, routes: [goto: post]}
          post: {parallel: {letter: {call: post}}}
    """)
    paid = []
    tools = {"pay": lambda: paid.append(1), "post": lambda: "sent"}
    run_id = workflow.run(model=ScriptedModel(["Dear all"]), tools=tools, store=store).run_id
    failed = workflow.resume(run_id, answer=True, tools={"pay": tools["pay"]}, store=store)
    assert ("`post`" in failed.error, paid) == (True, [])
    assert workflow.resume(run_id, tools=tools, store=store).structured == {"letter": "sent"}


@pytest.mark.parametrize("kept_in", ["a store", "memory"])
def test_a_call_that_fails_again_gives_its_new_reason(flow, store, kept_in):
    workflow = flow("""
        tools: {send: {}}
        steps: {mail: {call: send, on_error: {fail: "Not sent. {{ error.message }}"}}}
    """)
    reasons = iter(["no such user", "mailbox full"])

    def send():
        raise ToolError(next(reasons))

    failed = workflow.run(tools={"send": send}, store=store if kept_in == "a store" else None)
    assert failed.error.endswith("no such user")
    assert workflow.resume(failed).error.endswith("mailbox full")


def test_usage_counts_the_calls_that_failed_before_a_resume(flow, store):
    flow("steps: {b: {parallel: {c: {each: '[1]', prompt: {text: Go}}}}}", "in.yaml")
    workflow = flow("steps: {a: {workflow: in.yaml, routes: [goto: z]}, z: {prompt: {text: End}}}")
    model = ScriptedModel([ModelError("Bad key.", "auth")] * 2 + ["Done."] * 2)
    result = workflow.run(model=model, store=store)
    for calls in (2, 4):
        result = workflow.resume(result.run_id, model=model, store=store)
        assert result.usage.model_calls == len(model.requests) == calls
    by_step = {name: step.model_calls for name, step in result.steps.items()}
    assert by_step == {"a": 3, "a.b": 3, "a.b.c": 3, "z": 1}


def test_an_item_that_a_resume_first_starts_is_told_with_that_time(flow, store):
    workflow = flow("steps: {a: {each: range(3), concurrency: 1, prompt: {text: Go}}}")
    model, events = ScriptedModel(["x", ModelError("Bad key.", "auth"), "y", "z"]), []
    failed = workflow.run(model=model, store=store)
    workflow.resume(failed.run_id, model=model, store=store, on_event=events.append)
    [started] = [event for event in events if event.type == "item_started"]
    assert (started.index, started.at >= events[0].at) == (2, True)


def test_a_result_whose_commit_failed_is_saved_with_the_end_of_the_run(flow, tmp_path, monkeypatch):
    monkeypatch.setattr("surestep.hosts.sql.sqlite.BUSY_SECONDS", 0.05)
    workflow = flow("""
        tools: {hold: {idempotent: true}, pay: {}}
        steps: {both: {parallel: {hold: {call: hold}, pay: {call: pay}}}}
    """)
    path, paid, is_holding = tmp_path / "runs.db", [], asyncio.Event()
    with Store(path) as store, closing(sqlite3.connect(path, check_same_thread=False)) as other_program:

        async def hold():
            is_holding.set()
            try:
                await asyncio.Event().wait()
            finally:
                other_program.rollback()

        async def pay():
            await is_holding.wait()
            other_program.execute("BEGIN IMMEDIATE")
            paid.append(1)
            return "receipt"

        with pytest.raises(StoreError, match="locked"):
            workflow.run(tools={"hold": hold, "pay": pay}, store=store, run_id="r")
        result = workflow.resume("r", tools={"hold": lambda: "free", "pay": pay}, store=store)
    assert (result.structured, paid) == ({"hold": "free", "pay": "receipt"}, [1])
