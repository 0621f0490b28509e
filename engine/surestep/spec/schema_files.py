"""Compiles a schema with the files that it refers to, and reports its faults where they were written."""

from collections.abc import Iterator
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from surestep.documents.nodes import MappingNode, Node
from surestep.spec.files import Files
from surestep.spec.large_documents import LargeDocument
from surestep.spec.schema import Schema, SchemaError
from surestep.spec.schema.misspellings import misspellings
from surestep.values import Json, to_json


class _ReportedError(Exception):
    """A file that a schema refers to can't be used, and a finding already says so."""


def compile_schema(root: Node, files: Files) -> tuple[Schema, dict[str, Node]]:
    """Also gives the files that the checker is to read, by URI. After a fault, the schema is unknown."""
    root_uri = files.path(root.file.name).as_uri()
    roots = {root_uri: root}

    def retrieve(uri: str) -> Json:
        named_at = next(_references_to(uri, roots), root).position
        other = files.referred_to(files.name(_path_of(uri)), named_at)
        if other is None or not other.is_sound:
            raise _ReportedError
        roots[uri] = other
        return other.value if isinstance(other, LargeDocument) else to_json(other.value)

    try:
        if not root.is_sound:
            raise _ReportedError
        schema = Schema.from_json(root.value, uri=root_uri, retrieve=retrieve, nullable=files.reads_nullable)
        assert schema.resources
        # A stored run is not held to what later releases take for a misspelling.
        faults = [] if files.is_bundled else list(misspellings(schema.resources))
        if not faults:
            for place in schema.resources.used:
                if isinstance(large := roots.get(place.file or ""), LargeDocument):
                    large.used.add(place.path)
            return schema, {uri: node for uri, node in roots.items() if not isinstance(node, LargeDocument)}
    except SchemaError as error:
        faults = [error]
    except _ReportedError:
        faults = []
    for fault in faults:
        holder = roots.get(fault.uri or root_uri, root)
        node, parent = holder.find(*fault.path), holder.find(*fault.path[:-1])
        if fault.fix and fault.path[-1] == fault.fix.written and isinstance(parent, MappingNode):
            node = parent.keys[fault.fix.written]
        files.fail(node.position, "bad-schema", fault.message, fault.fix)
    return Schema.unknown(), {}


def _references_to(uri: str, roots: dict[str, Node]) -> Iterator[Node]:
    for base, root in roots.items():
        for node in root.walk():
            reference = node.members.get("$ref") if isinstance(node, MappingNode) else None
            if reference is None or not isinstance(reference.value, str) or "//" in reference.value:
                continue
            if unquote(urldefrag(urljoin(base, reference.value)).url) == unquote(uri):
                yield reference


def _path_of(uri: str) -> str:
    from urllib.request import url2pathname  # Slow to import, and only `$ref`s between files need it.

    return url2pathname(urlsplit(uri).path)
