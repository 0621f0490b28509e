"""What an editor reads from a checked program. `«` and `»` mark a range, and `§` a cursor."""

import re

import pytest

from surestep.check import check_file
from surestep.check.types.display import describe
from surestep.position import Position

HEAD = """\
input:
  type: object
  required: [kind, lines]
  properties:
    kind: {enum: [bug, refund]}
    note: {type: string}
    first-name: {type: string}
    lines: {type: array, items: {type: object, required: [sku], properties: {sku: {type: integer}}}}
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def checked(text, **others):
    return check_file("w.yaml", {"w.yaml": re.sub("[«»§]", "", text), **others})


def place(text, mark, file="w.yaml"):
    lines = re.sub("[«»§]", "", text.partition(mark)[0]).split("\n")
    return Position(file, len(lines), len(lines[-1]) + 1)


def fixed(text, fix):
    lines = text.split("\n")
    line = lines[fix.line - 1]
    lines[fix.line - 1] = line[: fix.column - 1] + fix.text + line[fix.end_column - 1 :]
    return "\n".join(lines)


@pytest.mark.parametrize(
    "steps",
    [
        'a: {set: "日本 {{ input.«note» }}"}',
        "a: {set: '{{ input.kind == «''feature''» }}'}",
        'a: {set: "{{ input[«\\"nothing\\"»] }}"}',
        "a:\n    set: |\n      Dear\n      {{ «reader» }}\n",
        'a: {set: "{{ input.kind «+» 1 }}"}',
        "a: {set: 1, «colour»: red}",
        'a: {set: 1, routes: [{goto: «"nowhere"»}]}',
        "a: {set: 1, retry: «[1, 2]»}",
        "a:\n    set: 1\n    routes:\n      - end: 1\n      - «when: output\n        end: [2]»\n\n",
    ],
)
def test_a_finding_has_the_range_of_what_is_wrong(steps):
    text = f"{HEAD}steps:\n  {steps}"
    [found] = checked(text).diagnostics
    assert Position("w.yaml", found.line, found.column) == place(text, "«")
    assert Position("w.yaml", found.end_line, found.end_column) == place(text, "»")


@pytest.mark.parametrize(
    ("rest", "slip", "meant"),
    [
        ('steps: {a: {set: "{{ %s.kind }}"}}', "inptu", "input"),
        ('steps: {a: {set: "{{ %s }}"}}', "kind", "input.kind"),
        ('steps: {a: {set: "{{ input.%s }}"}}', "knid", "kind"),
        ("steps: {a: {set: \"{{ input['%s'] is defined }}\"}}", "first_name", "first-name"),
        ("steps: {a: {set: \"{{ input.kind == '%s' }}\"}}", "refnd", "refund"),
        ('steps: {a: {set: "{{ input.kind | %s }}"}}', "len", "length"),
        ('steps: {a: {set: "{%% if input.note %%}x{%% %s %%}"}}', "endfi", "endif"),
        ("steps: {a: {set: 1, %s: [{end: 1}]}}", "rotues", "routes"),
        ('steps: {a: {set: 1, routes: [{goto: "%s"}]}, review: {set: 2}}', "reveiw", "review"),
        ('steps: {draft: {set: 1, routes: [{end: "{{ steps.%s.output }}"}]}}', "darft", "draft"),
        ("tools: {search: {}}\nsteps: {a: {call: %s}}", "serach", "search"),
        ("steps: {a: {set: %s, output: {enum: [small, large]}}}", "smal", "small"),
        ("steps: {a: {set: {%s: 1}, output: {required: [size], properties: {size: {}}}}}", "szie", "size"),
        ("steps: {a: {prompt: {text: Hi}, params: {%s: 0}}}", "temprature", "temperature"),
        ("steps: {a: {prompt: prompts/%s}}", "gret.md", "greet.md"),
    ],
)
def test_a_slip_with_one_reading_has_a_fix(write, rest, slip, meant):
    write("prompts/greet.md", "Hello.")
    [found] = checked(HEAD + rest % slip).diagnostics
    assert fixed(HEAD + rest % slip, found.fix) == HEAD + rest % meant
    assert checked(HEAD + rest % meant).diagnostics == []


@pytest.mark.parametrize(
    "steps",
    [
        "{a: {set: 1, routes: [{when: input.note, goto: step1}, {when: input.lines, goto: step2}, "
        "{goto: step}]}, step1: {set: 1}, step2: {set: 2}}",
        '{a: {set: "{{ input.first_name }}"}}',
        "{a: {set: 1, routes: [{end: 1}], rotues: []}}",
    ],
    ids=["two as near", "no name after a dot", "the key is there already"],
)
def test_a_suggestion_that_might_be_wrong_is_no_fix(steps):
    [found] = checked(f"{HEAD}steps: {steps}").diagnostics
    assert "Did you mean" in found.message
    assert found.fix is None


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ input.ki§nd }}", '"bug" or "refund"'),
        ("{{ in§put.kind }}", "an object"),
        ("{{ input['ki§nd'] }}", '"bug" or "refund"'),
        ("{% if input.kind != 'bug' %}{{ input.§kind }}{% endif %}", '"refund"'),
        ("{% if input.kind != 'bug' %}{% endif %}{{ input.§kind }}", '"bug" or "refund"'),
        ("{{ input.no§te | default(1) }}", "text or absent"),
        ("{% for line in input.lines %}{{ line.sk§u }}{% endfor %}", "a whole number"),
        ("{{ input.lines | map(attribute='sku') | jo§in }}", "text"),
        ("{{ ran§ge(3) }}", "a list with a length of at least 3"),
        ("Pla§in {{ input.kind }}", None),
    ],
)
def test_the_type_at_a_position(template, expected):
    text = f'{HEAD}steps:\n  a:\n    set: "{template}"'
    found = [describe(each.type_of(each.node)) for each in checked(text).readings_at(place(text, "§"))]
    assert found == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("step", "added"),
    [
        ('set: "{{ in§put }}"', []),
        ('{each: input.lines, set: "{{ it§em }}"}', ["index", "item"]),
        ('set: "{% for line in input.lines %} {{ li§ne }} {% endfor %}"', ["line", "loop"]),
        ('set: "{% for line in input.lines %} {% endfor %} {{ in§put }}"', []),
        ('{set: 1, routes: [{when: "out§put > 0", end: 1}, {end: 2}]}', ["calls", "output", "text"]),
    ],
)
def test_the_scope_at_a_position(step, added):
    text = f"{HEAD}steps:\n  a:\n    {step}"
    [reading] = checked(text).readings_at(place(text, "§"))
    assert set(reading.scope.names()) == {"input", "run", "state", "steps", *added}


def test_a_shared_prompt_is_read_in_the_scope_of_each_step(tmp_path):
    steps = """steps:
  a: {set: 1, routes: [{goto: b, with: {n: 1}}]}
  b: {prompt: p.md, each: input.lines, routes: [{goto: c, with: {n: two}}]}
  c: {prompt: p.md}
"""
    program = checked(HEAD + steps, **{"p.md": "Say\n{{ state.n }}"})
    here = Position(str(tmp_path / "p.md"), 2, 10)
    assert {describe(each.type_of(each.node)) for each in program.readings_at(here)} == {'"two"', "1"}
    assert sorted("item" in each.scope.names() for each in program.readings_at(here)) == [False, True]


def test_a_buffer_stands_in_for_its_file_alone(write):
    path = write("flows/w.yaml", "steps: {a: {prompt: ../p.md}}")
    prompt = write("p.md", "{{ nobody }}")
    assert check_file(path).has_errors
    assert check_file(path, {prompt: "\ufeffHello.\r\n"}).diagnostics == []
    [found] = check_file("flows/w.yaml", {prompt: "Hello,\r\n{{ you }}"}).diagnostics
    assert (found.file, found.line, found.column) == ("p.md", 2, 4)
