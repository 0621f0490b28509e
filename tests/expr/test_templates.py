from concurrent.futures import ThreadPoolExecutor

import pytest
from jinja2 import Environment, nodes

from surestep.expr import ConstantValue, ExpressionError, ListValue, ObjectValue, Template, TextValue
from surestep.position import Position, Source


def template(text):
    return Template(Source.of_file(text, "f"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ order.items }} {{ order.note }} {{ order.rush }}", '["tea", "café"] null false'),
        ('Reply {"a": {"b": 1}} 50% #1', 'Reply {"a": {"b": 1}} 50% #1'),
        ("{{ {'a': {'b': '}}'}}}}", '{"a": {"b": "}}"}}'),
        ("{% set again = sly %}{{ sly }} {{ again | trim }}", "{{ 7*7 }} {{ 7*7 }}"),
        ("{% raw %}{{ x }}{% if %}{% endraw %}{# gone {{ #}!", "{{ x }}{% if %}!"),
        ("{% if nope %}a{% elif order.paid > 5 %}b{% else %}c{% endif %}", "b"),
        (
            "{% for l in lines if l.size %}{{ loop.length }}{{ ',' if not loop.last }}{% endfor %}",
            "2,2",
        ),
        ("{% for n in [1, 2] %}{{ loop.previtem | d('-') }}{{ loop.nextitem | d('-') }}{% endfor %}", "-21-"),
        (
            "{% for a in [1, 2] %}{% for b in [5] %}{{ loop.index }}{% endfor %}{{ loop.index }}{% endfor %}",
            "1112",
        ),
        ("{% for l in lines if false %}a{% else %}none{% endfor %}", "none"),
        ("{% for k in {'b': 1, 'a': 2} %}{{ k }}{% endfor %}", "ba"),
        ("{% for k, v in {'b': 1} | items %}{{ k }}={{ v }}{% endfor %}", "b=1"),
        (
            "{% for kind, ls in lines | groupby('kind') %}{{ kind }}{{ ls | length }}{% endfor %}",
            "Drink2food1",
        ),
        ("{% set x = 0 %}{% for n in [1, 2] %}{% set x = x + n %}{{ x }}{% endfor %}{{ x }}", "120"),
        ("{% if true %}{% set a, b = 1, 2 %}{% endif %}{{ a + b }}", "3"),
        ("{% set note = order.nope %}{{ note | default('none') }}", "none"),
        ("a{% set t | trim | upper %} b{{ 1 }} {% endset %}{{ t }}{{ t }}", "aB1B1"),
    ],
)
def test_rendering(render, text, expected):
    assert render(text) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A:\n  {% for n in [1, 2] %}  \n  - {{ n }}\n  {% endfor %}\nB\n", "A:\n  - 1\n  - 2\nB\n"),
        ("{# why #}\na\n{% raw %}\n{{\n{% endraw %}\nb", "a\n{{\nb"),
        ("a {% if true %}b{% endif %}\nc", "a b\nc"),
        ("  {% if true %}b{% endif %}\nc", "  b\nc"),
        ("a \n{{- 1 -}}\n b {%- if true -%} c {%- endif %}", "a1bc"),
        (" {%+ if true +%}\na{% endif %}", " \na"),
        ("plain\ntext\n", "plain\ntext\n"),
    ],
)
def test_white_space(render, text, expected, newline):
    assert render(text.replace("\n", newline)) == expected


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("é\r\n{#- a\r\n-#}\r\n  {{ 1 }} {{\r\n order.§nope }}", "`order.nope` is absent"),
        ("{% for c in §sly %}{% endfor %}", "needs a list or an object, not text"),
        ("{% for §k, v in order %}{% endfor %}", "use `| items`"),
        ("{% set §a, b = [1] %}", "a list of 2, not a list of 1"),
        ("{% for n in [1] %}{% endfor %}{{ §n }}", "`n` is absent"),
        ("{% set n = order.§nope %}\n{{ n }}", "`order.nope` is absent"),
    ],
)
def test_faults(render, fault, text, says):
    assert says in fault(render, text).message


