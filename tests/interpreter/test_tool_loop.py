import asyncio

import pytest

from support.play import NATIVE_TOOLS, no_pauses, play
from support.provider import Provider, Reply
from surestep import Capabilities, ModelReply, ToolCall, ToolError
from surestep.model import Profile
from surestep.testing import tool_call


def doubling(flow, keys="", tool="", rest=""):
    return flow(
        f"tools: {{double: {{input: COUNT, output: {{type: integer}}, {tool}}}}}\n"
        f"steps:\n  solve: {{prompt: {{text: Solve.}}, tools: [double], output: COUNT, {keys}}}\n{rest}"
    )


@pytest.fixture
def double():
    def double(n):
        double.seen.append(n)
        if n < 0:
            raise ValueError("negative")
        return n * 2

    double.seen = []
    return double


def calls(*pairs, **fields):
    return ModelReply(tool_calls=tuple(ToolCall(f"id{i}", *pair) for i, pair in enumerate(pairs)), **fields)


def final(value, **more):
    return tool_call("final_response", structured=value, **more)


def test_every_call_is_answered_in_order(flow, double):
    turn = calls(
        ("double", '{"n": "2"}'),
        ("double", '{"n": '),
        ("duoble", "{}"),
        ("double", ""),
        ("double", '{"n": -1}'),
        native={"thinking": "kept"},
    )
    played = play(doubling(flow), [turn, final({"n": 4})], can=NATIVE_TOOLS, tools={"double": double})
    _, _, assistant, *answers = played.model.requests[-1].messages
    assert assistant.native == {"thinking": "kept"}
    assert [call.arguments for call in assistant.tool_calls] == ['{"n": "2"}', "{}", "{}", "{}", '{"n": -1}']
    assert [answer.answers.id for answer in answers] == ["id0", "id1", "id2", "id3", "id4"]
    for answer, part in zip(
        answers, ["4", "not valid", "Did you mean `double`", "n: is required", "failed"], strict=True
    ):
        assert part in answer.text
    assert (played.result.structured, sorted(double.seen)) == ({"n": 4}, [-1, 2])


@pytest.mark.parametrize(("tool", "runs"), [("", [1, 2]), ("idempotent: true", [1, 1, 2])])
def test_a_call_that_may_have_had_its_effect_is_not_made_again(flow, tool, runs):
    seen = []

    def double(n):
        seen.append(n)
        raise TimeoutError

    replies = [*(tool_call("double", n=n) for n in (1, 1, 2)), final({"n": 0})]
    play(doubling(flow, "retry: {attempts: 0}", tool), replies, can=NATIVE_TOOLS, tools={"double": double})
    assert seen == runs


def test_the_calls_of_a_turn_run_together(flow):
    barrier = asyncio.Barrier(2)

    async def double(n):
        await asyncio.wait_for(barrier.wait(), 30)
        return n * 2

    replies = [calls(("double", '{"n": 1}'), ("double", '{"n": 2}')), {"n": 0}]
    workflow = doubling(flow, "routes: [end: \"{{ calls.double | map(attribute='result') }}\"]")
    assert play(workflow, replies, can=NATIVE_TOOLS, tools={"double": double}).result.structured == [2, 4]


@pytest.mark.parametrize("label", ["tool", "name"])
def test_a_model_without_native_tools_chooses_one_in_its_text(flow, double, label):
    rules = "rules: [{check: calls.double | length > 0, message: Use the tool.}], repair: {attempts: 2}"
    choice = f'I will use it:\n```json\n{{"{label}": "double", "arguments": {{"n": 21}}}}\n```'
    played = play(
        doubling(flow, rules), ["Let me see.", {"n": 42}, choice, {"n": 42}], tools={"double": double}
    )
    assert (played.result.structured, double.seen) == ({"n": 42}, [21])
    assert [message.role for message in played.model.requests[-1].messages[1:]] == [
        "user",
        "assistant",
        "user",
    ]
    assert played.texts()[0].endswith("You will then be given its result.")
    assert played.texts()[-1].startswith('The tool "double" returned: 42\n\nWhen you need no more tools:')
    assert not played.model.requests[-1].tools


def test_the_choice_is_constrained_where_the_model_allows(flow, double):
    options = {"can": Capabilities(dialect="full"), "tools": {"double": double}}
    played = play(doubling(flow), [{"tool": "double", "arguments": {"n": 1}}, {"n": 2}], **options)
    first, second = (request.schema["anyOf"] for request in played.model.requests)
    assert [choice["properties"]["tool"]["const"] for choice in first] == ["double", "final_response"]
    assert [list(choice["properties"]) for choice in second] == [["tool", "arguments"], ["n"]]
    assert played.result.structured == {"n": 2}
    at_once = {"tool": "final_response", "arguments": {"structured": {"n": 3}}}
    assert play(doubling(flow), [at_once], **options).result.structured == {"n": 3}


