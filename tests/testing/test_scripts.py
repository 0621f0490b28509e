import pytest

NUMBER = "{type: object, properties: {n: {type: integer}}, required: [n]}"
ONE_STEP = "steps: {ask: {prompt: {text: Hi}, %s}}"
TOOL = """
tools:
  look: {python: "boom.py:look", %s}
steps:
  use: {call: look, args: {id: 1}, on_error: {value: handled}, degrade: {value: denied}}
"""
QUESTION = "steps: {check: {ask: Sure, output: {type: boolean}, degrade: {fail: '{{ error.kind }}'}, %s}}"


@pytest.fixture(autouse=True)
def tool_that_must_not_be_imported(write):
    write("boom.py", "raise SystemExit('imported')")


@pytest.mark.parametrize("mode", ["auto", "prompted", "schema", "tool"])
@pytest.mark.parametrize("manner", ["answer: false", "answer: true", "chat: true"])
@pytest.mark.parametrize(
    ("schema", "value"), [(NUMBER, "{n: 1}"), ("{type: array}", "[1, 2]"), ("{enum: [a, b]}", "a")]
)
def test_a_value_is_delivered_however_it_is_asked_for(play, mode, manner, schema, value):
    said = "" if manner == "answer: false" else "Here."
    played = play(
        ONE_STEP % f"mode: {mode}, {manner}, output: {schema}",
        f"""
        replies: {{ask: [{{$value: {value}, text: "{said}"}}]}}
        expect:
          structured: {value}
          raw_answer: {said}
          events: [{{type: model_called, mode: {mode.replace("auto", "prompted")}}}]
        """,
    )
    assert played.notes == []


@pytest.mark.parametrize("mode", ["auto", "prompted", "schema", "tool"])
def test_raw_text_and_tool_calls_work_in_every_mode(play, mode):
    played = play(
        "tools: {look: {}}\n" + ONE_STEP % f"mode: {mode}, tools: [look], output: {NUMBER}",
        """
        replies:
          ask: [{$calls: [{tool: look, args: {q: a}}, {tool: look, args: '{"q": "b"}'}]}, '{"n": 2}']
        tools: {look: [first, second]}
        expect:
          structured: {n: 2}
          calls: {look: [{q: a}, {q: b}]}
          events: [{type: tool_called, args: {q: a}, result: first}]
        """,
    )
    assert played.notes == []


@pytest.mark.parametrize("key", ["error", "refusal", "cut_off", "call", "text", "value", "times"])
def test_a_plain_value_is_never_taken_for_a_form(play, key):
    played = play(ONE_STEP % "output: {type: object}", f"replies: {{ask: [{{{key}: timeout}}]}}")
    assert played.result.structured == {key: "timeout"}


def test_a_value_with_a_dollar_key_is_wrapped(play):
    workflow = ONE_STEP % "output: {type: object}"
    assert play(workflow, "replies: {ask: [{$value: {$error: x}}]}").result.structured == {"$error": "x"}
    [note] = play(workflow, "replies: {ask: [{$id: x, size: 1}]}").notes
    assert "`{$value: ...}`" in note


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("{$cut_off: '{\"n\": 1}', times: 2}", "cut_off"),
        ("{$refusal: No.}", "refusal"),
        ("{$error: auth}", "auth"),
        ("{$error: rate_limit, retry_after: 290, times: 3}", "rate_limit"),
    ],
)
def test_troubles(play, reply, kind):
    policy = "{fail: '{{ error.kind }}'}"
    workflow = ONE_STEP % f"output: {NUMBER}, degrade: {policy}, on_error: {policy}"
    played = play(workflow, f"replies: {{ask: [{reply}]}}\nexpect: {{status: failed}}")
    assert (played.notes, played.result.error) == ([], kind)


def test_no_model_key_or_variable_is_needed_and_fallbacks_share_the_list(play):
    settings = "model: '{{ env.NO_SUCH }}', fallback: [openai/x], repair: {attempts: 0}"
    played = play(
        "limits: {cost: 1}\n" + ONE_STEP % f"{settings}, output: {NUMBER}",
        "replies: {ask: [prose, {n: 1}]}\nexpect: {structured: {n: 1}, events: [model_fallback]}",
    )
    assert played.notes == []


