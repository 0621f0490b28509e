import subprocess
import sys

import pytest
import pytest_lsp
from lsprotocol import types

from support.editor import COMMAND, Editor

pytestmark = pytest.mark.asyncio(loop_scope="session")
FLOW = "flows/triage.yaml"


@pytest.mark.parametrize(
    ("name", "right", "wrong", "finding"),
    [
        (FLOW, "goto: reply", "goto: replly", ("unknown-step", "replly")),
        ("prompts/reply.md", "queue", "qeue", ("unknown-field", "qeue")),
        ("prompts/tone.md", "kind }}", "note }}", ("maybe-missing", "note")),
        ("schemas/ticket.json", '"array"', '"arry"', ("bad-schema", '"arry"')),
        ("lib/shop.yaml", "hand_over", "nobody", ("unknown-step", "nobody")),
        ("tests/triage.test.yaml", "[sort,", "[srot,", ("unknown-step", "srot")),
        ("flows/triage.eval.yaml", "95%", "195%", ("bad-value", "195%")),
        ("flows/triage.eval.yaml", "sort", "hand_over", ("bad-value", "95%")),
    ],
)
async def test_an_unsaved_fault_is_marked_until_it_is_mended(editor, name, right, wrong, finding):
    sound = editor.text(name)
    await editor.type(name, sound.replace(right, wrong))
    assert editor.findings(name) == [finding]
    await editor.type(name, sound)
    assert editor.findings(name) == []


async def test_an_edit_to_a_schema_reaches_the_prompts_and_closing_it_clears_them(editor):
    schema = "schemas/ticket.json"
    await editor.type(schema, editor.text(schema).replace('"text"', '"body"'))
    assert editor.findings("prompts/sort.md") == [("unknown-field", "text")]
    editor.close(schema)
    await editor.until(lambda: not editor.findings("prompts/sort.md"))


async def test_a_file_that_goes_and_comes_on_disk_is_noticed(editor, write):
    await editor.at(FLOW, "§")
    schema = editor.text("schemas/ticket.json")
    (editor.folder / "schemas/ticket.json").unlink()
    await editor.until(lambda: editor.findings(FLOW) == [("missing-file", "../schemas/ticket.json")])
    write("schemas/ticket.json", schema)
    await editor.until(lambda: not editor.findings(FLOW))


async def test_a_test_file_follows_its_unsaved_workflow(editor):
    await editor.type(FLOW, editor.text(FLOW).replace("  hand_over:", "  hand_over: {set: 1}\n  other:"))
    assert editor.findings("tests/triage.test.yaml") == []
    await editor.type(FLOW, "steps: {sort: {prompt: {text: Hi}}}")
    assert editor.findings("tests/triage.test.yaml") == [("unknown-step", "hand_over")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("compose.yaml", "services:\n  web: {image: '{{ x.§'"),
        ("ci.yaml", "steps:\n  - run: make\n    §"),
        ("chart.test.yaml", "suite: chart\ntests: []\n§"),
        ("lone.eval.yaml", "metric: bleu\n§"),
        ("README.md", "{{ input.§"),
    ],
)
async def test_a_file_that_is_not_ours_gets_nothing(editor, name, text):
    at = await editor.type(name, text)
    assert editor.findings(name) == []
    assert not (await editor.client.text_document_completion_async(types.CompletionParams(**at))).items


SCALARS = [
    '"😀\\u00e9\\n\\" {{ inptu }}"',
    "'😀 it''s {{ inptu }}'",
    "|\n      😀\n      é😀 {{ inptu }}",
    ">-\n      😀\n\n      😀 {{ inptu }}",
    "😀 plain\n      😀 {{ inptu }}",
]


async def marks_and_mends(editor, text):
    at = await editor.type("new.yaml", text.replace("inptu", "in§ptu"))
    assert editor.findings("new.yaml") == [("unknown-name", "inptu")]
    here = types.Range(at["position"], at["position"])
    [action] = await editor.client.text_document_code_action_async(
        types.CodeActionParams(at["text_document"], here, types.CodeActionContext([]))
    )
    assert editor.applied(action.edit) == {"new.yaml": text.replace("inptu", "input")}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("scalar", SCALARS)
async def test_ranges_and_fixes_are_right_in_every_kind_of_scalar(editor, scalar, newline):
    await marks_and_mends(editor, f"steps:\n  a:\n    set: {scalar}\n".replace("\n", newline))


async def test_a_byte_order_mark_counts_where_the_editor_sends_it(editor):
    await marks_and_mends(editor, '\ufeffsteps: {a: {set: "😀\u2028{{ inptu }}"}}')


async def test_the_encoding_is_the_one_negotiated(tmp_path):
    client = await pytest_lsp.ClientServerConfig(server_command=[*COMMAND, "--stdio"]).start()
    general = types.GeneralClientCapabilities(position_encodings=["utf-8", "utf-16"])
    await client.initialize_session(types.InitializeParams(types.ClientCapabilities(general=general)))
    try:
        await marks_and_mends(Editor(client, tmp_path, "utf-8"), 'steps: {a: {set: "é😀 {{ inptu }}"}}')
    finally:
        await client.shutdown_session()
        await client.stop()


async def test_the_missing_extra_is_named():
    script = "import sys; sys.modules['pygls'] = None; from surestep.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "lsp"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "`lsp` extra" in done.stderr
