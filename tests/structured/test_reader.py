import json
from pathlib import Path

import pytest

from surestep.spec.schema import Schema
from surestep.structured.gate import gate
from surestep.structured.reader import MAX_REPLY_LENGTH, read_reply, read_value

CASES = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("replies*.jsonl"))
    for line in path.read_text("utf-8").splitlines()
]
REJECTED = "<rejected>"


def record(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


STRING, INTEGER, NUMBER = ({"type": name} for name in ("string", "integer", "number"))
BIN = record(bin=STRING, count=INTEGER)
NOTE = record(note=STRING)
NUMBERS = {"type": "array", "items": INTEGER}
WORDS = {"type": "array", "items": STRING}
LEVEL = {"enum": ["low", "high"]}
LAX = {"type": "object", "properties": {"title": STRING, "description": STRING}}
K7 = '{"bin": "K7", "count": 12}'
K8 = '{"bin": "K8", "count": 2}'


def outcome(reply, contents):
    """As JSON text, so that 6 differs from 6.0 and 1 from true."""
    schema = Schema.from_json(contents)
    reading = read_reply(reply, schema)
    verdict = reading if reading.problems else gate(reading.value, schema)
    return REJECTED if verdict.problems else json.dumps(verdict.value)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_case(case):
    if case["id"] in ("r03-truncated", "r34-content-filter"):
        # Only the finish reason shows that these are wrong, and the caller acts on that before reading.
        assert case["finish_reason"] != "stop"
        assert outcome(case["reply"], case["schema"]) == case["reply"]
    else:
        expected = json.dumps(case["expect"]["value"]) if "value" in case["expect"] else REJECTED
        assert outcome(case["reply"], case["schema"]) == expected


@pytest.mark.parametrize(
    "reply",
    [
        f"```JSON\r\n{K7}\r\n```",
        f"```json {K7}```",
        f"~~~json\n{K7}\n~~~",
        f"````json\n{K7}\n````",
        f"```javascript\n// the result\n{K7}\n```",
        f"json\n{K7}",
        f"{K7}\n```",
        f"# Result\n**{K7}**",
        f"<answer>{K7}</answer>",
        f"```python\nrow = {K8}\nprint(row['bin'], [\n```\n```json\n{K7}\n```",
        f"```json\n{K7}\n```\nAgain:\n```json\n{K7}\n```",
        f"<THINKING>{K8}</THINKING>{K7}",
        f"<reasoning>\n{K8}\n</reasoning>\n{K7}",
        f"[THINK]{K8}[/THINK]{K7}",
        f"<|channel|>analysis<|message|>{K8}<|end|><|start|>assistant<|channel|>final<|message|>{K7}",
        f"Perhaps {K8}, no.\n</think>\n\n{K7}",
        f'Perhaps {{"bin": "K8, no.\n</think>\n\n{K7}',
        f"<think>a</think>Hm.<think>{K8}</think>{K7}",
        f"I left the `<think>` tag out: {K7}",
        f"It's in [0, 1) :-[ and {{{{ x }}}} too. {K7} See [the list](https://example.com) [3].",
        f'Use the shape {{"bin": <string>, "count": <int>}}. Result: {K7}',
        f'Use the shape {{"bin": "...", "count": N}}. Result: {K7}',
        f'For the query {{"sku": 5}} and rows ["a", "b"], not {{}}, I found {K7}.',
        f"With {{color: red}} applied, {K7}",
        f"{K7}}}",
        f"{K7};",
        f"{K7} Glad to help :}}",
        f"{K7}\nNote: a 5\" shelf isn't counted.",
        f"{K7}\n{{'bin': 'K7', 'count': '12'}}",
        "{“bin”: “K7”, “count”: 12}",
        '{"bin": "K7" "count": 12}',
        '{\n"bin": "K7", # top shelf\n"count":\u00a0+12\n}',
        '{"bin": "K7", "count": 1.2e1}',
        '{"bin": "K7", "count": " 12 "}',
        '{"bin": "K7", "count": "12.0"}',
        f"```json\n{json.dumps(K7)}\n```",
    ],
)
def test_one_reading_is_found(reply):
    assert outcome(reply, BIN) == K7


@pytest.mark.parametrize(
    "reply",
    [
        f'{K7}\n{{"bin": "K',
        f"{K7}\n{{",
        f"{K7},",
        f"{K7} <think>Wait, perhaps",
        f"Sure. <think>Perhaps {K7}",
        f"{K7}</think>",
        f"```json\n{K7}\n```\nor\n```json\n{K8}\n```",
        f"{K7} // or {K8}",
        f"# {K8}\n{K7}",
        f'For example {K7}. My answer: {{"bin": "K8"}}',
        f'For example {K7}. My answer: {{"bin": "K8", "count": many}}',
        f'For example {K7}. My answer: {{"result": {K8}}}',
        f"For example {K7}. My answer: [{K8}, {K8}]",
        f'{{"best": {K7}, "other": {{"bin": "K',
        f'{{"best": {K7}, "other": oops}}',
        f'{{"why": "a "big" one", "best": {K7}}}',
        f'{{"why": "5" tall}}", "best": {K7}}}',
        f'"best": {K7}, "other": 1}}',
        f'{K7}, "unit": "dozen"}}',
        f'{K7}}}, "unit": "dozen"',
        f"{K7} unit: dozen}}",
        f"[{K7},",
        f"[{K7}",
        f"[{K7}, ...]",
        f"[..., {K7}]",
        f"[oak, {K7}",
        f"{{ result = {K7} }}",
        f"[{K7}]",
        f'{{"result": {K7}}}',
        f"```json\n{K7[:-1]}\n```",
        json.dumps(f'{{"best": {K7}, "other": 1}}')[:-8],
        '{"bin": "K7", "count": 12, /* and',
        '{"bin": "K7", "count": 12, ...}',
        '{"bin": K7, "count": 12}',
        '{"bin": "K7", "count": 012}',
        '{"bin": "K7", "count": 1,200}',
        '{"bin": "K7", "count": 10 + 2}',
        '{"bin": "K7", "count": 0x0C}',
        '{"bin": "K7", "count": undefined}',
        '{"bin": "K7", "count": }',
        '{"bin": 7, "count": 12}',
        '{"Bin": "K7", "count": 12}',
        '{"bin": "K7", "count": 1, "count": true}',
        '{"bin": "\\ud83c", "count": 12}',
        "bin: K7\ncount: 12",
    ],
)
def test_no_single_reading_is_rejected(reply):
    assert outcome(reply, BIN) == REJECTED


@pytest.mark.parametrize(
    ("written", "note"),
    [
        ('"https://example.com/a" /* b */,', "https://example.com/a"),
        ('"a, } // True /* b */",', "a, } // True /* b */"),
        ("'it\\'s'", "it's"),
        ("'it's \"fine\"'", 'it\'s "fine"'),
        ("'\\xa0'", "\xa0"),
        ('"a </think> b",', "a </think> b"),
        ('"```json\\n{}\\n```",', "```json\n{}\n```"),
        ('"\\d+ in C:\\Program"', "\\d+ in C:\\Program"),
        ('"C:\\Program\\new"', None),
        ('"snake\\_case"', None),
        ('"He said "hi" to me"', None),
        ('"use "} here"', None),
        ('"a" + "b"', None),
        ('"a" "b"', None),
    ],
)
def test_strings(written, note):
    assert outcome(f'{{"note": {written}}}', NOTE) == (json.dumps({"note": note}) if note else REJECTED)


@pytest.mark.parametrize(
    ("schema", "written", "expected"),
    [
        (INTEGER, '"7311902846550128641"', "7311902846550128641"),
        (INTEGER, "7311902846550128641.0", "7311902846550128641"),
        (INTEGER, "1e30", str(10**30)),
        (INTEGER, '"1e3"', "1000"),
        (NUMBER, '"-3.50"', "-3.5"),
        (NUMBER, "6.0", "6.0"),
        (NUMBER, ".5", "0.5"),
        *(
            (INTEGER, text, REJECTED)
            for text in ('"007"', '"1.000"', '"6.5"', '"1_000"', '"١٢"', '""', '"true"')
        ),
        *((NUMBER, text, REJECTED) for text in ('"NaN"', "-Infinity", '"1e400"', '"$5"', '"5%"', '"1 234"')),
        ({"type": "boolean"}, '"TRUE"', "true"),
        *(({"type": "boolean"}, text, REJECTED) for text in ('"yes"', "1", '"0"', "null")),
        ({"type": ["integer", "null"]}, '"null"', "null"),
        ({"type": ["string", "null"]}, '"null"', '"null"'),
        ({"maxLength": 2}, '"100"', REJECTED),
        (LEVEL, '" High "', '"high"'),
        (LEVEL, '"hig"', REJECTED),
        ({"enum": ["MB", "Mb"]}, '"mb"', REJECTED),
        ({"enum": ["MB", "Mb"]}, '"Mb"', '"Mb"'),
        ({"anyOf": [{"const": "MB"}, {"const": "Mb"}]}, '"mb"', REJECTED),
        ({"enum": [1, 2]}, '"2"', "2"),
        ({"enum": ["True", True]}, '"true"', REJECTED),
        (NUMBERS, '"[1, \\"2\\"]"', "[1, 2]"),
        (NUMBERS, '"[1, 2"', REJECTED),
        (NUMBERS, "1", REJECTED),
        (NUMBERS, "[1 234]", REJECTED),
        (NUMBERS, "[1,, 2]", REJECTED),
        (NUMBERS, "[1, 2, // ... 40 more\n]", REJECTED),
        ({"prefixItems": [STRING, INTEGER]}, '["1", "1"]', '["1", 1]'),
        ({"additionalProperties": INTEGER}, '{"a": "1"}', '{"a": 1}'),
        (LAX, '{"title": null}', "{}"),
        (
            {"anyOf": [record(a=INTEGER, b=STRING), record(a=STRING, b=INTEGER)]},
            '{"a": "1", "b": "2"}',
            REJECTED,
        ),
        (
            {"oneOf": [record(kind={"const": "a"}, n=INTEGER), record(kind={"const": "b"}, n=STRING)]},
            '{"kind": "A", "n": "1"}',
            '{"kind": "a", "n": 1}',
        ),
        ({"if": {"required": ["a"]}, "then": record(a=INTEGER)}, '{"a": "1"}', '{"a": 1}'),
    ],
)
def test_a_member_is_mended_only_one_way(schema, written, expected):
    expected = expected if expected == REJECTED else f'{{"v": {expected}}}'
    assert outcome(f'{{"v": {written}}}', record(v=schema)) == expected


@pytest.mark.parametrize(
    ("schema", "reply", "expected"),
    [
        (INTEGER, "<think>7?</think>\n42\n", "42"),
        (INTEGER, "Done.\n```json\n42\n```", "42"),
        (INTEGER, "The count is:\n42", "42"),
        (INTEGER, "**42**", "42"),
        (INTEGER, "Between 41 and 42", REJECTED),
        (INTEGER, "41\n42", REJECTED),
        (INTEGER, "```\n41\n```\n```\n42\n```", REJECTED),
        ({"type": "boolean"}, "True", "true"),
        (LEVEL, "HIGH", '"high"'),
        (LEVEL, "not high", REJECTED),
        (STRING, "I can't help with that.", REJECTED),
        (STRING, "'a <think> {\"b\": ['", '"a <think> {\\"b\\": ["'),
        (NUMBERS, "The numbers are [4, 8].", "[4, 8]"),
        (NUMBERS, "Per the ledger [2], they are: [4, 8]", "[4, 8]"),
        (NUMBERS, "I could not find them, see [2].", REJECTED),
        (NUMBERS, "Either [2] or [4, 8].", REJECTED),
        (NUMBERS, "For example [1, 2]. Mine: [3, four]", REJECTED),
        (NUMBERS, "[[1, 2], [3", REJECTED),
        (NUMBERS, '{"rows": [1, 2]}', REJECTED),
        (WORDS, 'Sources [1, 2] give ["oak"].', '["oak"]'),
        (LAX, "I can't fill {} in for you.", REJECTED),
        ({"type": "array", "items": BIN}, f"[{K7}\n{K8}]", f"[{K7}, {K8}]"),
    ],
)
def test_roots_that_are_not_records(schema, reply, expected):
    assert outcome(reply, schema) == expected


@pytest.mark.parametrize(
    "echo",
    [
        LAX,
        {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Lax", **LAX},
        {"type": "object", "properties": {"title": "Dune", "description": "A novel"}},
        {"title": "Book", "type": "object", "properties": {"title": {"type": "string", "value": "Dune"}}},
        {"properties": {"title": "Dune"}},
        json.dumps(LAX),
    ],
)
def test_a_copy_of_the_schema_is_rejected_though_it_validates(echo):
    for reply in (json.dumps(echo), f"```json\n{json.dumps(echo)}\n```"):
        [problem] = read_reply(reply, Schema.from_json(LAX)).problems
        assert "copy of the schema" in problem.message


def test_another_schema_is_a_fair_value():
    value = {"type": "object", "properties": {"age": INTEGER}}
    assert outcome(json.dumps(value), {"type": "object"}) == json.dumps(value)


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("Which bin do you mean? See [1] and {name}.", False),
        ("Try:\n```python\nx = {'bin': 1}\n```", False),
        ("[Note] nothing yet", False),
        ("", False),
        ('{"bin": ', True),
        ('Here {"bin": K7}', True),
    ],
)
def test_prose_is_told_from_a_failed_attempt(reply, found):
    reading = read_reply(reply, Schema.from_json(BIN))
    assert reading.problems
    assert reading.found is found


