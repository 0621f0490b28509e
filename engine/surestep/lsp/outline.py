"""What each key and value of a YAML file is for, as the format's own JSON Schema tells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, cast

from surestep.documents.nodes import ListNode, MappingNode, Node, ScalarNode
from surestep.lsp.document import Span
from surestep.spec.format import format_schema
from surestep.spec.keys import Keys
from surestep.values import Json

Role = Literal["step", "tested step", "target", "visit", "id", "tool", "path", "expression", "var", "profile"]
Path = tuple[str | int, ...]

_ROLES: dict[Role, str] = {
    "step": "goto Workflow.start Workflow.steps{}",
    "tested step": "Case.replies{} Case.reads{} Case.shots{} Case.answers{} Expect.path[] Expect.stopped_at "
    "Expect.prompts{} Expect.confidence{} Expect.events[].step Expect.waiting[].step EvalFile.sure{}",
    "target": "Expect.events[].to",
    "visit": "Case.order[] Expect.events[].visit Expect.events[].wait Expect.waiting[].id",
    "id": "Expect.events[].edge Expect.events[].route Expect.events[].definition",
    "tool": "CallStep.call Route.after PromptStep.tools[] Workflow.tools{} Library.tools{} Profile.tools{} "
    "Case.tools{} Case.live[] Case.signatures{} Expect.calls{} Expect.events[].tool $call Call.tool",
    "path": "prompt system workflow use[] files[] file schema read example attach attach[] python Shots.from "
    "EvalFile.data Workflow.input Tool.input output",
    "expression": "when check each by max",
    "var": "Workflow.vars{} Library.vars{} Profile.vars{} Case.vars{}",
    "profile": "Case.profile Workflow.profiles{} Library.profiles{}",
}
"""`[]` stands for a list's items, and `{}` for a mapping's keys. A key with no owner has that role in any."""
_ROLE_OF = {way: role for role, ways in _ROLES.items() for way in ways.split()}


@dataclass(frozen=True)
class Place:
    """A scalar of a file."""

    node: ScalarNode
    path: Path
    is_key: bool
    schemas: list[Json]
    """What may stand here. For a key, those of its mapping."""
    owner: str
    """The title of the nearest mapping around it that the format describes."""
    inner: Path
    """The path from that mapping."""

    @property
    def span(self) -> Span:
        """Without quotes or an anchor."""
        return self.part(0, len(self.node.text))

    def part(self, start: int, end: int) -> Span:
        return Span.of(self.node.source.locate(start, end))

    @property
    def role(self) -> Role | None:
        parts = ["[]" if isinstance(part, int) else f".{part}" for part in self.inner if part != "$not"]
        way = "".join([*parts[:-1], "{}"] if self.is_key else parts)
        if role := _ROLE_OF.get(self.owner + way) or _ROLE_OF.get(way[1:]):
            return role
        if self.is_key or len(self.inner) < 2:
            return None
        if self.inner[-1] == "$ref" or (self.inner[0], len(self.inner)) == ("data", 2):
            return "path"
        return "expression" if self.inner[0] == "choices" and len(self.inner) == 2 else None


def places(root: Node, model: type[Keys]) -> Iterator[Place]:
    schema = _schema(cast(type, model))

    def visit(node: Node, path: Path, schemas: list[Json], owner: str, inner: Path) -> Iterator[Place]:
        schemas = _options(schemas, schema["$defs"])
        if isinstance(node, ScalarNode):
            yield Place(node, path, False, schemas, owner, inner)
        elif isinstance(node, ListNode):
            items = [each["items"] for each in schemas if "items" in each]
            for index, item in enumerate(node.items):
                yield from visit(item, (*path, index), items, owner, (*inner, index))
        elif isinstance(node, MappingNode):
            schemas = _fitting(schemas, node)
            if described := [each for each in schemas if "title" in each and _describes(each, node)]:
                owner, inner = described[0]["title"], ()
            for name, member in node.members.items():
                yield Place(node.keys[name], (*path, name), True, schemas, owner, (*inner, name))
                within = [
                    each.get("properties", {}).get(name, each.get("additionalProperties")) for each in schemas
                ]
                yield from visit(member, (*path, name), within, owner, (*inner, name))

    return visit(root, (), [schema], "", ())


def keys_in(schemas: list[Json]) -> dict[str, Json]:
    return {name: held for each in reversed(schemas) for name, held in each.get("properties", {}).items()}


@cache
def _schema(model: type) -> Json:
    return format_schema(model)


def _options(schemas: list[Json], definitions: Json) -> list[Json]:
    found = []
    for schema in schemas:
        if isinstance(schema, dict) and "$ref" in schema:
            found.append(definitions[schema["$ref"].rpartition("/")[2]])
        elif isinstance(schema, dict):
            found += _options(schema["anyOf"], definitions) if "anyOf" in schema else [schema]
    return found


def _fitting(schemas: list[Json], node: MappingNode) -> list[Json]:
    """A step's kind is told by the key that it requires."""
    objects = [each for each in schemas if each.get("type") == "object"]
    return [each for each in objects if node.members.keys() >= set(each.get("required", ()))] or objects


def _describes(schema: Json, node: MappingNode) -> bool:
    """A scripted reply is a plain value unless it has a key with `$`."""
    return not schema["title"].endswith("Form") or any(name.startswith("$") for name in node.members)
