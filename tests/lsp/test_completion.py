import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio(loop_scope="session")
HEAD = "use: [../lib/shop.yaml]\ninput: ../schemas/ticket.json\nsteps:\n  first:\n    "
TAIL = "\n  hand_over: {set: 1}\n  last-one: {set: 2}\n"
FIELDS = {"text", "kind", "note", "lines"}


async def offered(editor, name, marked):
    at = await editor.type(name, marked)
    return {
        each.label: each
        for each in (await editor.client.text_document_completion_async(types.CompletionParams(**at))).items
    }


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ('set: "😀 {{ input.§ }}"', FIELDS),
        ('set: "{{ input.§', FIELDS),
        ('set: "{{ input.ki§"', FIELDS),
        ("set: {{ input.§", FIELDS),
        ("set: {{ input.§ }}", FIELDS),
        ('prompt: {text: "Hi {{ input.§', FIELDS),
        ("prompt:\n      text: |\n        It's {% for line in input.lines %}\n        {{ line.§", {"sku"}),
        ("set: \"{{ input['§", FIELDS),
        ('set: "{{ input.text | replace(input.§', FIELDS),
        ('set: "{{ (input.lines | first).§', {"sku"}),
        ("set: \"{{ input.lines | map(attribute='§", {"sku"}),
        ('set: "{{ vars.§', {"limit"}),
        ('set: "{{ steps.§', {"first", "hand_over", "last-one"}),
        ("set: {size: 1}\n    routes:\n      - when: output.§", {"size"}),
        ("set: 1\n    routes:\n      - when: input.kind == '§\n        end: 1", {"refund", "other"}),
        ("set: 1\n    routes: [{when: \"input.kind in ['refund', '§", {"refund", "other"}),
        ("set: 1\n    routes:\n      - goto: §", {"first", "hand_over", "last-one"}),
        ("set: 1\n    routes: [{goto: ha§", {"first", "hand_over", "last-one"}),
        ("set: 1\n    bad: a: b\n    routes:\n      - goto: §", {"first", "hand_over", "last-one"}),
        ("prompt: {text: Hi}\n    votes: vars.§", {"vars.limit"}),
        ('prompt: {text: Hi}\n    shots: {from: a.csv, count: "{{ va§', {"vars.limit"}),
        ("call: §", {"search"}),
        ("call: search\n    args: {§}", {"query"}),
        ("prompt: {text: Hi}\n    tools: [§", {"search"}),
        ("prompt: {text: Hi}\n    mode: §", {"auto", "prompted", "schema", "tool"}),
        ("prompt: {text: Hi}\n    repair:\n      §", {"attempts", "prompt"}),
        ("prompt: ../prompts/s§", {"sort.md", "tone.md", "reply.md"}),
        ("set: 1  # {{ input.§", set()),
        ("prompt:\n      text: |\n        Hello.§", set()),
    ],
)
async def test_what_is_offered_in_a_step(editor, step, expected):
    assert set(await offered(editor, "flows/new.yaml", HEAD + step + TAIL)) == expected


@pytest.mark.parametrize(
    ("step", "some", "absent"),
    [
        ("§", {"prompt", "set", "call"}, {"goto"}),
        ("set: 1\n    ro§", {"routes", "each"}, {"set", "prompt", "model"}),
        ("set: 1\n    routes:\n      - §", {"when", "goto"}, {"set"}),
        ("set: 1\n    routes:\n      - {goto: first, §}", {"when", "max"}, {"goto"}),
        ('set: "{{ §', {"input", "steps", "vars"}, {"output", "item"}),
        ('each: input.lines\n    set: "{{ it§', {"item", "index"}, {"output"}),
        ("prompt: {text: Hi}\n    routes:\n      - when: conf§", {"confidence"}, set()),
        ("prompt: {text: Hi}\n    routes:\n      - when: steps.first.§", {"confidence"}, set()),
        ("prompt: {text: Hi}\n    rules:\n      - message: m\n        check: §", {"output"}, {"confidence"}),
        (
            "prompt: {text: Hi}\n    each: input.lines\n    routes:\n      - when: §",
            {"output"},
            {"confidence"},
        ),
        ("set: 1\n    routes:\n      - when: §", {"output"}, {"confidence"}),
        ('set: "{{ input.text | §', {"upper", "default"}, {"input", "defined"}),
        ('set: "{{ input.note is not §', {"defined"}, {"input", "default"}),
    ],
)
async def test_keys_and_names_are_those_of_the_place(editor, step, some, absent):
    labels = set(await offered(editor, "flows/new.yaml", HEAD + step + TAIL))
    assert (some - labels, absent & labels) == (set(), set())


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("prompts/reply.md", "😀\r\n{{ steps.sort.output.§\r\nMore {{ text", {"queue"}),
        ("prompts/reply.md", "{% if state.§", {"most"}),
        ("prompts/tone.md", "{{ input.§", FIELDS),
        ("prompts/sort.md", '{% include "§', {"tone.md", "reply.md"}),
        ("lib/shop.yaml", "defaults:\n  on_error: {goto: §", {"sort", "reply", "hand_over"}),
        ("tests/triage.test.yaml", "replies:\n      §", {"sort", "reply", "hand_over"}),
        ("tests/triage.test.yaml", "input: {kind: §", {"refund", "other"}),
        ("flows/triage.eval.yaml", "sure: {§}", {"sort", "reply", "hand_over"}),
    ],
)
async def test_what_is_offered_in_other_files(editor, name, text, expected):
    head = "workflow: ../flows/triage.yaml\ncases:\n  - name: a\n    " * name.startswith("tests")
    assert set(await offered(editor, name, head + text)) == expected


@pytest.mark.parametrize(
    ("step", "label", "completed"),
    [
        ('set: "😀 {{ input.ki§ }}"', "kind", 'set: "😀 {{ input.kind }}"'),
        ('set: "{{ steps.la§ }}"', "last-one", "set: \"{{ steps['last-one'] }}\""),
        ("prompt: {text: Hi}\n    votes: vars.l§", "vars.limit", "prompt: {text: Hi}\n    votes: vars.limit"),
        ("set: 1\n    rou§", "routes", "set: 1\n    routes: "),
        ("prompt: ../prompts/so§", "sort.md", "prompt: ../prompts/sort.md"),
    ],
)
async def test_an_item_replaces_what_was_typed(editor, step, label, completed):
    item = (await offered(editor, "flows/new.yaml", HEAD + step + TAIL))[label]
    assert editor.edited("flows/new.yaml", [item.text_edit]) == HEAD + completed + TAIL
