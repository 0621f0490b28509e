import asyncio

import pytest

import surestep
from support.play import no_pauses, play
from support.provider import Provider, Reply
from surestep import ModelError, ModelReply
from surestep.testing import cut_off, refusal


def counting(flow, keys="", rest=""):
    return flow(f"steps:\n  count: {{prompt: {{text: Count.}}, output: COUNT, {keys}}}\n{rest}")


def test_a_repair_shows_only_the_latest_reply(flow):
    played = play(
        counting(flow, "repair: {attempts: 3}"), [{"n": "one"}, {"n": "two"}, {"n": "six"}, {"n": 3}]
    )
    assert played.result.structured == {"n": 3}
    assert [len(request.messages) for request in played.model.requests] == [2, 4, 4, 4]
    assert played.texts()[2] == '{"n": "six"}'
    assert "- n: must be an integer" in played.texts()[3]
    assert [event.attempt for event in played.of("structured_repair_attempt")] == [1, 2, 3]
    assert [(event.repaired, event.mended) for event in played.of("structured_validated")] == [(True, False)]


@pytest.mark.parametrize(
    ("schema", "value", "told"),
    [
        ("{required: [b]}", {}, '- a.b: is required\nAdd "a.b".'),
        ("{enum: [x, y]}", "z", '"y"\nWrite a new "a": the one of these that fits best.'),
        ("{maxLength: 60}", "z" * 61, 'not 61\nWrite a new "a" of only 4 words.'),
        ("{maxLength: 3}", "zzzz", 'not 4\nWrite a new "a".'),
        ("{additionalProperties: false}", {"b": 1}, "- a.b: is not allowed: leave it out"),
        ("{items: {maximum: 0}}", [1] * 22, 'Write a new "a[19]".\n- and 2 more'),
    ],
)
def test_a_repair_says_what_to_do_about_each_fault(flow, schema, value, told):
    output = f"{{type: object, properties: {{a: {schema}}}}}"
    played = play(flow(f"steps:\n  s: {{prompt: {{text: Go.}}, output: {output}}}"), [{"a": value}] * 2)
    assert played.texts()[-1].endswith(f"{told}\nReply with the whole corrected JSON.")


def test_mending_costs_no_call(flow):
    played = play(counting(flow), ['Sure!\n```json\n{"n": "3",}\n```'])
    assert played.result.structured == {"n": 3}
    assert [(event.repaired, event.mended) for event in played.of("structured_validated")] == [(False, True)]


def test_all_failed_rules_reach_the_repair_prompt(flow, write):
    write(
        "again.md",
        "{{ error.kind }} in {{ error.reply }}: {{ error.problems | join('|', attribute='message') }}",
    )
    even = "{check: output.n is even, message: '{{ output.n }} is odd'}"
    rules = f"rules: [{{check: output.n > 5, message: small}}, {even}]"
    played = play(counting(flow, f"{rules}, repair: {{prompt: again.md}}"), [{"n": 1}, {"n": 6}])
    assert played.texts()[-1] == 'invalid_output in {"n": 1}: small|1 is odd'


def test_a_cut_off_reply_is_never_taken(flow):
    played = play(counting(flow), [cut_off('{"n": 1}'), cut_off('{"n": 1}')])
    assert "shorter" in played.texts()[-1]
    assert (played.result.structured, played.of("structured_degraded")[0].kind) == (None, "cut_off")


def test_an_empty_reply_is_not_replayed(flow):
    played = play(counting(flow), ["", {"n": 1}])
    assert [message.role for message in played.model.requests[-1].messages] == ["system", "user"]
    assert played.result.structured == {"n": 1}


@pytest.mark.parametrize("reply", ["x" * 50_000_000, "[" * 10_000 + "]" * 10_000, '{"n": "\ud800"}'], ids=len)
def test_a_monstrous_reply_is_refused_and_not_sent_back(flow, reply):
    played = play(counting(flow), [reply, reply])
    assert (played.result.status, played.result.structured) == ("degraded", None)
    assert sum(map(len, played.texts())) < 40_000
    assert len(played.result.model_dump_json()) < 3_000_000


