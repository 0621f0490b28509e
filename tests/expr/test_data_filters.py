"""Filters that combine values, take them from text by patterns, and read and write formats."""

import json

import pytest

from surestep.documents.parsing import parse_document


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("['b', 'a', 'c', 'a', 'A'] | tally", {"a": 2, "b": 1, "c": 1, "A": 1}),
        ("[true, 1, 1.0, null] | tally", {"1": 2, "true": 1, "null": 1}),
        ("lines | tally('kind') | length", 3),
        ("[1, 2, 3] | zip(['a', 'b'], [4, 5])", [[1, "a", 4], [2, "b", 5]]),
        ("[['a', 1], {'key': 'b', 'value': 2}, ['a', 3]] | from_items", {"a": 3, "b": 2}),
        ("lines | from_items('name', 'price')", {"tea": 10.1, "Cake": 20.2, "ale": 5}),
        ("lines | groupby('kind') | from_items | keys", ["Drink", "food"]),
        ("{'a': {'x': 1}, 'b': 1} | combine({'a': {'y': 2}}, {'c': 3})", {"a": {"y": 2}, "b": 1, "c": 3}),
        ("[{'a': {'x': 1}}, {'a': {'y': 2}}] | combine(recursive=true)", {"a": {"x": 1, "y": 2}}),
        ("{'a': [1, 2]} | combine({'a': [1]}, list_merge='append_rp')", {"a": [2, 1]}),
        ("{'a': [1, 2]} | combine({'a': [3]}, list_merge='prepend')", {"a": [3, 1, 2]}),
        ("[(lines[0] | combine({'size': {'ml': 1}}, recursive=true)).size.ml, lines[0].size.ml]", [1, 300]),
        ("[3, 1, 3, true, [2]] | difference([1, [2.0]])", [3, True]),
        ("['b', 'A', 'a', 'b'] | intersect({'a': 1, 'b': 2})", ["b", "a"]),
        (r"'a1 b22' | regex_findall('\d+')", ["1", "22"]),
        (r"'a1 B' | regex_findall('([a-z])(\d)?', ignorecase=true)", [["a", "1"], ["B", ""]]),
        (r"'a1\nb2' | regex_findall('^(.)', multiline=true)", ["a", "b"]),
        (r"'a1 b2' | regex_replace('(\w)(?P<n>\d)', '\g<n>\1')", "1a 2b"),
        (r"'a1 b2' | regex_replace('\d', count=1)", "a b2"),
        ("""'{"a": [1, null]}' | fromjson""", {"a": [1, None]}),
        ("'' | fromyaml", None),
        (r"{'b': ['é', 'no'], 'a': 'x\ny'} | toyaml", "b:\n- é\n- 'no'\na: |-\n  x\n  y\n"),
        ("3 | toyaml", "3\n"),
    ],
)
def test_a_result_and_the_order_of_its_keys(evaluate, text, expected):
    assert json.dumps(evaluate(text)) == json.dumps(expected)


@pytest.mark.parametrize(
    "text",
    [
        "on: no\n1: 2025-03-01\nnull: 010",
        "{url: http://host, n: 1e3}",
        "a: &a {x: 1}\nb: {<<: *a, y: =}",
        "[1_000, 1_0.5, 0b11, -0x1F, 0x1F, 0o17, .5e3, 1., +1, _, 1:30, 2025-03-01T09:30:00Z, ~, <<]",
        "%YAML 1.1\n---\n[no, 010, 1:30]",
        "{'<<': 1, a: !!float 2, b: !!str 3, c: !!int '4'}",
        "a: x\u2028y\x85z",
        'a: "\\ud83d\\ude00"\n---\n',
    ],
)
def test_yaml_means_what_it_does_in_a_file(evaluate, text):
    in_a_file = parse_document(text, "f.yaml").root.value
    assert json.dumps(evaluate("given | fromyaml", given=text)) == json.dumps(in_a_file)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1",
        "null",
        " a\nb",
        "a\n\n",
        "\n",
        "a \nb",
        "a\n...\nb",
        "a\r\n\x85\x00",
        "<<",
        "2025-03-01",
        "- a",
        ".5e3",
        "a\u2028b",
    ],
)
def test_yaml_keeps_awkward_text(evaluate, text):
    for value in (text, {text: [text, 1e-7, 1e22, {}]}):
        assert evaluate("value | toyaml | fromyaml", value=value) == value


BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[1, '1'] | §tally", "two different values"),
        ("[1] | §zip([1], 'a')", "needs lists"),
        ("[1] | §zip([1], strict=true)", "no argument `strict`"),
        ("[[1, 2]] | §from_items", "key must be text"),
        ("[['a']] | §from_items", "item 0 is a list of 1"),
        ("{} | §combine({}, true)", "needs objects"),
        ("'a' | regex_findall(§'(')", "not a valid pattern"),
        (r"'a' | §regex_replace('(b)', '\2')", "names no group"),
        ("('a' * 9000) | §regex_replace('', 'b' * 9000)", "characters, which is the limit"),
        ("'[1,' | §fromjson", "line 1, column 4"),
        ("'[NaN]' | §fromjson", "finite"),
        ("""'{"a": 1, "a": 2}' | §fromjson""", "one key twice"),
        ("('[' * 100000) | §fromjson", "nested"),
        (r"'a: 1\na: 2' | §fromyaml", "line 2"),
        ("'!!binary aGk=' | §fromyaml", "not one of JSON's types"),
        ("'&a [*a]' | §fromyaml", "its own anchor"),
        ("'a: .inf' | §fromyaml", "not finite at line 1, column 4"),
        ("'!!int 1_0' | §fromyaml", "does not fit"),
        ("bomb | §fromyaml", "200,000 values"),
    ],
)
def test_bad_input_is_named(evaluate, fault, text, says):
    assert says in fault(evaluate, text, bomb=BOMB).message


@pytest.mark.parametrize(
    "text", ["sk9: 1\nsk9: 2", "a: *sk9", "a: !sk9 1", "a: !!int sk9", "<<: sk9", "a: !sk9!x 1", "[sk9]: 1"]
)
def test_a_fault_in_yaml_quotes_nothing_that_may_be_secret(evaluate, fault, text):
    assert "sk9" not in fault(evaluate, "given | §fromyaml", given=text).message


def test_yaml_may_come_with_a_mark_and_windows_line_ends(evaluate):
    assert evaluate("given | fromyaml", given="\ufeffa: |\r\n  x\r\n  y\r\n") == {"a": "x\ny\n"}


@pytest.mark.parametrize(
    ("use", "hint"),
    [
        *[(f"| §{name}", "fromjson") for name in ("from_json", "parse_json", "formjson", "load_json")],
        ("| §to_yaml", "toyaml"),
        ("| §to_items", "items"),
        *[
            (f"| §{name}", None)
            for name in ("urldecode", "unescape", "unzip", "dedent", "date_sub", "deselect")
        ],
        *[(f"is §{name}", None) for name in ("not_none", "notdefined", "uneven", "neq")],
    ],
)
def test_a_hint_never_names_the_opposite(evaluate, fault, use, hint):
    message = fault(evaluate, f"sly {use}").message
    assert f"Did you mean `{hint}`" in message if hint else "Did you mean" not in message
