import decimal
import json
import pickle
from types import MappingProxyType

import pytest

from surestep.expr import Expression, ExpressionSyntaxError
from surestep.position import Source


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("order.items", ["tea", "café"]),
        ("order['paid']", 20),
        ("lines.0.size.ml", 300),
        ("lines[-1].name[0]", "a"),
        ("order.items[2 / 2]", "café"),
        ("'abcd'[1:3] ~ [1, 2, 3][::-2]", "bc[3, 1]"),
        (
            "[null, none, None, true, (1, 2), {'a': {'b': 1_000}}]",
            [None, None, None, True, [1, 2], {"a": {"b": 1000}}],
        ),
        (r"'\b\d\n\u00e9\ud83d\ude00\\n'", "\\b\\d\né😀\\n"),
        ("0.1 + 0.2", 0.3),
        ("3 * 19.99", 59.97),
        ("1.1 - 1", 0.1),
        ("0.3 / 0.1", 3.0),
        ("1 / 3 * 3", 1.0),
        ("0.3 // 0.1", 3),
        ("0.3 % 0.1", 0.0),
        ("[-7 // 2, -7 % 2, -7.5 % 2]", [-4, 1, 0.5]),
        ("[1.1 ** 2, 2 ** 10, 2 ** -1, 9 ** 0.5, 0.0 ** 0]", [1.21, 1024, 0.5, 3.0, 1.0]),
        ("2 ** 3 ** 2", 512),
        ("[-0.0, 0 * -1.5]", [0.0, 0.0]),
        ("['a' + 'b', [1] + [2], 'ab' * 2, 2 * [0], 'a' * -1]", ["ab", [1, 2], "abab", [0, 0], ""]),
        ("true ~ null ~ 1.5 ~ {'é': [false]}", 'truenull1.5{"é": [false]}'),
        ("[true == 1, false == 0, [true] == [1], {'a': 1} == {'a': true}, true in [1]]", [False] * 5),
        ("[1 == 1.0, {'a': 1, 'b': [2]} == {'b': [2.0], 'a': 1}, 1 != '1', 0 < 1 <= 1]", [True] * 4),
        (
            "['a' in 'cat', 'paid' in order, 1 in order, [1] in [[1]], 3 not in [1]]",
            [True, True, False, True, True],
        ),
        ("[0 or 'b', 'a' and 0, 'a' if 0, 'a' if 0 else 'b']", ["b", 0, "", "b"]),
        ("false and 1 / 0", False),
        ("1 is odd if true else 2", True),
        ("sly", "{{ 7*7 }}"),
    ],
)
def test_values(evaluate, text, expected):
    assert json.dumps(evaluate(text)) == json.dumps(expected)


@pytest.mark.parametrize(
    "absent", ["nope", "order.nope", "order.nope.a[0].b", "order.note.a", "lines[3]", "([] | first)"]
)
def test_an_absent_value_can_be_tested(evaluate, absent):
    holding = [
        "X is undefined",
        "X is not defined",
        "not X",
        "X != null",
        "X != X",
        "X is not none",
        "X or true",
    ]
    for test in [*holding, "X | default(true)", "X | default(X) | default(true)", "(X and X > 1) == false"]:
        assert evaluate(test.replace("X", absent)) is True, test


@pytest.mark.parametrize(
    "use",
    [
        "X",
        "X.deeper",
        "X + 1",
        "X ~ ''",
        "X > 1",
        "X in [1]",
        "1 in X",
        "[X]",
        "{'a': X}",
        "X | length",
        "0 or X",
        "-X",
        "lines[X]",
        "X[1:]",
        "X is odd",
        "[1] | join(X)",
    ],
)
def test_any_other_use_names_the_absent_value(evaluate, fault, use):
    assert "`order.nope` is absent" in fault(evaluate, use.replace("X", "order.§nope")).message


def test_default_covers_null_but_no_other_false_value(evaluate):
    assert evaluate("[order.note, order.zero, order.tag, order.rush] | map('default', 7)") == [
        7,
        0,
        "",
        False,
    ]
    assert evaluate("[order.note | d(7), order.zero | d(7), order.zero | d(7, true), 1 | d(1 / 0)]") == [
        7,
        0,
        7,
        1,
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("1 + 2 + (4 §/ (order.zero))", "divides by zero"),
        ("1 §// 0", "divides by zero"),
        ("1.5 §% 0", "divides by zero"),
        ("0 §** -1", "divides by zero"),
        ("(-8) §** 0.5", "not a real number"),
        ("1e308 §* 10", "too large"),
        ("10 ** 400 §/ 3", "too large"),
        ("true §+ 1", "a boolean and a number"),
        ("'a' §+ 1", "use `~`"),
        ("'%s' §% 1", "`format`"),
        ("1 < 2 §<= 'a'", "a number and text"),
        ("order.note §> 1", "null and a number"),
        ("false §< true", "have an order"),
        ("1 §not  in 'a'", "only text"),
        ("'a' §in null", "not in null"),
        ("§-'a'", "needs a number"),
        ("lines[§true]", "whole number"),
        ("lines[§3].name", "`lines[3]` is absent: it is read from a list of length 3"),
        ("order.note.§text", "it is read from null"),
        ("order.§__class__", "is absent"),
        ("sly.§upper", "is absent"),
        ("lines[§::0]", "step"),
        ("{order.§paid: 1}", "key must be text"),
        ("true and\n  lines | §upper", "`upper` needs text, not a list"),
    ],
)
def test_faults_point_at_their_cause(evaluate, fault, text, says):
    error = fault(evaluate, text)
    assert says in error.message
    assert not isinstance(error, ExpressionSyntaxError)


def test_a_result_shares_nothing_with_the_scope(evaluate):
    data = {"a": [1]}
    evaluate("data", data=data)["a"].append(2)
    assert data == {"a": [1]}


def test_a_condition_is_false_when_absent():
    condition = Expression(Source.of_file("env.A", "f"))
    assert condition.test({"env": MappingProxyType({"A": "1"})}) is True
    assert condition.test({}) is False


def test_the_programs_decimal_context_changes_nothing(evaluate):
    with decimal.localcontext(prec=2, traps=[decimal.Inexact, decimal.FloatOperation]):
        assert evaluate("[3 * 19.99, [10.11, 20.2] | sum, 123.455 | round(2)]") == [59.97, 30.31, 123.46]


def test_an_error_survives_pickling(evaluate, fault):
    error = pickle.loads(pickle.dumps(fault(evaluate, "1 | §nope")))
    assert (str(error), error.code) == ("f:1:5: There is no filter `nope`.", "unknown-name")