def test_only_printed_values_are_escaped_and_only_once():
    url = template("/{{ a }}/{% set b %}/{{ a }}{% endset %}{{ b }}")
    assert url.render({"a": "x/"}, lambda text: text.replace("/", "%2F")) == "/x%2F/%2Fx%2F"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ n }}", [1]),
        ("{{ n }}\n", [1]),
        (" {{ n }}", " [1]"),
        ("{{ n }}{{ n }}", "[1][1]"),
        ("{{ n }}{# a #}", "[1]"),
        ("{% if n %}{{ n }}{% endif %}", "[1]"),
        ("{{ '1' }}", "1"),
    ],
)
def test_only_a_sole_expression_keeps_its_type(text, expected):
    assert TextValue(Position("f"), template(text)).evaluate({"n": [1]}) == expected


def test_a_value_is_built_afresh_from_its_parts():
    here, inner = Position("f"), template("{{ n }}")
    fixed = ListValue(here, (ConstantValue(here, 1),))
    value = ObjectValue(here, {"a": fixed, "b": ListValue(here, (TextValue(here, inner),))}, {})
    value.evaluate({"n": 2})["a"].clear()
    assert value.evaluate({"n": 3}) == {"a": [1], "b": [3]}
    assert (fixed.is_constant, value.is_constant, list(value.templates())) == (True, False, [inner])


def test_the_tree_is_the_one_that_jinja_makes():
    text = "a{% for k, v in o | items if v is not odd %}{{ -v.a[1:] ~ range(2) }}{% else %}b{% endfor %}"
    ours = template(text)
    ours.render({"o": {}})
    assert ours.ast == Environment().parse(text)


def test_every_node_has_its_place():
    text = "x\n{% if a . b is not odd and (c) >= (1) %}\n"
    text += " {{ d[0] | round(precision = (2)) ** range(3) }}{% endif %}"
    parsed = template(text)

    def at(kind):
        places = map(parsed.locate, parsed.ast.find_all(kind))
        return [text.split("\n")[place.line - 1][place.column - 1 :].split()[0] for place in places]

    assert at(nodes.Getattr) + at(nodes.Test) + at(nodes.And) + at(nodes.Operand) == ["b", "odd", "and", ">="]
    assert at(nodes.Filter) + at(nodes.Keyword) == ["round(precision", "precision"]
    assert at(nodes.Pow) + at(nodes.Call) + at(nodes.Getitem) == ["**", "range(3)", "0]"]
    assert at(nodes.Name) == ["a", "c)", "d[0]", "range(3)"]
    assert all(parsed.locate(node).line <= 3 for node in parsed.ast.find_all(nodes.Node))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("{{ a.b[c] | join(d) }}{{ range(3) }}", "a c d"),
        ("{% set a = a %}{% set b = 1 %}{{ b }}", "a"),
        ("{% for x, y in xs if x %}{{ loop.index }}{{ y }}{% endfor %}{{ x }}", "x xs"),
        ("{% if c %}{% set a = 1 %}{% set b = 1 %}{% else %}{% set a = 2 %}{% endif %}{{ a }}{{ b }}", "b c"),
    ],
)
def test_free_names(text, names):
    assert template(text).names == set(names.split())


@pytest.mark.parametrize(
    ("text", "read", "required"),
    [
        ("{{ env.A }}{{ env['B'] | upper }}", "AB", "AB"),
        ("{{ env.A | default(env.B) }}{{ env.C or 'x' }}", "ABC", ""),
        ("{% if env.A is defined %}{{ env.A }}{% endif %}{{ env.B == 'x' }}", "AB", ""),
        ("{{ env.A if env.A else 'x' }}{{ env.B }}", "AB", "B"),
        ("{% if args.x %}{{ env.A }}{% endif %}{{ args.y | default(env.B) }}", "AB", "AB"),
        ("{% set key = env.A %}{{ key }}", "A", "A"),
        ("{% set key = env.A %}{{ key | default('') }}", "A", ""),
        ("{% set env = args %}{{ env.A }}", "", ""),
    ],
)
def test_environment_names(text, read, required):
    assert (template(text).env_names, template(text).required_env_names) == (set(read), set(required))


def test_a_stand_in_has_nothing_and_does_not_run():
    broken = Template.broken(Source.of_file("{{ env.A", "f"))
    assert (broken.ast, broken.constant, broken.sole, broken.names, broken.env_names) == (
        None,
        None,
        None,
        set(),
        set(),
    )
    with pytest.raises(ExpressionError, match="did not compile"):
        broken.render({})


def test_threads_share_a_template_from_its_first_use():
    shared = template("{% for _ in range(500) %}{% set m = n %}{{ m }}{% endfor %}")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: shared.render({"n": n}), range(32))) == [
            str(n) * 500 for n in range(32)
        ]
