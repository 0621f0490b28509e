import json

import pytest
import pytest_lsp
from lsprotocol import types

from support.editor import COMMAND, Editor

TICKET = {
    "type": "object",
    "required": ["text", "kind", "lines"],
    "properties": {
        "text": {"type": "string", "description": "What the customer wrote."},
        "kind": {"enum": ["refund", "other"]},
        "note": {"type": "string"},
        "lines": {
            "type": "array",
            "items": {"type": "object", "required": ["sku"], "properties": {"sku": {"type": "string"}}},
        },
    },
}
PROJECT = {
    "schemas/ticket.json": json.dumps(TICKET, indent=1),
    "prompts/sort.md": '😀 {{ input.text }}\n{% include "tone.md" %}\n',
    "prompts/tone.md": "Be kind about {{ input.kind }}.\n",
    "prompts/reply.md": '😀 {{ steps.sort.output.queue }} {{ steps["sort"].visits }}, steps.sort\n',
    "lib/shop.yaml": """\
vars: {limit: 5}
tools:
  search: {python: "../tools.py:search", input: {properties: {query: {type: string}}}}
defaults:
  on_error: {goto: hand_over}
""",
    "tools.py": "open(__file__ + '.ran', 'w')\n\ndef search(query): ...\n",
    "flows/triage.yaml": """\
version: 1
use: [../lib/shop.yaml]
input: ../schemas/ticket.json
start: sort
steps:
  sort:
    description: Picks a queue.
    prompt: ../prompts/sort.md
    output: {type: object, required: [queue], properties: {queue: {enum: [sales, support]}}}
    routes:
      - when: steps.sort.output.queue == 'sales'
        goto: reply
        with: {most: "{{ vars.limit }}"}
      - {goto: "hand_over"}
  reply:
    prompt: ../prompts/reply.md
    routes:
      - end: '😀 {{ steps.sort.visits + state.most }}'
  hand_over:
    set: person
""",
    "flows/triage.eval.yaml": "sure: {sort: 95%}\n",
    "tests/triage.test.yaml": """\
workflow: ../flows/triage.yaml
cases:
  - name: sort
    input: {text: sort, kind: other, lines: []}
    replies:
      sort: [{queue: support}]
    expect:
      path: [sort, hand_over]
      events: [{type: step_started, step: sort, visit: sort.0, definition: "triage.yaml#sort"}]
""",
}


@pytest_lsp.fixture(
    config=pytest_lsp.ClientServerConfig(server_command=COMMAND), scope="session", loop_scope="session"
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    await lsp_client.initialize_session(
        types.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code"))
    )
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def editor(client, write, tmp_path):
    """With a small project as its only folder."""

    def change_folders(added, removed):
        event = types.WorkspaceFoldersChangeEvent(added, removed)
        client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))

    for name, text in PROJECT.items():
        write(name, text)
    editor, folder = Editor(client, tmp_path), types.WorkspaceFolder(tmp_path.as_uri(), "project")
    change_folders([folder], [])
    yield editor
    for name in [*editor.buffers]:
        editor.close(name)
    change_folders([], [folder])
    assert not (tmp_path / "tools.py.ran").exists()