def test_plain_text_is_held_to_its_rules(flow):
    workflow = flow(
        "steps: {say: {prompt: {text: Hi}, rules: [{check: output | length < 5, message: Too long.}]}}"
    )
    assert play(workflow, ["Good morning", "<think>hm</think>Hi"]).result.raw_answer == "Hi"
    result = play(workflow, ["Good morning"] * 2).result
    assert (result.status, result.raw_answer, result.rejected) == ("degraded", None, "Good morning")


@pytest.mark.parametrize(
    ("policy", "status", "structured", "stopped_at"),
    [
        ("", "degraded", None, "count"),
        ("degrade: {value: {n: 0}}", "degraded", {"n": 0}, None),
        ("degrade: {value: {n: '{{ input.n }}'}}", "failed", None, "count"),
        ("degrade: {fail: 'Gave up on {{ error.reply }}'}", "failed", None, "count"),
        (
            "degrade: {goto: other, with: {why: '{{ error.kind }}'}}",
            "completed",
            ["refusal", None, True],
            None,
        ),
    ],
)
def test_each_form_of_degrade(flow, policy, status, structured, stopped_at):
    other = "  other: {set: ['{{ state.why }}', '{{ steps.count.output }}', '{{ steps.count.degraded }}']}"
    played = play(counting(flow, policy, other if "goto" in policy else ""), [refusal("No.")], {"n": "x"})
    result = played.result
    assert (result.status, result.structured, result.stopped_at) == (status, structured, stopped_at)
    assert result.rejected == ("No." if stopped_at else None)
    assert len(result.warnings) == len(played.of("structured_degraded")) == len(played.model.requests) == 1


def test_a_degrade_past_its_max_stops_the_run(flow):
    result = play(counting(flow, "degrade: {goto: count, max: 2}"), [refusal()] * 3).result
    assert (result.status, result.path, len(result.warnings)) == ("degraded", ["count"] * 3, 3)


def test_a_computed_value_degrades_with_no_repair(flow):
    played = play(flow("steps: {only: {set: '{{ input }}', output: COUNT}}"), input={"n": "1"})
    assert (played.result.status, played.result.rejected) == ("degraded", '{"n": "1"}')
    assert not played.of("structured_repair_attempt")


def test_retries_and_repairs_are_counted_apart(flow, monkeypatch):
    no_pauses(monkeypatch)
    down = ModelError("down")
    played = play(counting(flow), [down, down, "junk", down, down, {"n": 1}])
    assert played.result.structured == {"n": 1}
    assert [event.attempt for event in played.of("call_retried")] == [1, 2, 1, 2]


def test_retry_after_sets_the_delay(flow):
    played = play(counting(flow), [ModelError("slow down", "rate_limit", retry_after=0.02), {"n": 1}])
    assert 0.02 <= played.of("call_retried")[0].delay <= 0.022
    result = play(counting(flow), [ModelError("Slow down.", "rate_limit", retry_after=86_400)]).result
    assert result.error == "Slow down. It asks for a wait of 86,400 seconds."


def test_a_time_out_is_an_error_for_on_error(flow):
    class Stalling:
        async def complete(self, request):
            await asyncio.Event().wait()

    keys = "timeout: 0.01, retry: {attempts: 0}, on_error: {fail: 'It was a {{ error.kind }}'}"
    assert counting(flow, keys).run(model=Stalling()).error == "It was a timeout"


def test_on_error_with_a_value_degrades(flow):
    played = play(counting(flow, "on_error: {value: {n: 0}}"), [ModelError("Bad key.", "auth")])
    assert (played.result.status, played.result.structured) == ("degraded", {"n": 0})
    assert played.result.warnings == ["count: Bad key."]


def test_a_model_objects_own_exception_fails_the_run(flow):
    result = play(counting(flow), [KeyError("oops")]).result
    assert (result.status, result.error) == ("failed", "`scripted` raised KeyError: 'oops'")


def test_a_run_that_failed_on_an_outage_goes_on_from_there(flow):
    workflow = counting(flow, "retry: {attempts: 0}")
    played = play(workflow, ["junk", ModelError("down"), {"n": 1}])
    assert played.result.status == "failed"
    assert played.resume().structured == {"n": 1}
    assert len(played.model.requests) == 3
    assert played.texts()[2] == "junk"


