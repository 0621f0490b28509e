"""Checks a schema and the files that it names, and finds what each reference means. Nothing is fetched."""

from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote, urldefrag, urljoin

from surestep.diagnostics import did_you_mean
from surestep.spec.schema.faults import DRAFT_7, DRAFT_2020, SchemaError, draft_named, keyword_fault
from surestep.spec.schema.keywords import KeyPath, is_schema, subschemas
from surestep.spec.schema.patterns import backtracks
from surestep.values import Json, NotJsonError, to_json

MAX_SUBSCHEMAS = 50_000
REFERENCES = ("$ref", "$dynamicRef")

_NO_FILE = "https://schema.invalid/inline"


@dataclass(eq=False)
class Place:
    """One subschema, where it was written."""

    node: Json
    file: str | None
    path: KeyPath
    base: str
    draft: str
    children: dict[KeyPath, "Place"] = field(default_factory=dict)
    targets: dict[str, "Place"] = field(default_factory=dict)
    """What its `$ref` and `$dynamicRef` name."""

    def fault(self, message: str, *keys: str | int) -> SchemaError:
        return SchemaError(message, self.file, (*self.path, *keys))


class Resources:
    """Every subschema that a root schema can reach."""

    def __init__(self, contents: Json, uri: str | None, retrieve: Callable[[str], Json] | None) -> None:
        self.uri = uri or _NO_FILE
        self.files: dict[str, Json] = {}
        """The contents of each file, by the URI that the validator will ask for."""
        self.dynamic_anchors: dict[str, dict[str, Place]] = {}
        self._retrieve = retrieve
        self._named: dict[str, Place] = {}
        self._places: list[Place] = []
        self._by_node: dict[int, Place] = {}
        self.root = self._add_file(contents, uri, self.uri, DRAFT_2020)
        for place in self._places:  # Grows as references bring in more files.
            for keyword in REFERENCES[: 1 if place.draft == DRAFT_7 else 2]:
                if isinstance(place.node, dict) and keyword in place.node:
                    place.targets[keyword] = self._look_up(place, keyword)
        self.has_draft_7 = any(place.draft == DRAFT_7 for place in self._places)

    def _add_file(self, contents: Json, file: str | None, uri: str, draft: str) -> Place:
        try:
            contents = to_json(contents)
        except NotJsonError as error:
            raise SchemaError(f"this part of the schema {error.message}", file, tuple(error.parts)) from None
        if not is_schema(contents):
            raise SchemaError("a schema must be a mapping, such as {type: string}", file)
        place = self._named[uri] = Place(contents, file, (), uri, draft)
        self._index(place, check=True)
        # The validator must read each file by the same draft as we do.
        self.files[uri] = {**contents, "$schema": place.draft} if isinstance(contents, dict) else contents
        return place

    def _index(self, place: Place, *, check: bool = False) -> Place:
        self._places.append(place)
        if len(self._places) > MAX_SUBSCHEMAS:
            raise place.fault(f"a schema may have at most {MAX_SUBSCHEMAS:,} parts")
        node = place.node
        if not isinstance(node, dict):
            return place
        self._by_node[id(node)] = place
        if "$schema" in node:
            draft = draft_named(node["$schema"])
            if draft is None:
                raise place.fault(
                    f"this draft is not supported. Use {DRAFT_2020} or {DRAFT_7}, or leave `$schema` out",
                    "$schema",
                )
            place.draft = node["$schema"] = draft
        if check and (fault := keyword_fault(node, place.draft)):
            raise place.fault(fault[0], *fault[1])
        self._record_names(place)
        _check_patterns(place)
        for keys, child in subschemas(node):
            inner = Place(child, place.file, (*place.path, *keys), place.base, place.draft)
            # Draft 7 does not know `$defs`, so its meta-schema has not looked inside.
            place.children[keys] = self._index(inner, check=keys[0] == "$defs" and place.draft == DRAFT_7)
        return place

    def _record_names(self, place: Place) -> None:
        node = place.node
        if "$id" in node and not (place.draft == DRAFT_7 and "$ref" in node):
            base, anchor = _join(place, "$id")
            self._named.setdefault(f"{base}#{anchor}" if anchor else base, place)
            place.base = base
        for keyword in ("$anchor", "$dynamicAnchor"):
            if isinstance(node.get(keyword), str):
                self._named[f"{place.base}#{node[keyword]}"] = place
        if isinstance(node.get("$dynamicAnchor"), str):
            self.dynamic_anchors.setdefault(place.base, {})[node["$dynamicAnchor"]] = place

    def _look_up(self, place: Place, keyword: str) -> Place:
        uri, fragment = _join(place, keyword)
        resource = self._named.get(uri) or self._load(uri, place, keyword)
        if fragment.startswith("/"):
            return self._follow_pointer(resource, fragment, place, keyword)
        target = self._named.get(f"{resource.base}#{fragment}") if fragment else resource
        if target is None:
            raise place.fault(f"no schema has the anchor `{fragment}`. A path starts with `#/`", keyword)
        return target

    def _follow_pointer(self, resource: Place, pointer: str, origin: Place, keyword: str) -> Place:
        node, path, nearest = resource.node, resource.path, resource
        for token in pointer.split("/")[1:]:
            name = token.replace("~1", "/").replace("~0", "~")
            keys = node if isinstance(node, dict) else range(len(node) if isinstance(node, list) else 0)
            key = int(name) if isinstance(node, list) and name.isdecimal() and len(name) < 9 else name
            if key not in keys:
                advice = did_you_mean(name, map(str, keys))
                message = f"`{origin.node[keyword]}` leads nowhere: there is no `{name}`.{advice}"
                raise origin.fault(message, keyword)
            node, path = node[key], (*path, key)
            nearest = self._by_node.get(id(node), nearest)
        if not is_schema(node):
            raise origin.fault(f"`{origin.node[keyword]}` leads to something that is not a schema", keyword)
        if nearest.node is node:
            return nearest
        return self._index(Place(node, nearest.file, path, nearest.base, nearest.draft), check=True)

    def _load(self, uri: str, place: Place, keyword: str) -> Place:
        written = urldefrag(place.node[keyword]).url
        if uri.partition("//")[2].startswith("json-schema.org/") and (standard := _meta_schema(uri)):
            return self._add_file(standard, uri, uri, DRAFT_2020)
        # A relative name is a file beside this one, even under an `$id` that is a web address.
        file = uri if uri.startswith("file:") else urljoin(place.file or "", written)
        if file in self._named and file != uri:
            self.files[uri] = {"$ref": file}
            return self._named[file]
        if not file.startswith("file:") or self._retrieve is None:
            raise place.fault(
                f"`{written}` would have to be fetched, and a schema never is. "
                "Save it beside this file, and name it by a relative path",
                keyword,
            )
        return self._add_file(self._retrieve(file), file, uri, place.draft)


def _join(place: Place, keyword: str) -> tuple[str, str]:
    address, _, fragment = place.node[keyword].partition("#")
    try:
        return urljoin(place.base, address), unquote(fragment)
    except ValueError:
        raise place.fault(f"`{keyword}` must be a path or a URI", keyword) from None


def _meta_schema(uri: str) -> Json:
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

    return REGISTRY.contents(uri) if uri in REGISTRY else None


def _check_patterns(place: Place) -> None:
    patterns: list[tuple[KeyPath, str]] = [
        (("patternProperties", pattern), pattern) for pattern in place.node.get("patternProperties", ())
    ]
    if "pattern" in place.node:
        patterns.append((("pattern",), place.node["pattern"]))
    for keys, pattern in patterns:
        try:
            slow = backtracks(pattern)
        except ValueError:
            raise place.fault(f"`{pattern}` is not a valid regular expression", *keys) from None
        if slow and keys[0] == "patternProperties":
            raise place.fault(
                "`patternProperties` takes no look-around or back-reference. Use `propertyNames` for that",
                *keys,
            )
