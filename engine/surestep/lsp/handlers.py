"""Joins each message of the protocol to the file that answers it."""

from lsprotocol import types

from surestep.lsp.completion import TRIGGERS, completions
from surestep.lsp.definition import definitions
from surestep.lsp.hover import hover
from surestep.lsp.quick_fixes import quick_fixes
from surestep.lsp.references import references
from surestep.lsp.rename import rename, renamed_at
from surestep.lsp.server import Server


def create_server() -> Server:
    server = Server()
    _follow_changes(server)
    _answer_requests(server)
    return server


def _follow_changes(server: Server) -> None:
    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        server.take_folders()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        server.take_buffer(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        server.take_buffer(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.take_buffer(params.text_document.uri, is_open=False)

    def look_again() -> None:
        server.take_folders()
        server.project.search_again()
        server.check_soon()

    for method in (
        types.TEXT_DOCUMENT_DID_SAVE,
        types.WORKSPACE_DID_CHANGE_WATCHED_FILES,
        types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS,
    ):
        server.feature(method)(lambda params: look_again())


def _answer_requests(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=TRIGGERS))
    def complete(params: types.CompletionParams) -> types.CompletionList:
        return types.CompletionList(
            is_incomplete=False, items=completions(server.cursor(params.text_document.uri, params.position))
        )

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def describe(params: types.HoverParams) -> types.Hover | None:
        return hover(server.cursor(params.text_document.uri, params.position))

    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    def define(params: types.DefinitionParams) -> list[types.Location]:
        return server.locations(definitions(server.cursor(params.text_document.uri, params.position)))

    @server.feature(types.TEXT_DOCUMENT_REFERENCES)
    def refer(params: types.ReferenceParams) -> list[types.Location]:
        cursor = server.cursor(params.text_document.uri, params.position)
        return server.locations(references(cursor, params.context.include_declaration))

    @server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
    def prepare_rename(params: types.PrepareRenameParams) -> types.Range | None:
        with server.refusing():
            mention = renamed_at(server.cursor(params.text_document.uri, params.position))
        return server.locations([mention.span])[0].range if mention else None

    @server.feature(types.TEXT_DOCUMENT_RENAME)
    def rename_step(params: types.RenameParams) -> types.WorkspaceEdit:
        with server.refusing():
            edits = rename(server.cursor(params.text_document.uri, params.position), params.new_name)
        changes: dict[str, list[types.TextEdit]] = {}
        for location, text in zip(server.locations(edits), edits.values(), strict=True):
            changes.setdefault(location.uri, []).append(types.TextEdit(location.range, text))
        return types.WorkspaceEdit(changes)

    options = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, options)
    def fix(params: types.CodeActionParams) -> list[types.CodeAction]:
        uri = params.text_document.uri
        document = server.cursor(uri, params.range.start).document
        return list(quick_fixes(server.project, document, uri, params.range))