def test_an_invalid_reading_is_mended_as_far_as_is_safe():
    reading = read_reply('Here: {"count": "12",}', Schema.from_json(BIN))
    assert (reading.value, reading.problems) == ({"count": 12}, ())
    assert reading.mends == {"prose", "comma", "string"}


def test_a_clean_reply_has_no_mends():
    assert read_reply(K7, Schema.from_json(BIN)).mends == frozenset()


def test_a_parsed_value_is_mended_on_a_copy():
    value = {"title": None}
    reading = read_value(value, Schema.from_json(LAX))
    assert (reading.value, reading.mends, value) == ({}, {"null"}, {"title": None})


@pytest.mark.parametrize(
    ("unit", "count", "closer", "words"),
    [
        ("x", MAX_REPLY_LENGTH + 1, "", "longer than 2,000,000"),
        ("[", 10_000, "]", "more than 100 levels"),
        ("[", 101, "]", "more than 100 levels"),
        ('{"a":', 10_000, "", "more than 100 levels"),
        ("[1] ", 2_000, "", "more than 1,000 separate"),
        ("{a ", 2_000, "", "more than 1,000 brackets"),
    ],
)
def test_limits(unit, count, closer, words):
    [problem] = read_reply(unit * count + closer * count, Schema.from_json(True)).problems
    assert words in problem.message


@pytest.mark.parametrize(
    "reply", ['[{"count": 1}], {"count": 2}]', '[{"count": 1}], {"count": 2}, {"count": 3}]']
)
def test_a_list_that_closed_too_early_is_not_taken(reply):
    assert read_reply(reply, Schema.from_json({"type": "array", "items": record(count=INTEGER)})).problems


@pytest.mark.parametrize("reply", ["1", "true", "null"])
@pytest.mark.parametrize("wrap", [lambda it: record(grade=it), lambda it: {"type": "array", "items": it}])
def test_a_bare_word_that_only_a_part_lists_is_rejected(reply, wrap):
    assert outcome(reply, wrap({"enum": ["1", "2", "true", "null"]})) == REJECTED