@pytest.mark.parametrize(("habit", "repeats"), [(True, 2), (False, 4)])
def test_a_constrained_model_that_repeats_itself_can_at_last_only_finish(flow, double, habit, repeats):
    one, two = ({"tool": "double", "arguments": {"n": n}} for n in (1, 2))
    replies = [one, *[two] * repeats, {"n": 4}]
    played = play(
        doubling(flow, "max_turns: 6"),
        replies,
        can=Capabilities("full", profile=Profile(repeats_calls=habit)),
        tools={"double": double},
    )
    assert ["anyOf" in request.schema for request in played.model.requests] == [True] * (repeats + 1) + [
        False
    ]
    assert (played.result.structured, double.seen) == ({"n": 4}, [1, *[2] * repeats])


def test_max_turns_bounds_the_loop(flow, double):
    played = play(doubling(flow, "max_turns: 3"), [tool_call("double", n=1)] * 9, tools={"double": double})
    assert (played.result.status, len(played.model.requests)) == ("degraded", 3)
    assert played.of("structured_degraded")[0].kind == "max_turns"


def test_an_after_route_leaves_the_step(flow, double):
    routes = "routes: [{after: double, when: result > 5, end: ['{{ args.n }}', '{{ result }}']}, {end: []}]"
    replies = [tool_call("double", n=1), tool_call("double", n=3)]
    assert play(doubling(flow, routes), replies, tools={"double": double}).result.structured == [3, 6]


def test_a_result_that_fails_the_gate_degrades_and_never_reaches_the_model(flow):
    played = play(doubling(flow), [tool_call("double", n=1), {"n": 1}], tools={"double": lambda n: "two"})
    assert (played.result.status, played.result.rejected, len(played.model.requests)) == (
        "degraded",
        '"two"',
        1,
    )


@pytest.mark.parametrize(
    "wrong",
    [
        final({"n": "x"}),
        tool_call("final_response", n=1),
        tool_call("final_response", answer="Done."),
        calls(("final_response", '{"structured": {"n": 1}}'), ("final_response", '{"structured": {"n": 2}}')),
        calls(("final_response", '{"structured": {"n": 1}')),
        tool_call("invented"),
    ],
)
def test_a_wrong_finish_is_answered_and_repaired(flow, wrong):
    workflow = flow("steps: {solve: {prompt: {text: Solve.}, output: COUNT, mode: tool}}")
    played = play(workflow, [wrong, final({"n": 3})], can=NATIVE_TOOLS)
    _, _, assistant, *answers = played.model.requests[-1].messages
    assert [answer.answers.id for answer in answers] == [call.id for call in assistant.tool_calls]
    assert (played.result.structured, len(played.of("structured_repair_attempt"))) == ({"n": 3}, 1)


def test_a_finish_beside_a_call_is_judged_after_it(flow, double):
    both = calls(("final_response", '{"structured": {"n": "x"}}'), ("double", '{"n": 1}'))
    played = play(doubling(flow), [both, final({"n": 2})], can=NATIVE_TOOLS, tools={"double": double})
    roles = [message.role for message in played.model.requests[-1].messages]
    assert roles == ["system", "user", "assistant", "tool", "tool", "user"]
    assert (played.result.structured, double.seen) == ({"n": 2}, [1])


def test_a_fallback_does_not_run_a_tool_again(flow, double):
    with Provider([Reply(calls=[("double", {"n": 1})]), {"n": 2}]) as provider:
        workflow = doubling(flow, f"fallback: [{{model: openai/second, api_base: '{provider.url}'}}]")
        played = play(workflow, [tool_call("double", n=1), "junk", "junk"], tools={"double": double})
    assert (played.result.structured, double.seen) == ({"n": 2}, [1])
    assert "junk" not in provider.requests[0].text


@pytest.mark.parametrize(("idempotent", "attempts"), [("true", 3), ("false", 1)])
def test_only_an_idempotent_tool_is_retried(flow, monkeypatch, idempotent, attempts):
    no_pauses(monkeypatch)
    seen = []

    def flaky():
        seen.append(1)
        raise ToolError("busy", "outage")

    result = flow(f"tools: {{flaky: {{idempotent: {idempotent}}}}}\nsteps: {{go: {{call: flaky}}}}").run(
        tools={"flaky": flaky}
    )
    assert (result.status, len(seen)) == ("failed", attempts)


@pytest.mark.parametrize(
    ("reply", "seen"), [({"answer": True}, [1]), ({"answer": False}, []), ({"decline": True}, [])]
)
def test_confirm_waits_for_a_person(flow, double, reply, seen):
    played = play(
        doubling(flow, tool="confirm: true"), [tool_call("double", n=1), {"n": 2}], tools={"double": double}
    )
    [waiting] = played.result.waiting
    assert (waiting.kind, waiting.text, double.seen) == ("confirm", 'Run `double` with {"n": 1}?', [])
    assert played.resume(answer="sure").status == "waiting"
    assert (played.resume(**reply).status, double.seen) == ("completed", seen)
    assert ("did not allow" in played.texts()[-1]) is not bool(seen)


def test_a_call_steps_arguments_pass_the_gate(flow, double):
    workflow = flow("tools: {double: {input: COUNT}}\nsteps: {go: {call: double, args: '{{ input }}'}}")
    assert workflow.run({"n": 2}, tools={"double": double}).structured == 4
    assert workflow.run({"n": "2"}, tools={"double": double}).status == "degraded"
    assert double.seen == [2]
