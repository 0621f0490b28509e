import random

import pytest
from jinja2 import nodes

from surestep.expr import Expression, ExpressionError, ExpressionSyntaxError, Template
from surestep.position import Source


def template(text):
    return Template(Source.of_file(text, "f"))


def expression(text):
    return Expression(Source.of_file(text, "f"))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("§{{ a > 1 }}", "without `{{ }}`"),
        ("a > §{{ b }}", "without `{{ }}`"),
        ("§", "Expected a value, but found the end"),
        ("a ==§ ", "Expected a value"),
        ("a §= 1", "use `==`"),
        ("a §&& b", "Use `and`"),
        ("§!a", "Use `not`"),
        ("a §AND b", "lower case"),
        ("a == §\u201cb\u201d", "straight quotes"),
        ("a == §'b", "never closed"),
        ("§(a", "never closed"),
        ("[a§)", "Expected `]`"),
        ("a.§[0]", "a name after the dot"),
        ("a is §'b'", "use `==`"),
        ("a > 2024-§01-05", "goes in quotes"),
        ("§1e999", "too large"),
        (r"§'\ud800'", "surrogate"),
        ("[x §for x in a]", "`map` and `select`"),
        ("a.b.§upper()", "`a.b | upper`"),
        ("a.§items()", "`a | items`"),
        ("a.§get('b')", "`a.KEY | default(…)`"),
        ("a | §round(1, 'ceil', 3)", "too many arguments"),
        ("a | §round(precison=1)", "Did you mean `precision`?"),
        ("a | §round(1, precision=1)", "twice"),
        ("a | §replace('a')", "needs the argument `new`"),
        ("a | §join(*b)", "Write the arguments out"),
        ("a | §map(atribute='b')", "`attribute=`"),
        ("a | §selectattr", "needs the argument `attribute`"),
        ("a | select(§b)", "in quotes"),
        ("a | select(§'gt')", "needs the argument `other`"),
        ("a | matches(§'(')", "not a valid pattern"),
        ("{§1: 2}", "keys are text"),
        ("a[§1, 2]", "one key"),
    ],
)
def test_bad_expressions(fault, text, says):
    error = fault(expression, text)
    assert (says in error.message, error.code) == (True, "syntax"), error.message


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a | §lenght", "Did you mean `length`?"),
        ("a is not §defnied", "Did you mean `defined`?"),
        ("a | §defined", "It is a test"),
        ("a | §random", "same result"),
        ("a | §attr('__class__')", "no filter `attr`"),
        ("a | map(§'uper')", "Did you mean `upper`?"),
        ("a | selectattr('b', §'equals', 1)", "Did you mean `equalto`?"),
        ("§len(a)", "`VALUE | length`"),
    ],
)
def test_unknown_filters_tests_and_functions(fault, text, says):
    error = fault(expression, text)
    assert (says in error.message, error.code) == (True, "unknown-name"), error.message


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a\n§{{ b } c", "no closing `}}`"),
        ("§{# a", "no closing `#}`"),
        ("§{% raw %}a", "no `{% endraw %}`"),
        ('Reply {{"a"§: 1}}', "{% raw %}"),
        ("{{ §}}", "Expected a value"),
        ("a\n{% §if a %}\n{% for b in c %}{% endfor %}", "no `{% endif %}`"),
        ("{% for a in b %}{% §endif %}", "Expected `{% endfor %}`"),
        ("{% §else %}", "no open block"),
        ("{% if a %}{% else §if b %}{% endif %}", "`{% elif %}`"),
        ("{% §fro a in b %}", "Did you mean `for`?"),
        ("{% §extends 'a.md' %}", "include"),
        ("{% §include 'a.md' %}", "no files"),
        ("{% §macro a() %}{% endmacro %}", "{% set name %}"),
        ("{% for a in b %}{% §break %}{% endfor %}", "Filter the loop"),
        ("{% §for a in b recursive %}{% endfor %}", "recursive"),
        ("{% set §ns.total = 1 %}", "`sum`"),
        ("{% set §loop = 1 %}", "is taken"),
        ("{% set §null = 1 %}", "Expected a name"),
        ("{% if false %}{{ a.§strip() }}{% endif %}", "`a | trim`"),
    ],
)
def test_bad_templates(fault, text, says):
    error = fault(template, text)
    assert (says in error.message, error.code) == (True, "syntax"), error.message


def test_whatever_parses_can_be_located_and_run():
    words = "a a.b a[0] 1 0 2.5 'x' null ( ) [ ] { } : , . + - * / ** ~ == < in not and or if else is | = ()"
    words = [*words.split(), "|first", "|d", "|map(", "range(", "is odd", "env.A", "loop"]
    shapes = [
        "{{ # }}",
        "{% if # %}{% endif %}",
        "{% for # in a %}{% endfor %}",
        "{% set # %}{% endset %}",
        "{% set # %}",
    ]
    chance, parsed = random.Random(0), 0
    for _ in range(20_000):
        text = chance.choice(shapes).replace("#", " ".join(chance.choices(words, k=chance.randint(1, 5))))
        try:
            compiled = template(text)
        except ExpressionSyntaxError as error:
            assert error.position.column <= len(text) + 1
            continue
        parsed += 1
        assert compiled.required_env_names <= compiled.env_names
        assert all(compiled.locate(node).column <= len(text) for node in compiled.ast.find_all(nodes.Node))
        try:
            compiled.evaluate({"a": [[1, 2]]})
        except ExpressionError as error:
            assert not isinstance(error, ExpressionSyntaxError)
    assert parsed > 500