def test_too_few_replies_fail_even_where_on_error_would_hide_it(play, write):
    write("inner.yaml", ONE_STEP % f"output: {NUMBER}, on_error: {{value: {{n: 0}}}}")
    workflow = "steps: {sub: {workflow: inner.yaml, on_error: {value: hidden}}}"
    [note] = play(workflow, "replies:\n  sub.ask: [{n: x}]\nexpect: {status: failed}").notes
    assert note.startswith("flow.test.yaml:5:7: Too few `replies`: `sub.ask` needs number 2")
    assert "It asked for a repair" in note


def test_an_unused_entry_fails_at_its_own_position(play):
    [note] = play(ONE_STEP % "", "replies: {ask: [one, two]}").notes
    assert note == "flow.test.yaml:4:26: This reply was not used: `ask` took 1 of 2."
    assert "result was not used" in play(TOOL % "", "tools: {look: [1, 2]}").notes[0]
    assert "answer was not used" in play(QUESTION % "", "answers: {check: [true, true]}").notes[0]


def test_tools_are_scripted_and_never_imported(play):
    assert play(TOOL % "", "tools: {look: [{error: none}]}").result.structured == {"error": "none"}
    assert play(TOOL % "", "tools: {look: [{$error: tool}]}").result.raw_answer == "handled"
    assert "Too few `tools`: `look`" in play(TOOL % "", "").notes[0]


def test_a_signature_gates_the_arguments(play):
    played = play(TOOL % "", "signatures: {look: {input: {required: [name]}}}\nexpect: {calls: {look: []}}")
    assert (played.notes, played.result.raw_answer) == ([], "denied")


def test_a_live_tool_runs(play, write):
    write("real.py", "def look(id: int) -> list[int]:\n    return [id + 1]")
    assert play((TOOL % "").replace("boom", "real"), "live: [look]").result.structured == [2]


def test_confirms(play):
    workflow = TOOL % "confirm: true"
    assert play(workflow, "answers: {use: [true]}\ntools: {look: [[1]]}").result.structured == [1]
    assert play(workflow, "answers: {use: [false]}").result.raw_answer == "denied"


def test_answers(play):
    assert play(QUESTION % "", "answers: {check: [maybe, false]}").result.structured is False
    assert play(QUESTION % "", "answers: {check: [{$decline: true}]}").result.error == "declined"
    assert play(QUESTION % "timeout: 9999", "answers: {check: [{$timeout: true}]}").result.error == "timeout"
    assert "has no `timeout`" in play(QUESTION % "", "answers: {check: [{$timeout: true}]}").notes[0]
    assert play(QUESTION % "", "answers: {check: [maybe]}\nexpect: {status: waiting}").notes == []


def test_the_clock_and_the_run_id(play):
    workflow = """
    steps:
      a: {set: "{{ run.now }}", routes: [goto: b]}
      b: {set: ["{{ steps.a.output }}", "{{ run.today }}", "{{ run.id }}"]}
    """
    assert play(workflow, "").result.structured == ["2030-01-01T00:00:00+00:00", "2030-01-01", "test"]
    played = play(workflow, "now: ['2031-03-14T01:00:00+02:00', 2032-05-06]\nrun_id: r7")
    assert played.result.structured == ["2031-03-13T23:00:00+00:00", "2032-05-06", "r7"]


NESTED = f"""
tools: {{look: {{}}}}
steps:
  fan:
    each: "[0, 1, 2]"
    parallel:
      a: {{prompt: {{text: A}}, tools: [look], output: {NUMBER}}}
      b: {{each: "[0, 1]", call: look}}
"""
NESTED_CASE = """
replies:
  fan.a: [{$calls: [{tool: look}, {tool: look}]}, prose, {n: 0}, {n: 1}, {$error: outage}, {n: 2}]
tools:
  look: [x, y, 0, 1, 2, 3, 4, 5]
expect:
  structured: [{a: {n: 0}, b: [0, 1]}, {a: {n: 1}, b: [2, 3]}, {a: {n: 2}, b: [4, 5]}]
"""


def test_lists_are_used_in_item_order_and_then_branch_order(play):
    assert play(NESTED, NESTED_CASE).notes == []


def test_items_that_have_started_finish_after_one_stops(play):
    workflow = ONE_STEP % "each: '[0, 1, 2, 3]', concurrency: 2, on_error: {fail: stop}"
    case = "replies: {ask: [%s]}\nexpect: {status: failed}\n"
    assert play(workflow, case % "{$error: auth}, b").notes == []
    assert play(workflow, case % "b, c, {$error: auth}, d" + "order: [ask.0.1, ask.0.2]").notes == []
