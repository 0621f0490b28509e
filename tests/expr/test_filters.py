import json
import re
from pathlib import Path

import pytest

from surestep.expr import Expression, ExpressionError
from surestep.expr.filters import FILTERS, TESTS
from surestep.position import Source


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[10.10, 20.20] | sum", 30.3),
        ("[[] | sum, [1, 2] | sum(start=1), lines | sum(attribute='price')]", [0, 4, 35.3]),
        ("[2.5, -2.5, 0.49] | map('round')", [3, -3, 0]),
        (
            "[2.675 | round(2), 1.1 | round(1, 'ceil'), 1.19 | round(1, 'floor'), 150 | round(-2)]",
            [2.68, 1.1, 1.1, 200],
        ),
        ("[' 42 ', '3.9', -3.9, true, '1e3'] | map('int')", [42, 3, -3, 1, 1000]),
        ("['x' | int(0), 'ff' | int(base=16), '1.5' | float, true | float, -2 | abs]", [0, 255, 1.5, 1.0, 2]),
        ("[range(3), range(1, 7, 2)]", [[0, 1, 2], [1, 3, 5]]),
        ("[null, true, 'é', {'é': 1}] | join('|')", 'null|true|é|{"é": 1}'),
        (
            "[order.rush | string, '<é>' | tojson, {'b': 1, 'a': 2} | tojson(1)]",
            ["false", '"<é>"', '{\n "b": 1,\n "a": 2\n}'],
        ),
        (
            "[\"it's a-b\" | title, 'aB' | capitalize, 'aB' | upper, 'aB' | lower]",
            ["It's A-B", "Ab", "AB", "ab"],
        ),
        (
            "[' a ' | trim, 'xax' | trim('x'), 'aaa' | replace('a', 'b', 2), 'a' | center(3)]",
            ["a", "a", "bba", " a "],
        ),
        ("['foo bar baz qux' | truncate(9), 'foo bar baz qux' | truncate(9, true)]", ["foo...", "foo ba..."]),
        (r"['a\n\nb\n' | indent(2), 'a\nb' | indent('> ', true)]", ["a\n\n  b\n", "> a\n> b"]),
        ("['aa bb cc' | wordwrap(5), 'one, twö' | wordcount, '<a>' | e]", ["aa bb\ncc", 2, "&lt;a&gt;"]),
        (
            "[' a  b' | split, 'a,b,c' | split(',', 1), 'ab' | list, 'ab' | reverse]",
            [["a", "b"], ["a", "b,c"], ["a", "b"], "ba"],
        ),
        ("'%s: %.2f, %03d%% %s' | format(null, 2.675, 7, [true])", "null: 2.68, 007% [true]"),
        ("'%(value)5s|%(n).0f' | format(value='a', n=2.5)", "    a|3"),
        ("['a/b é' | urlencode, {'q': 'a b', 'ok': true} | urlencode]", ["a%2Fb%20%C3%A9", "q=a+b&ok=true"]),
        (
            r"['INV-12' | matches('\bINV-\d+$'), 'A' is matches('a', ignorecase=true), 'A' is matches 'a']",
            [True, True, False],
        ),
        ("['ab' is startswith('a'), 'ab' | endswith('a'), [1] is contains(1)]", [True, False, True]),
        ("lines | map(attribute='name') | sort", ["ale", "Cake", "tea"]),
        ("lines | sort(attribute='kind, price') | join(' ', 'name')", "ale tea Cake"),
        ("['b', 'A', 'C'] | sort(true, true)", ["b", "C", "A"]),
        ("lines | map(attribute='size.ml', default=0)", [300, 0, 500]),
        ("lines | selectattr('size') | map(attribute='size.ml')", [300, 500]),
        ("lines | rejectattr('size.ml', 'eq', 300) | length", 2),
        ("lines | selectattr('price', '>', 10) | count", 2),
        (
            "[[0, 1, null] | select, range(4) | reject('odd'), [1, true] | select('in', [1])]",
            [[1], [0, 2], [1]],
        ),
        (
            "[(lines | max(attribute='price')).name, ['b', 'A'] | min, [] | max | default(0)]",
            ["Cake", "A", 0],
        ),
        ("[1, true, 1.0, 'a', 'A', [1], [1]] | unique", [1, True, "a", [1]]),
        ("lines | groupby('kind') | map(attribute='grouper')", ["Drink", "food"]),
        ("lines | groupby('kind') | map(attribute='list') | map('sum', attribute='price')", [15.1, 20.2]),
        (
            "[[] | all, [] | any, lines | all('size'), lines | any(attribute='size')]",
            [True, False, False, True],
        ),
        ("[range(3) | batch(2, 9), [[1], 2, [[3]]] | flatten]", [[[0, 1], [2, 9]], [1, 2, [3]]]),
        ("[order.items | first, order.items | last, 'é😀' | length]", ["tea", "café", 2]),
        ("[{'b': 1} | keys, {'b': 1} | values, {'b': 1} | items]", [["b"], [1], [["b", 1]]]),
        ("{'b': 1, 'A': 2} | dictsort", [["A", 2], ["b", 1]]),
        (
            "[true is number, 2.0 is integer, null is null, 0 is false, [] is mapping]",
            [False, True, True, False, False],
        ),
        ("[0.3 is divisibleby 0.1, 2.0 is even, 'a' is lower, 'a' is upper]", [True, True, True, False]),
        ("['2024-02-28' | date_add(2), '2024-01-31' | date_add(months=1)]", ["2024-03-01", "2024-02-29"]),
        ("'2024-02-29' | date_add(years=-1, weeks=1)", "2023-03-07"),
        ("'2024-12-31T23:30:00Z' | date_add(hours=0.5)", "2025-01-01T00:00:00Z"),
        ("'2024-12-31T23:30:00+02:00' | date_add(1)", "2025-01-01T23:30:00+02:00"),
        (
            "['2024-01-01' | days_until('2024-03-01T01:00:00Z'), '2024-01-01' | days_since('2024-01-03')]",
            [60, -2],
        ),
        ("'2024-01-01' | seconds_until('2024-01-01T02:01:00+02:00')", 60),
        ("['2025-03-02T09:30:00Z' | date, '2025-03-02' | weekday]", ["2025-03-02", 7]),
        ("'2025-03-02T00:05:00' | date_format('%A %-d %b %Y, %I:%M %p')", "Sunday 2 Mar 2025, 12:05 AM"),
    ],
)
def test_results(evaluate, text, expected):
    assert json.dumps(evaluate(text)) == json.dumps(expected)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("'abc' | §int", 'read "abc" as a number'),
        ("'1,000' | §float", "as a number"),
        ("'nan' | §float", "as a number"),
        ("'1e999' | §float", "too large"),
        ("null | §int", "not null"),
        ("order.note | §length", "not null"),
        ("'ab' | §join", "needs a list, not text"),
        ("[1, true] | §sum", "has a boolean"),
        ("[1, 'a'] | §sort", "a number and text"),
        ("([] | §max) + 1", "there are no items"),
        ("lines | §map(attribute='size')", "`size` is absent from item 1"),
        ("lines | §selectattr('size.ml', 'gt', 1)", "`size.ml` is absent from item 1"),
        ("[[]] | §map('first')", "nothing for item 0"),
        ("1.5 | §round(0.5)", "a whole number for `precision`, not 0.5"),
        ("1.5 | §round(0, 'up')", "common, ceil, floor"),
        ("'%d' | §format('1')", "needs a number"),
        ("'%s %s' | §format(1)", "no value for `%s`"),
        ("'{}' | §format(1)", "more values than placeholders"),
        ("'%r' | §format(1)", "has no `%r`"),
        ("'a' | §matches('(' ~ '')", "not a valid pattern"),
        ("'01/02/2024' | §date_add(1)", "as a date"),
        ("'2023-02-29' | §weekday", "as a date"),
        ("'9999-12-31' | §date_add(1)", "years 1 to 9999"),
        ("'2024-01-01' | §date_format('%' ~ 'Q')", "no `%Q`"),
        ("1.5 is not §odd", "a whole number"),
    ],
)
def test_no_fault_is_hidden(evaluate, fault, text, says):
    assert says in fault(evaluate, text).message