@pytest.mark.parametrize(
    ("first", "falls_back"),
    [
        (["junk", "junk"], True),
        ([refusal()], True),
        ([ModelError("down")], True),
        ([ModelError("key", "auth")], False),
    ],
)
def test_a_fallback_starts_afresh(flow, first, falls_back):
    with Provider(["junk", {"n": 2}]) as provider:
        keys = f"retry: {{attempts: 0}}, fallback: [{{model: openai/second, api_base: '{provider.url}'}}]"
        result = play(counting(flow, keys), first).result
    assert result.structured == ({"n": 2} if falls_back else None)
    assert [len(request.messages) for request in provider.requests] == ([2, 4] if falls_back else [])


def test_resuming_after_every_model_was_down_tries_the_first_again(flow):
    with Provider([Reply(status=503)]) as provider:
        keys = f"retry: {{attempts: 0}}, fallback: [{{model: openai/second, api_base: '{provider.url}'}}]"
        played = play(counting(flow, keys), [ModelError("down"), {"n": 1}])
        assert played.result.status == "failed"
        assert played.resume().structured == {"n": 1}
    assert len(provider.requests) == 1


LOOP = """
    steps:
      again:
        prompt: {text: Go.}
        routes: [{goto: again, max: 4}, {end: {done: true}}]
"""


@pytest.mark.parametrize(("name", "low"), [("steps", 2), ("model_calls", 2), ("tokens", 20), ("cost", 0.5)])
def test_a_limit_fails_the_run_and_a_higher_one_resumes_it(flow, name, low):
    reply = ModelReply("ok", input_tokens=7, output_tokens=3, cost=0.25)
    played = play(
        flow(f"    limits: {{{name}: {low}}}{LOOP}"), [reply] * 5, can=surestep.Capabilities(priced=True)
    )
    assert (played.result.status, len(played.model.requests)) == ("failed", 2)
    assert f"`{name}`" in played.result.error
    result = played.resume(limits={name: 100})
    assert (result.structured, len(played.model.requests)) == ({"done": True}, 5)
    assert result.usage == surestep.Usage(model_calls=5, input_tokens=35, output_tokens=15, cost=1.25)


def test_the_seconds_limit_ends_a_call_in_flight(flow):
    class Stalling:
        async def complete(self, request):
            await asyncio.Event().wait()

    workflow = flow(LOOP)
    result = workflow.run(model=Stalling(), limits={"seconds": 0.05})
    assert (result.status, result.stopped_at) == ("failed", "again")
    assert "`seconds`" in result.error
    model = surestep.testing.ScriptedModel(["ok"], repeat=True)
    assert workflow.resume(result, model=model, limits={"seconds": 600}).status == "completed"


@pytest.mark.parametrize("limits", [{"step": 1}, {"steps": -1}, {"cost": float("nan")}, {"tokens": "9"}])
def test_a_senseless_limit_is_refused(flow, limits):
    with pytest.raises(surestep.UsageError, match="limit"):
        flow(LOOP).run(limits=limits)


@pytest.mark.parametrize(
    ("head", "later", "named"),
    [
        (
            "",
            "{prompt: {text: b}, fallback: [{model: openai/x, api_base: '{{ env.NO_SUCH_URL }}'}]}",
            "NO_SUCH_URL",
        ),
        ("tools: {charge: {}}", "{call: charge}", "charge"),
        ("tools: {get: {http: {url: '{{ env.NO_SUCH_URL }}/x'}}}", "{call: get}", "NO_SUCH_URL"),
        ("limits: {cost: 1}", "{set: 1}", "no known price"),
    ],
)
def test_what_can_be_known_stops_the_run_before_its_first_call(flow, head, later, named):
    workflow = flow(
        f"{head}\nsteps:\n  first: {{prompt: {{text: a}}, routes: [goto: later]}}\n  later: {later}"
    )
    played = play(workflow, ["a"])
    assert (played.result.status, played.model.requests) == ("failed", [])
    assert named in played.result.error


def test_a_model_object_that_returns_bare_text_is_told_what_to_return(flow):
    class Bare:
        async def complete(self, request):
            return '{"n": 1}'

    assert counting(flow).run(model=Bare()).error == "`Bare` must return a ModelReply, not str."
