"""A workflow's `tools`."""

from collections.abc import Callable, Mapping
from pathlib import Path

from surestep.documents.nodes import ListNode, Node
from surestep.expr import Template
from surestep.position import Position
from surestep.spec import format
from surestep.spec.compiled import (
    CommandSource,
    Flow,
    HttpSource,
    McpSource,
    PythonSource,
    SuppliedSource,
    Tool,
    ToolSource,
    WorkflowSource,
)
from surestep.spec.compiler import Compiler
from surestep.spec.schema import Schema
from surestep.spec.section import Section, named_members, refuse
from surestep.spelling import correction, did_you_mean
from surestep.values import Json, shorten

_MAX_NAME_LENGTH = 64
_HINTS = dict.fromkeys(("url", "method", "headers", "query", "body"), "It belongs under `http`.")


class Tools:
    def __init__(
        self,
        compiler: Compiler,
        workflow: Section,
        flow_id: str,
        folder: Path,
        load_flow: Callable[[Node], Flow | None],
    ) -> None:
        self._load_flow = load_flow
        self._compiler = compiler
        self._files = compiler.files
        self._flow_id = flow_id
        self._folder = folder
        table = workflow.mapping("tools", "a mapping of names to tools")
        self._is_known = table is not None or "tools" not in workflow
        self.declared = {
            name: self._tool(name, position, node)
            for name, position, node in named_members(self._files, table, "tool")
        }

    def find(self, name: str, position: Position) -> Tool:
        """The tool of this name, or a stand-in of which nothing is known."""
        if name in self.declared:
            return self.declared[name]
        if self._is_known:
            advice = did_you_mean(name, self.declared) or " Declare it under the workflow's `tools`."
            message = f"There is no tool `{shorten(name)}`.{advice}"
            self._files.fail(position, "unknown-tool", message, correction(name, self.declared))
        return self._stand_in(name, position)

    def _stand_in(self, name: str, position: Position) -> Tool:
        return Tool(
            id=f"{self._flow_id}#tools/{name}",
            name=name,
            position=position,
            folder=self._folder,
            source=SuppliedSource(),
            input=Schema.unknown(),
            output=Schema.unknown(),
        )

    def _tool(self, name: str, position: Position, node: Node) -> Tool:
        if name == "final_response":
            message = "`final_response` is the tool through which a model gives its output. Rename this one."
            self._files.report(position, "format", message)
        elif len(name) > _MAX_NAME_LENGTH or not name.isascii():
            message = f"Providers take tool names of at most {_MAX_NAME_LENGTH} ASCII characters. Rename it."
            self._files.report(position, "format", message)
        if node.value is None and node.is_sound:
            advice = " Write `{}` for one that the embedding program supplies."
            node = refuse(self._files, node, "a tool", "a mapping", advice)
        section = Section(self._files, node, format.Tool, "a tool", _HINTS)
        if not section.is_mapping:
            return self._stand_in(name, position)
        source = self._source(name, section)
        if source is None:
            return self._stand_in(name, position)
        flow = source.flow if isinstance(source, WorkflowSource) else None
        content = self._compiler.schema_in(section, "output") or (flow.output if flow else None)
        ok = self._ok(section, source)
        return Tool(
            id=f"{self._flow_id}#tools/{name}",
            name=name,
            position=position,
            folder=self._folder_of(section),
            source=source,
            description=section.get("description") or (flow.description if flow else None),
            description_position=section.value_position("description") if "description" in section else None,
            input=flow.input if flow else self._compiler.schema_in(section, "input"),
            output=_with_status(source, ok, content) if ok else content,
            ok=ok,
            content=content,
            idempotent=section.get("idempotent"),
            confirm=section.get("confirm"),
            timeout=section.get("timeout"),
        )

    def _folder_of(self, section: Section) -> Path:
        """That of the file which gives its source, and which may be a library."""
        source = next(filter(None, map(section.node, format.TOOL_SOURCES)), None)
        return self._files.path(source.file.name).parent if source else self._folder

    def _ok(self, section: Section, source: ToolSource) -> tuple[int, ...]:
        if not isinstance(source, HttpSource | CommandSource):
            section.reject("ok", "`ok` goes with `command` or `http`. Remove it.")
        ok = tuple(map(int, section.get("ok") or ()))
        is_http = isinstance(source, HttpSource)
        if wrong := [code for code in ok if (code < 200 if is_http else code > 255)]:
            expected = "HTTP status, from 200 to 599" if is_http else "exit code, from 0 to 255"
            self._files.fail(section.value_position("ok"), "format", f"{wrong[0]} is no {expected}.")
        return ok

    def _workflow(self, section: Section, node: Node) -> WorkflowSource | None:
        section.reject("input", "The arguments are that workflow's `input`. Describe them there.")
        for key in ("idempotent", "timeout"):
            section.reject(
                key, f"`{key}` does nothing beside `workflow`. Set it on the tools and steps within."
            )
        flow = self._load_flow(node) if section.get("workflow") else None
        return WorkflowSource(flow) if flow else None

    def _source(self, name: str, section: Section) -> ToolSource | None:
        """None for a workflow whose fault is already reported."""
        has_command = "command" in section
        kind = section.one_of(*format.TOOL_SOURCES, required=False)
        if not has_command:
            section.reject("stdin", "`stdin` goes with `command`. Remove it.")
            advice = "Move it under `mcp`." if kind == "mcp" else "Remove it."
            section.reject("env", f"`env` goes with `command`. {advice}")
        node = section.node(kind or "")
        if node is None:
            return SuppliedSource()
        if kind == "python":
            return self._python(node)
        if kind == "workflow":
            return self._workflow(section, node)
        if kind == "http":
            return self._http(Section(self._files, node, format.Http, "`http`"))
        if kind == "mcp":
            return self._mcp(name, Section(self._files, node, format.Mcp, "`mcp`"))
        return CommandSource(
            command=self._command(section),
            env=self._templates_by_name(section, "env"),
            stdin=self._compiler.template_in(section, "stdin"),
        )

    def _python(self, node: Node) -> ToolSource:
        module, _, function = str(node.value).rpartition(":")
        if _is_dotted_name(function) and module.endswith(".py"):
            name = self._files.named_by(node, module)
            self._files.require(name, node.position)
            return PythonSource(module=self._files.path(name), function=function)
        if _is_dotted_name(function) and _is_dotted_name(module):
            return PythonSource(module=module, function=function)
        refuse(self._files, node, "`python`", "`file.py:function` or `package.module:function`")
        return SuppliedSource()

    def _http(self, section: Section) -> HttpSource:
        return HttpSource(
            method=section.get("method").upper(),
            url=self._compiler.template(section.node("url"), "`url`", section.position),
            headers=self._templates_by_name(section, "headers"),
            query=self._compiler.object_in(section, "query"),
            body=self._compiler.value_in(section, "body"),
        )

    def _mcp(self, name: str, section: Section) -> McpSource:
        kind = section.one_of("command", "url")
        if kind == "command":
            section.reject("headers", "`headers` goes with `url`. A `command` takes `env`.")
        elif kind == "url":
            section.reject("env", "`env` goes with `command`. A `url` takes `headers`.")
        return McpSource(
            tool=section.get("tool") or name,
            command=self._command(section),
            env=self._templates_by_name(section, "env"),
            url=self._compiler.template_in(section, "url"),
            headers=self._templates_by_name(section, "headers"),
        )

    def _command(self, section: Section) -> tuple[Template, ...]:
        expected = "a list of a program and its arguments, such as `[wc, -w]`"
        if isinstance(node := section.node("command"), ListNode) and not node.items:
            refuse(self._files, node, "`command`", expected)
        return tuple(
            self._compiler.template(item, "an argument") for item in section.items("command", expected)
        )

    def _templates_by_name(self, section: Section, key: str) -> Mapping[str, Template]:
        table = section.mapping(key)
        members = table.members if table else {}
        return {name: self._compiler.template(node, f"`{shorten(name)}`") for name, node in members.items()}


def _with_status(source: ToolSource, ok: tuple[int, ...], content: Schema | None) -> Schema:
    text = {"type": "string"}
    members: dict[str, Json]
    if isinstance(source, CommandSource):
        members = {
            "status": {"enum": sorted({0, *ok})},
            "stdout": content or text,
            "stderr": {**text, "default": ""},
        }
    else:
        others = [{"const": status} for status in ok if status > 299]
        members = {
            "status": {"anyOf": [{"type": "integer", "minimum": 200, "maximum": 299}, *others]},
            "headers": {"type": "object", "additionalProperties": text, "default": {}},
            "body": content or {},
        }
    # The defaults spare a test from scripting what it has no use for.
    required = [name for name in members if name not in ("stderr", "headers")]
    return Schema.compose(
        {"type": "object", "properties": members, "required": required, "additionalProperties": False}
    )


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))
