import pytest
from pydantic import BaseModel, field_validator

import surestep
from support.play import play

HOOKED = """
    output: {type: object}
    steps:
      count:
        prompt: {text: Count.}
        output: COUNT
        routes: [{when: output.n == 0, goto: review}, end: {table: true}]
      review: {ask: "Why {{ state | tojson }}?", routes: [end: {state: "{{ state }}"}]}
"""


class Even(BaseModel):
    n: int

    @field_validator("n")
    @classmethod
    def is_even(cls, n):
        if n % 2:
            raise ValueError("must be even")
        return n


def test_validators_feed_the_repair_loop(flow):
    workflow = flow("steps: {count: {prompt: {text: Count.}, output: COUNT}}")
    played = play(workflow, [{"n": 1}, {"n": 2}], output_models={"count": Even})
    assert "- n: must be even" in played.texts()[-1]
    assert played.result.parse(Even) == Even(n=2)
    assert play(workflow, [{"n": 1}] * 2, output_models={"count": Even}).result.parse(Even) is None


@pytest.mark.parametrize(
    ("transition", "status", "structured", "said"),
    [
        (None, "completed", {"table": True}, None),
        (surestep.end(Even(n=4)), "completed", {"n": 4}, None),
        (surestep.end([1]), "degraded", None, None),
        (surestep.fail("No."), "failed", None, "No."),
        (surestep.go("reveiw"), "failed", None, "Did you mean `review`?"),
        (surestep.end(float("inf")), "failed", None, "not JSON"),
        ("review", "failed", None, "must return go, end, fail, reject or None"),
    ],
)
def test_a_hooks_transition(flow, transition, status, structured, said):
    result = play(flow(HOOKED), [{"n": 1}], on_response={"count": lambda response: transition}).result
    assert (result.status, result.structured) == (status, structured)
    assert said is None or said in result.error


def test_reject_spends_a_repair_attempt(flow):
    async def hook(response):
        return surestep.reject("Think bigger.") if response.output["n"] < 5 else None

    played = play(flow(HOOKED), [{"n": 1}, {"n": 5}], on_response={"count": hook})
    assert "Think bigger." in played.texts()[-1]
    assert played.result.status == "completed"
    assert play(flow(HOOKED), [{"n": 1}] * 2, on_response={"count": hook}).result.status == "degraded"


def test_a_hooks_decision_is_journaled(flow):
    asked = []

    def hook(response):
        asked.append(response.step)
        return surestep.go("review").with_state(why=response.output)

    played = play(flow(HOOKED), [{"n": 1}], on_response={"count": hook})
    assert played.resume(answer="ok", on_response={}).structured == {"state": {"why": {"n": 1}}}
    assert asked == ["count"]


def test_a_hook_cannot_change_a_validated_value(flow):
    workflow = flow("steps: {count: {prompt: {text: Count.}, output: COUNT}}")
    result = play(
        workflow, [{"n": 1}], on_response={"count": lambda response: response.output.clear()}
    ).result
    assert result.structured == {"n": 1}


def test_a_run_goes_on_once_its_hook_is_mended(flow):
    played = play(flow(HOOKED), [{"n": 1}], on_response={"count": lambda response: 1 / 0})
    assert "ZeroDivisionError" in played.result.error
    assert played.resume(on_response={"count": lambda response: None}).status == "completed"


def test_a_hook_refuses_one_answer_and_takes_the_next(flow):
    hooks = {"review": lambda response: surestep.reject("Say more.") if len(response.output) < 3 else None}
    played = play(flow(HOOKED), [{"n": 0}], on_response=hooks)
    assert "Say more." in played.resume(answer="no").warnings[0]
    assert played.resume(answer="because").status == "completed"


@pytest.mark.parametrize("options", [{"on_response": {"cuont": print}}, {"output_models": {"cuont": Even}}])
def test_a_misspelt_step_is_refused(flow, options):
    with pytest.raises(surestep.UsageError, match="Did you mean `count`"):
        flow(HOOKED).run(**options)


def test_a_hook_given_later_does_not_change_the_past(flow):
    workflow = flow("""
        steps:
          count: {prompt: {text: Count.}, output: COUNT, routes: [goto: first]}
          first: {ask: Sure, output: COUNT, routes: [goto: second]}
          second: {ask: Really}
    """)
    played = play(workflow, [{"n": 1}])
    hooks = {"count": lambda _: surestep.fail("too late")}
    refused = played.resume(answer={"n": 3}, on_response=hooks, output_models={"count": Even, "first": Even})
    assert (refused.path, refused.warnings) == (
        ["count", "first"],
        ["first: The answer is not valid: n: must be even"],
    )
    played.resume(answer={"n": 2})
    assert played.resume(answer="Yes").status == "completed"


async def listen(event):
    raise AssertionError(event)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"on_event": listen}, "not awaited"),
        ({"on_response": print}, "`on_response` takes a dict"),
        ({"output_models": {"count": dict}}, "a Pydantic model class"),
        ({"tools": [print]}, "`tools` takes a dict"),
        ({"run_id": 7}, "A run id is text"),
    ],
)
def test_an_option_of_the_wrong_shape_is_refused_before_any_call(flow, options, said):
    with pytest.raises(surestep.UsageError, match=said):
        flow(HOOKED).run(**options)
