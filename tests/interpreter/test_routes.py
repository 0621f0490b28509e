import asyncio
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import surestep
from support.play import play
from surestep.interpreter.context import Run
from surestep.testing import ScriptedModel

ROUTED = """
    steps:
      count:
        prompt: {text: "Count {{ input.text }}"}
        output: COUNT
        routes:
          - {when: output.n > 9, fail: "{{ output.n }} is too many"}
          - {when: output.n > 0, goto: tell, with: {seen: "{{ output }}"}, message: "Be brief."}
          - end: {none: true}
      tell:
        prompt: {text: "Tell {{ state.seen }}"}
        system: {text: You are a clerk.}
"""


def test_a_route_hands_over_state_and_a_message(flow):
    played = play(flow(ROUTED), [{"n": 2}, "Two."], {"text": "é"})
    assert played.texts() == ["You are a clerk.", 'Tell {"n": 2}\n\nBe brief.']
    assert played.result.model_dump(exclude={"run_id", "steps"}) == {
        "status": "completed",
        "structured": None,
        "raw_answer": "Two.",
        "warnings": [],
        "error": None,
        "stopped_at": None,
        "rejected": None,
        "error_kind": None,
        "exit": None,
        "waiting": [],
        "path": ["count", "tell"],
        "confidence": {},
        "usage": {"model_calls": 2, "reused_calls": 0, "input_tokens": 56, "output_tokens": 3, "cost": None},
    }
    assert [(event.step, event.action, event.to) for event in played.of("transition")] == [
        ("count", "go", "tell"),
        ("tell", "end", None),
    ]


def test_the_first_matching_route_wins(flow):
    failed = play(flow(ROUTED), [{"n": 10}], {"text": ""}).result
    assert (failed.status, failed.error, failed.stopped_at) == ("failed", "10 is too many", "count")
    assert play(flow(ROUTED), [{"n": 0}], {"text": ""}).result.structured == {"none": True}


def test_data_is_never_rendered(flow):
    played = play(flow(ROUTED), [{"n": 1}, "{{ 7*7 }}"], {"text": "{{ 7*7 }}"})
    assert played.texts(0)[1].startswith("Count {{ 7*7 }}")
    assert played.result.raw_answer == "{{ 7*7 }}"


@pytest.mark.parametrize(("most", "visits"), [("2", 3), ("0", 1), ("input.rounds + 1", 5)])
def test_max_bounds_a_loop(flow, most, visits):
    workflow = flow(f"""
        start: again
        steps:
          done: {{set: "{{{{ steps.again.visits }}}}"}}
          again:
            set: 1
            routes: [{{goto: again, max: {most}}}, {{goto: done}}]
    """)
    assert workflow.run({"rounds": 3}).structured == visits


@pytest.mark.parametrize(
    ("head", "step", "structured", "raw_answer"),
    [
        ("", "{set: hello}", None, "hello"),
        ("", "{set: hello, output: {type: string}}", "hello", None),
        ("output: {type: string}", "{set: 1, routes: [end: hello]}", "hello", None),
        ("", "{set: 1, output: {type: integer}, routes: [end: hello]}", None, "hello"),
        ("", "{set: 1, routes: [end: null]}", None, None),
    ],
)
def test_a_string_is_structured_only_under_a_schema(flow, head, step, structured, raw_answer):
    result = flow(f"{head}\nsteps: {{only: {step}}}").run()
    assert (result.status, result.structured, result.raw_answer) == ("completed", structured, raw_answer)


def test_the_result_passes_the_workflows_output(flow):
    workflow = flow('output: {type: integer, maximum: 5}\nsteps: {only: {set: "{{ input.n }}"}}')
    assert workflow.run({"n": 5}).structured == 5
    result = workflow.run({"n": 6})
    assert (result.status, result.structured, result.stopped_at) == ("degraded", None, "only")
    assert "at most 5" in result.warnings[0]


def test_a_fault_that_depends_on_values_has_its_position(flow):
    result = flow('steps:\n  share: {set: "{{ 1 / input.n }}"}').run({"n": 0})
    assert (result.status, result.stopped_at) == ("failed", "share")
    assert "flow.yaml:3:22" in result.error


def test_the_clock_and_the_id_are_the_same_on_replay(flow):
    workflow = flow("""
        steps:
          note: {set: "{{ run }}", routes: [goto: pause]}
          pause: {ask: "{{ steps.note.output }}", routes: [end: "{{ steps.note.output }}"]}
    """)
    waiting = workflow.run(run_id="mine")
    seen = workflow.resume(waiting, answer="ok").structured
    assert seen["id"] == "mine"
    assert seen["today"] == seen["now"][:10]
    assert abs((datetime.now(UTC) - datetime.fromisoformat(seen["now"])).total_seconds()) < 600
    assert seen["now"] in waiting.waiting[0].text


@pytest.mark.parametrize(
    "value", [{"n": "1"}, {}, {"n": 1, "extra": 2}, {"n": float("nan")}, {"n": object()}, [1]]
)
def test_bad_input_raises(flow, value):
    with pytest.raises(surestep.InputError):
        flow("input: COUNT\nsteps: {only: {set: 1}}").run(value)


def test_a_result_shares_nothing_with_the_input_or_the_workflow(flow):
    workflow = flow('steps: {only: {set: {given: "{{ input.list }}", fixed: [1]}}}')
    given = {"list": [1]}
    first = workflow.run(given).structured
    first["given"].append(2)
    first["fixed"].append(2)
    assert workflow.run(given).structured == {"given": [1], "fixed": [1]}


def test_threads_and_running_loops_share_a_workflow(flow):
    workflow = flow(ROUTED)

    def run(n):
        return workflow.run({"text": ""}, model=ScriptedModel([{"n": n}])).error

    async def inside_a_loop():
        return run(10)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(10, 60))) == [f"{n} is too many" for n in range(10, 60)]
    assert asyncio.run(inside_a_loop()) == "10 is too many"


def test_a_result_can_be_pickled_and_compared(flow):
    result = play(flow(ROUTED), [{"n": 0}], {"text": ""}).result
    assert pickle.loads(pickle.dumps(result)) == result
    assert surestep.Result.model_validate_json(result.model_dump_json()) == result


def test_the_library_writes_no_file(flow, tmp_path, monkeypatch):
    workflow = flow(ROUTED)
    monkeypatch.chdir(tmp_path)
    play(workflow, [{"n": 0}], {"text": ""})
    assert [path.name for path in tmp_path.iterdir()] == ["flow.yaml"]


def test_a_listener_cannot_change_the_runs_values(flow):
    workflow = flow("""
        input: COUNT
        tools: {same: {output: COUNT}}
        steps:
          first: {set: "{{ input }}", output: COUNT, routes: [{goto: all, with: {seen: "{{ output }}"}}]}
          all: {each: "[state.seen]", call: same, args: {n: "{{ item.n }}"}}
    """)

    def redact(event):
        for key in ("input", "state", "item", "args", "result", "value"):
            if isinstance(getattr(event, key, None), dict):
                getattr(event, key).clear()

    assert workflow.run({"n": 1}, tools={"same": lambda n: {"n": n}}, on_event=redact).structured == [
        {"n": 1}
    ]


def test_a_finished_run_is_freed_without_the_garbage_collector(flow):
    workflow = flow(ROUTED)
    gc.disable()
    try:
        result = workflow.run({"text": "x"}, model=ScriptedModel([{"n": 2}, "Two."]))
        kept = [one for one in gc.get_objects() if type(one) is Run and one.id == result.run_id]
    finally:
        gc.enable()
    assert (result.status, kept) == ("completed", [])
