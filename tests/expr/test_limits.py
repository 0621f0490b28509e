import pytest

from surestep.expr import ExpressionError, ExpressionSyntaxError, Template
from surestep.position import Source

BIG = "{% set big = 'a' * 1000000 %}"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("{{ range(10**12) }}", "at most 100,000 numbers"),
        ("{{ range(10**100) }}", "at most 100,000 numbers"),
        ("{{ 'a' * 10**10 }}", "10,000,000 characters"),
        ("{{ [0] * 10**10 }}", "units of work"),
        ("{{ 9**9**9 }}", "too large"),
        ("{{ 1.5 ** (10**900) }}", "too large"),
        ("{% set n = 99 %}" + "{% set n = n * n %}" * 60, "too large"),
        ("{% set s = 'ab' %}" + "{% set s = s ~ s %}" * 60, "10,000,000 characters"),
        ("{% set s = 'ab' %}" + "{% set s %}{{ s }}{{ s }}{% endset %}" * 60, "10,000,000 characters"),
        ("{% set s = [1] %}" + "{% set s = s + s %}" * 60, "units of work"),
        ("{% set s = [1] %}" + "{% set s = [s, s] %}" * 60, "units of work"),
        ("{% set s = [1] %}" + "{% set s = s | batch(1) %}" * 2000, "100 levels"),
        ("{% set s = [1] %}" + "{% set s = [1] | batch(3, s) %}" * 60, "units of work"),
        ("{% set s = 1 %}" + "{% set s = [s] %}" * 200, "100 levels"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "units of work"),
        (BIG + "{% for a in range(99) %}{{ big }}{% endfor %}", "10,000,000 characters"),
        (BIG + "{% for a in range(99999) %}{% set b = big | upper %}{% endfor %}", "units of work"),
        (BIG + "{{ big | replace('a', big) }}", "10,000,000 characters"),
        (BIG + "{{ range(99999) | join(big) }}", "10,000,000 characters"),
        (BIG + "{{ ([null] * 99999) | map('default', big) }}", "units of work"),
        (BIG + "{{ ([{}] * 99999) | map(attribute='a', default=big) }}", "units of work"),
        ("{{ [1] | batch(10**10, 0) }}", "units of work"),
        ("{{ 'a' | indent(10**10) }}", "from 0 to 1,000"),
        ("{{ 'a' | center(10**10) }}", "from 0 to 1,000"),
        ("{{ [1] | tojson(10**10) }}", "from 0 to 1,000"),
        ("{{ range(99999) | tojson(1000) }}", "10,000,000 characters"),
        ("{{ '%9999999999s' | format(1) }}", "from 0 to 1,000"),
        ("{{ '%.9999999999f' | format(1) }}", "from 0 to 1,000"),
        ("{{ 1.5 | round(10**10) }}", "100 places"),
        ("{{ ('a' * 60 ~ '!') is matches('^(a|aa)+$') }}", "more than 1 s"),
    ],
    ids=lambda text: text[-50:],
)
def test_too_much_is_refused_when_it_runs_and_not_before(text, says):
    template = Template(Source.of_file(text, "f"))
    with pytest.raises(ExpressionError, match=says):
        template.render({})


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}", "25 levels"),
        ("{% if a %}" * 5000, "25 levels"),
        ("{{ " + "not " * 5000 + "1 }}", "100 operations"),
        ("{{ " + "-" * 5000 + " 1 }}", "100 operations"),
        ("{{ 1" + " + 1" * 5000 + " }}", "100 operations"),
        ("{{ a" + ".b" * 5000 + "() }}", "no methods"),
        ("{{ a" + " | trim" * 5000 + " }}", "100 operations"),
        ("{{ " + "1 if a else " * 5000 + "1 }}", "100 operations"),
        ("{{ a | map(" + "'map', " * 5000 + "'trim') }}", "100 operations"),
        ("{{ a }}" * 40_000, "100,000 tokens"),
        ("{{ " + "9" * 5000 + " }}", "too large"),
        ("{{ a is matches('((a{999}){999}){999}') }}", "at most 10,000"),
        ("{{ a is matches('" + "a" * 1001 + "') }}", "1,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_too_much_source_is_refused(text, says):
    with pytest.raises(ExpressionSyntaxError, match=says):
        Template(Source.of_file(text, "f"))


def test_the_deepest_source_that_is_allowed_runs(render):
    assert (
        render(
            "{% if 1 %}" * 25 + "{{ " + "(" * 25 + "1" + " + 1" * 70 + ")" * 25 + " }}" + "{% endif %}" * 25
        )
        == "71"
    )


def test_large_honest_work_fits(render):
    rows = [{"name": f"row {n}", "price": 0.1} for n in range(50_000)]
    text = "{% for r in rows %}{{ loop.index }}/{{ rows | length }} {{ r.name | upper }}\n{% endfor %}"
    assert render(text, rows=rows).endswith("50000/50000 ROW 49999\n")
    assert render("{{ rows | selectattr('price', 'gt', 0) | sum('price') }}", rows=rows) == "5000.0"
    assert render("{{ long | trim }}", long="a" * 9_000_000) == "a" * 9_000_000
