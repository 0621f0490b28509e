import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio(loop_scope="session")
FLOW = "flows/triage.yaml"


@pytest.mark.parametrize(
    ("name", "marked", "said"),
    [
        ("prompts/sort.md", "input.te§xt", ["`input.text` is text.", "What the customer wrote."]),
        ("prompts/tone.md", "input.§kind", ['"refund" or "other"']),
        ("prompts/sort.md", "in§put", ["- `note`: text, if present"]),
        (FLOW, "rou§tes", ["The first match wins."]),
        (FLOW, "start: so§rt", ["Picks a queue."]),
    ],
)
async def test_hover_gives_the_type_and_the_description(editor, name, marked, said):
    hover = await editor.client.text_document_hover_async(types.HoverParams(**await editor.at(name, marked)))
    assert [each for each in said if each not in hover.contents.value] == []


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("{{ input.no§te | default('') }}", "may be absent, because the schema does not require `note`"),
        ("{{ steps.reply.out§put | default('') }}", "is absent, because that step has not finished yet"),
        ("{% if input.note %}{{ input.no§te }}{% endif %}", ""),
    ],
)
async def test_hover_says_why_a_value_may_be_absent(editor, text, why):
    at = await editor.type("prompts/sort.md", text)
    hover = await editor.client.text_document_hover_async(types.HoverParams(**at))
    assert hover.contents.value.partition("It ")[2].rstrip(".") == why


async def test_hover_does_not_call_a_misspelt_key_optional(editor):
    at = await editor.type("prompts/sort.md", "{{ input.tx§et }}")
    assert await editor.client.text_document_hover_async(types.HoverParams(**at)) is None


@pytest.mark.parametrize(
    ("name", "marked", "place"),
    [
        (FLOW, "goto: rep§ly", (FLOW, 15, "reply")),
        (FLOW, "prompts/so§rt.md", ("prompts/sort.md", 1, "")),
        (FLOW, "vars.li§mit", ("lib/shop.yaml", 1, "limit")),
        (FLOW, "state.mo§st", (FLOW, 13, "most")),
        ("prompts/reply.md", 'steps["so§rt"]', (FLOW, 6, "sort")),
        ("prompts/reply.md", "que§ue", (FLOW, 9, "queue")),
        ("prompts/sort.md", "input.te§xt", ("schemas/ticket.json", 9, "text")),
        ("prompts/sort.md", "to§ne.md", ("prompts/tone.md", 1, "")),
        ("lib/shop.yaml", "hand§_over", (FLOW, 19, "hand_over")),
        ("lib/shop.yaml", "tools§.py", ("tools.py", 3, "search")),
        ("tests/triage.test.yaml", "hand§_over", (FLOW, 19, "hand_over")),
    ],
)
async def test_definition(editor, name, marked, place):
    at = await editor.at(name, marked)
    assert editor.places(
        await editor.client.text_document_definition_async(types.DefinitionParams(**at))
    ) == [place]


@pytest.mark.parametrize("read", ["output.a.§b", "steps['add-up'].output.a.§b"])
async def test_definition_of_a_field_that_a_set_step_writes(editor, read):
    text = f"steps:\n  add-up:\n    set:\n      a:\n        b: 1\n    routes:\n      - when: {read}\n"
    at = await editor.type("flows/sum.yaml", text + "        end: 1\n      - end: 2\n")
    found = await editor.client.text_document_definition_async(types.DefinitionParams(**at))
    assert editor.places(found) == [("flows/sum.yaml", 5, "b")]


async def test_references_reach_libraries_and_tests(editor):
    params = types.ReferenceParams(
        context=types.ReferenceContext(False), **await editor.at(FLOW, "hand§_over:")
    )
    assert editor.places(await editor.client.text_document_references_async(params)) == [
        (FLOW, 14, "hand_over"),
        ("lib/shop.yaml", 5, "hand_over"),
        ("tests/triage.test.yaml", 8, "hand_over"),
    ]
