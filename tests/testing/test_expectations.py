import pytest

WORKFLOW = """
input: {type: object, properties: {size: {type: integer}}}
tools: {look: {}}
steps:
  first:
    prompt: {text: "Find the\\nanswer."}
    tools: [look]
    output: {type: object}
    routes: [goto: second]
  second:
    prompt: {text: Again}
    degrade: {value: none}
    routes: [end: "{{ steps.first.output }}"]
"""
SCRIPT = """
replies:
  first: [{$call: look, args: {q: 1}}, {ok: true, n: 1, rows: [{a: 1, b: 2}], none: null}]
  second: [{$refusal: No}]
tools: {look: [found]}
"""


@pytest.mark.parametrize(
    "expect",
    [
        "status: degraded",
        "path: [first, second]",
        "structured: {n: 1.0, rows: [{b: 2}], none: null}",
        "warnings: [refused]",
        "error: null",
        "usage: {model_calls: 3}",
        "calls: {look: [{q: 1}]}",
        "prompts: {first: [Find the answer., found, {$not: Again}]}",
        "events: [tool_called, {type: structured_degraded, step: second}, {$not: call_retried}]",
    ],
)
def test_true_expectations_pass(play, expect):
    assert play(WORKFLOW, f"{SCRIPT}expect: {{{expect}}}").notes == []


@pytest.mark.parametrize(
    ("expect", "said"),
    [
        ("status: completed", "+ degraded"),
        ("path: [first]", '+   "second"'),
        ("structured: {ok: 1}", "`structured.ok`"),
        ("structured: {n: true}", "`structured.n`"),
        ("structured: {n: '1'}", "`structured.n`"),
        ("structured: {absent: null}", "`structured.absent`"),
        ("structured: {rows: []}", "`structured.rows`"),
        ("structured: null", "`structured`"),
        ("warnings: []", "refused"),
        ("warnings: [refused, more]", '-   "more"'),
        ("warnings: [cut off]", "`warnings[0]`"),
        ("error: boom", "`error`"),
        ("raw_answer: Hi", "`raw_answer`"),
        ("stopped_at: first", "`stopped_at`"),
        ("waiting: [{step: first}]", "`waiting`"),
        ("calls: {look: [{q: 2}]}", "`calls.look[0].q`"),
        ("calls: {look: []}", "`calls.look`"),
        ("prompts: {second: Find}", 'No request of `second` has "Find"'),
        ("prompts: {second: [{$not: Again}]}", 'A request of `second` has "Again"'),
        ("events: [structured_degraded, tool_called]", "after the one above"),
        ("events: [{type: tool_called, result: lost}]", '+   "result": "found"'),
        ("events: [{$not: tool_called}]", "There is such a `tool_called` event"),
    ],
)
def test_false_expectations_fail(play, expect, said):
    [note] = play(WORKFLOW, f"{SCRIPT}expect: {{{expect}}}").notes
    assert note.startswith("flow.test.yaml:8:") and said in note


def test_the_diff_is_at_the_line_of_the_wrong_value_and_leaves_out_other_keys(play):
    [note] = play(WORKFLOW, f"{SCRIPT}expect:\n  structured:\n    ok: true\n    n: 2").notes
    assert [line.strip() for line in note.split("\n")] == [
        "flow.test.yaml:11:12: `structured.n` is not as expected.",
        "- expected",
        "+ actual",
        "{",
        '"ok": true,',
        '-   "n": 2',
        '+   "n": 1',
        "}",
    ]


def test_a_run_that_breaks_down_passes_only_if_the_case_says_so(play):
    assert "`status` is degraded" in play(WORKFLOW, SCRIPT).notes[0]
    case = "replies: {first: [{$error: auth}]}\nexpect: {%s}"
    assert "`status` is failed" in play(WORKFLOW, case % "path: [first]").notes[0]
    assert play(WORKFLOW, case % "error: auth").notes == []


@pytest.mark.parametrize(
    ("case", "column", "said"),
    [
        ("replys: {}", 5, "Did you mean `replies`?"),
        ("status: failed", 5, "It belongs under `expect`."),
        ("replies: {frist: []}", 15, "There is no step `frist`. Did you mean `first`?"),
        ("replies: {first: {n: 1}}", 22, "must be a list"),
        ("replies: {first: [{$eror: auth}]}", 24, "Did you mean `$error`?"),
        ("replies: {first: [{$error: boom}]}", 32, "`rate_limit`"),
        ("replies: {first: [{$text: a, $refusal: b}]}", 34, "does not combine"),
        ("replies: {first: [{$text: a, args: {}}]}", 34, "goes with `$call`"),
        ("replies: {first: [{$text: a, times: 10001}]}", 41, "from 1 to 10,000"),
        ("answers: {first: [a]}", 15, "never waits for a person"),
        ("tools: {lok: []}", 13, "Did you mean `look`?"),
        ("live: [lok]", 12, "Did you mean `look`?"),
        ("now: tomorrow", 10, "a date or a time"),
        ("run_id: a b", 13, "A run id is"),
        ("input: {size: big}", 19, "The input is not valid: size"),
        ("expect: {stauts: failed}", 14, "Did you mean `status`?"),
        ("expect: {output: 1}", 14, "`structured`"),
        ("expect: {status: done}", 22, "`completed`"),
        ("expect: {path: [frist]}", 21, "Did you mean `first`?"),
        ("expect: {events: [{$not: call_retry}]}", 30, "Did you mean `call_retried`?"),
        ("expect: {events: [{$not: {type: tool_called, tol: a}}]}", 50, "Did you mean `tool`?"),
        ("expect: {prompts: {first: [3]}}", 32, "must be text"),
    ],
)
def test_a_fault_in_a_case_is_named_at_its_position(play, case, column, said):
    played = play(WORKFLOW, case)
    [fault] = played.case.faults
    assert (fault.line, fault.column, played.passed) == (4, column, False)
    assert said in fault.message


KEYS = "input now run_id limits order live signatures replies tools answers expect"
NESTED = [
    *(f"{key}: %s" for key in KEYS.split()),
    *(
        f"expect: {{{key}: %s}}"
        for key in ("path", "warnings", "events", "calls", "prompts", "waiting", "usage")
    ),
    *(f"replies: {{first: [{{{key}: %s}}]}}" for key in ("$calls", "$call", "$text", "$text: a, request")),
    "replies: {first: [{$text: a, usage: %s}]}",
    "signatures: {look: %s}",
]


@pytest.mark.parametrize("place", NESTED)
def test_no_value_of_the_wrong_kind_raises(play, place):
    for value in ("null", "3", "[[1]]", "{a: {}}", "[{type: [1]}]"):
        assert not play(WORKFLOW, place % value).passed