AWKWARD = [
    None,
    True,
    0,
    -1,
    2.5,
    10**400,
    1e308,
    "",
    "a.0",
    "%d",
    "2024-01-31",
    [],
    [None, 1],
    ["a"],
    [{"a": []}],
    {"a": 1},
]


@pytest.mark.parametrize(("link", "table"), [("|", FILTERS), ("is", TESTS)])
def test_any_arguments_give_json_or_a_positioned_error(link, table):

    results = 0
    for name in filter(str.isidentifier, table):
        for arguments in ("", "(b)", "(b, b)", "(a, b)", "(1, b)", "(attribute=b)", "(a, a, b)"):
            try:
                expression = Expression(Source.of_file(f"a {link} {name}{arguments}", "f"))
            except ExpressionError:
                continue
            for scope in ({"a": a, "b": b} for a in AWKWARD for b in AWKWARD):
                try:
                    value = expression.evaluate(scope)
                except ExpressionError:
                    continue
                results += 1
                assert json.loads(json.dumps(value, allow_nan=False)) == value
    assert results > 5000


def test_the_manual_lists_every_filter_and_test():
    manual = (Path(__file__).parents[2] / "docs/expressions.md").read_text(encoding="utf-8")
    filters, tests = manual.split("## Filters")[1].split("## Tests")
    for section, table in ((filters, FILTERS), (tests, TESTS)):
        first_cells = " ".join(re.findall(r"^\| (`.*?) \| ", section, re.MULTILINE))
        assert set(re.findall(r"`([a-z_]+|[<>=!]+)[(`]", first_cells)) == set(table)
