import re

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

pytestmark = pytest.mark.asyncio(loop_scope="session")
FLOW = "flows/triage.yaml"
TEST = "tests/triage.test.yaml"


async def renamed(editor, name, marked, to):
    params = types.RenameParams(new_name=to, **await editor.at(name, marked))
    return editor.applied(await editor.client.text_document_rename_async(params))


@pytest.mark.parametrize(
    ("name", "marked"), [(FLOW, "  so§rt:"), ("prompts/reply.md", "steps.sort§"), (TEST, "[§sort,")]
)
async def test_a_step_is_renamed_wherever_it_is_named_and_nowhere_else(editor, name, marked):
    assert await renamed(editor, name, marked, "pick") == {
        FLOW: re.sub(r"sort(?!\.md)", "pick", editor.text(FLOW)),
        "prompts/reply.md": editor.text("prompts/reply.md").replace("sort", "pick", 2),
        "flows/triage.eval.yaml": "sure: {pick: 95%}\n",
        TEST: re.sub(r"(?<!name: )(?<!text: )sort", "pick", editor.text(TEST)),
    }


async def test_a_name_with_a_hyphen_is_read_with_brackets(editor):
    texts = await renamed(editor, FLOW, "  so§rt:", "pick-one")
    assert "when: steps['pick-one'].output" in texts[FLOW]
    assert """'😀 {{ steps["pick-one"].visits""" in texts[FLOW]


async def test_it_reaches_libraries_profiles_and_the_tests_of_a_caller(editor, write):
    write("flows/triage.yaml", editor.text(FLOW) + "profiles: {p: {defaults: {system: ../prompts/p.md}}}\n")
    write("prompts/p.md", "{{ steps.hand_over.visits }}")
    write("outer.yaml", "steps: {hand_over: {workflow: flows/triage.yaml, args: '{{ input }}'}}")
    case = "workflow: outer.yaml\ncases: [{name: a, expect: {path: [hand_over, hand_over.%s]}}]"
    write("outer.test.yaml", case % "hand_over")
    texts = await renamed(editor, FLOW, "hand§_over:", "person")
    assert set(texts) == {FLOW, TEST, "lib/shop.yaml", "prompts/p.md", "outer.test.yaml"}
    assert texts["outer.test.yaml"] == case % "person"


SHARER = "steps:\n  sort: {set: {queue: a}, routes: [{goto: b}]}\n  b: {prompt: prompts/reply.md}"


@pytest.mark.parametrize(
    ("files", "name", "reason"),
    [
        ({}, "reply", "There is a step `reply` already"),
        ({}, "a b", "can't name a step"),
        ({"other.yaml": SHARER}, "pick", "prompts/reply.md is shared with other.yaml"),
        ({"other.yaml": SHARER + "]"}, "pick", "First mend other.yaml"),
        ({"prompts/reply.md": "{{ steps.sort."}, "pick", "First mend prompts/reply.md"),
        ({"prompts/reply.md": "{% set all = steps %}{{ all.sort.visits }}"}, "pick", "would break"),
        ({TEST: "workflow: ../flows/triage.yaml\ncases: [sort"}, "pick", "First mend tests/"),
    ],
)
async def test_a_rename_that_would_break_something_is_refused(editor, write, files, name, reason):
    for path, text in files.items():
        write(path, text)
    with pytest.raises(JsonRpcException, match=reason):
        await renamed(editor, FLOW, "  so§rt:", name)


async def test_it_reaches_each_key_of_an_event_that_names_the_step(editor, write):
    write("outer.yaml", "steps: {hand_over: {workflow: flows/triage.yaml, args: '{{ input }}'}}")
    case = "workflow: %s\ncases: [{name: a, expect: {events: [%s]}}]"
    own = "{to: NAME}, {$not: {to: NAME}}, {wait: NAME.0}, {route: 'triage.yaml#NAME/routes/0'}"
    cases = {
        TEST: case % ("../flows/triage.yaml", own),
        "outer.test.yaml": case % ("outer.yaml", "{step: hand_over.sort, to: NAME}, {to: hand_over}"),
    }
    for path, text in cases.items():
        write(path, text.replace("NAME", "hand_over"))
    texts = await renamed(editor, FLOW, "hand§_over:", "person")
    for path, text in cases.items():
        assert texts[path] == text.replace("NAME", "person")


@pytest.mark.parametrize("name", ["true", "007", "null"])
async def test_a_name_that_yaml_would_not_read_as_text_gets_quotes(editor, name):
    texts = await renamed(editor, FLOW, "hand§_over:", name)
    assert f'{{goto: "{name}"}}' in texts[FLOW] and f'{{goto: "{name}"}}' in texts["lib/shop.yaml"]
    assert f'path: [sort, "{name}"]' in texts[TEST]


async def test_a_condition_inside_braces_gets_quotes_with_its_brackets(editor, write):
    text = """\
steps:
  one:
    set: "{{ input }}"
    routes:
      - {when: &odd %s, end: 1}
      - when: %s
        end: 2
      - end: 3
    rules: [{check: *odd, message: Odd.}]
"""
    write("w.yaml", text % ('steps.one.visits > 1 or input == "a" ~ steps.one.visits', "steps.one.output"))
    texts = await renamed(editor, "w.yaml", "  o§ne:", "a-b")
    quoted = r""" "steps['a-b'].visits > 1 or input == \"a\" ~ steps['a-b'].visits" """.strip()
    assert texts["w.yaml"] == (text % (quoted, "steps['a-b'].output")).replace("one:", "a-b:")
