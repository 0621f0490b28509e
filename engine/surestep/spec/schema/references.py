"""Finds the subschemas that a schema uses, in its own file and in others. Nothing is fetched."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import unquote, urldefrag, urljoin

from surestep.spec.schema.drafts import Draft, draft_named, in_force, with_numeric_bounds
from surestep.spec.schema.faults import SchemaError, keyword_fault, type_correction
from surestep.spec.schema.keywords import DEFINITIONS, KeyPath, is_schema, subschemas
from surestep.spelling import Correction, did_you_mean
from surestep.values import MAX_DEPTH, Json, NotJsonError, to_json

if TYPE_CHECKING:
    from referencing import Registry

MAX_SUBSCHEMAS = 50_000
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

_NO_FILE = "https://schema.invalid/inline"


@dataclass(eq=False)
class Place:
    """One subschema, where it was written."""

    node: Json
    file: str | None
    path: KeyPath
    base: str
    draft: Draft
    is_resource: bool = False
    """Whether `base` is its own address."""
    children: dict[KeyPath, "Place"] = field(default_factory=dict)
    targets: dict[str, "Place"] = field(default_factory=dict)
    """What its references name."""

    @cached_property
    def keywords(self) -> dict[str, Json]:
        """The part of `node` that counts, once it has passed the meta-schema."""
        if not isinstance(self.node, dict):
            return {}
        if "$schema" in self.node and draft_named(self.node["$schema"]) is None:
            supported = "Drafts 4, 6, 7, 2019-09 and 2020-12 are"
            raise self.fault(f"this draft is not supported. {supported}", "$schema")
        keywords = with_numeric_bounds(in_force(self.node, self.draft))
        if fault := keyword_fault(keywords, self.draft):
            raise self.fault(fault[0], *fault[1], fix=type_correction(keywords, fault[1]))
        return {key: held for key, held in keywords.items() if key not in DEFINITIONS}

    @cached_property
    def parts(self) -> dict[KeyPath, "Place"]:
        """The children that take part in judging a value."""
        return {keys: child for keys, child in self.children.items() if keys[0] in self.keywords}

    def fault(self, message: str, *keys: str | int, fix: Correction | None = None) -> SchemaError:
        return SchemaError(message, self.file, (*self.path, *keys), fix)


class Resources:
    """`used` holds every subschema that the root can reach. Of other files, no more is read as a schema."""

    def __init__(self, contents: Json, uri: str | None, retrieve: Callable[[str], Json] | None) -> None:
        self.dynamic_anchors: dict[str, dict[str, Place]] = {}
        self._retrieve = retrieve
        self._by_node: dict[int, Place] = {}
        self._by_uri: dict[str, Place] = {}
        self._registries: dict[Place, Registry[Json]] = {}
        try:
            contents = to_json(contents)
        except NotJsonError as error:
            raise SchemaError(f"this part of the schema {error.message}", uri, tuple(error.parts)) from None
        self.root = self._add_file(contents, uri, uri or _NO_FILE, Draft.UNDECLARED)
        if not is_schema(contents):
            raise self.root.fault("a schema must be a mapping, such as {type: string}")
        for place in self._by_node.values():
            _ = place.keywords  # Its own definitions are checked even if they are not used.
        self.used = [self.root]
        seen = {self.root}
        for place in self.used:  # Grows as references are followed.
            for keyword in filter(place.keywords.__contains__, REFERENCES):
                place.targets[keyword] = self._look_up(place, keyword)
            dynamic = self.dynamic_anchors.get(place.base, {})
            for other in (*place.parts.values(), *place.targets.values(), *dynamic.values()):
                if other not in seen:
                    seen.add(other)
                    self.used.append(other)
            if len(seen) > MAX_SUBSCHEMAS:
                raise place.fault(f"a schema may have at most {MAX_SUBSCHEMAS:,} parts")

    def _add_file(self, contents: Json, file: str | None, uri: str, draft: Draft) -> Place:
        place = Place(contents, file, (), uri, draft)
        self._name(uri, place)
        return self._index(place)

    def _name(self, uri: str, place: Place) -> bool:
        """Generators repeat identifiers. The first keeps it."""
        return self._by_uri.setdefault(uri, place) is place

    def _index(self, place: Place) -> Place:
        node = place.node
        if not isinstance(node, dict):
            return place
        if len(place.path) > MAX_DEPTH:
            raise place.fault(f"this part of the schema is nested more than {MAX_DEPTH} levels deep")
        self._by_node[id(node)] = place
        place.draft = draft_named(node.get("$schema")) or place.draft
        for keyword in _identifiers(place):
            uri, _ = _join(place, keyword)
            # The other draft's keyword gives a name to refer to, but changes no reference within.
            is_base = (keyword == "id") == (place.draft == Draft.V4) and not _is_only_a_ref(place)
            if self._name(uri, place) and is_base:
                place.base, place.is_resource = uri, True
        if isinstance(node.get("$dynamicAnchor"), str):
            self.dynamic_anchors.setdefault(place.base, {})[node["$dynamicAnchor"]] = place
        if node.get("$recursiveAnchor") is True and (place.is_resource or not place.path):
            self.dynamic_anchors.setdefault(place.base, {})[""] = place
        for keys, child in subschemas(node):
            if keys[0] == "definitions" and not place.path and "swagger" in node:
                continue  # There may be thousands, and only a pointer can name one.
            inner = Place(child, place.file, (*place.path, *keys), place.base, place.draft)
            place.children[keys] = self._by_node.get(id(child)) or self._index(inner)
        return place

    def _look_up(self, place: Place, keyword: str) -> Place:
        uri, fragment = _join(place, keyword)
        resource = self._by_uri.get(uri) or self._load(uri, place, keyword)
        target = self._within(resource, fragment)
        if target is None and place.node[keyword].startswith("#"):
            # Under a nested `id`, authors still write `#/definitions/…` for those of the whole file.
            whole = next(each for each in self._by_uri.values() if each.file == place.file)
            target = self._within(whole, fragment)
        if target is None:
            raise place.fault(_nowhere(place.node[keyword], resource.node, unquote(fragment)), keyword)
        if not is_schema(target.node):
            raise place.fault(f"`{place.node[keyword]}` leads to something that is not a schema", keyword)
        return target

    def _within(self, resource: Place, fragment: str) -> Place | None:
        if not fragment:
            return resource
        # Slow to import, and most schemas have no reference.
        from referencing.exceptions import Unresolvable

        try:
            found = self._registry(resource).resolver().lookup(f"#{fragment}").contents
        except (Unresolvable, TypeError, ValueError):  # The last two, for a pointer that runs past a value.
            return None
        path = (*resource.path, *_tokens(unquote(fragment)))
        return self._by_node.get(id(found)) or self._index(
            Place(found, resource.file, path, resource.base, resource.draft)
        )

    def _registry(self, resource: Place) -> "Registry[Json]":
        """By a specification of our own: those of `referencing` take a whole file to be a valid schema."""
        from referencing import Anchor, Registry, Specification

        def anchors(specification: Specification[Json], _: Json) -> Iterator[Anchor[Json]]:
            for name, place in reversed(list(_anchors(resource))):
                yield Anchor(name, specification.create_resource(place.node))  # type: ignore[call-arg]

        if resource not in self._registries:
            specification = Specification[Json](  # type: ignore[call-arg]
                name="any draft",
                id_of=lambda _: None,
                subresources_of=lambda _: (),
                anchors_in=anchors,
                maybe_in_subresource=lambda segments, resolver, subresource: resolver,
            )
            registry = Registry[Json]().with_resource("", specification.create_resource(resource.node))
            self._registries[resource] = registry.crawl()
        return self._registries[resource]

    def _load(self, uri: str, place: Place, keyword: str) -> Place:
        written = urldefrag(place.node[keyword]).url
        if uri.partition("//")[2].startswith("json-schema.org/") and (standard := _meta_schema(uri)):
            return self._add_file(standard, uri, uri, Draft.V2020)
        # A relative name is a file beside this one, even under an `$id` that is a web address.
        file = uri if uri.startswith("file:") else urljoin(place.file or "", written)
        if file in self._by_uri:
            return self._by_uri[file]
        if not file.startswith("file:") or self._retrieve is None:
            raise place.fault(
                f"`{written}` would have to be fetched, and a schema never is. "
                "Save it beside this file, and name it by a relative path",
                keyword,
            )
        loaded = self._add_file(self._retrieve(file), file, uri, place.draft)
        self._name(file, loaded)
        return loaded


def _is_only_a_ref(place: Place) -> bool:
    return place.draft <= Draft.V7 and "$ref" in place.node


def _identifiers(place: Place) -> list[str]:
    if _is_only_a_ref(place) and place.path:
        return []
    return [keyword for keyword in ("$id", "id") if isinstance(place.node.get(keyword), str)]


def _anchors(place: Place) -> Iterator[tuple[str, Place]]:
    """Those of one resource, in every draft's spelling."""
    if isinstance(place.node, dict):
        names = [place.node.get("$anchor"), place.node.get("$dynamicAnchor")]
        names += [place.node[keyword].partition("#")[2] for keyword in _identifiers(place)]
        yield from ((name, place) for name in names if name and isinstance(name, str))
    for child in place.children.values():
        if not child.is_resource:
            yield from _anchors(child)


def _join(place: Place, keyword: str) -> tuple[str, str]:
    try:
        address, _, fragment = place.node[keyword].partition("#")
        return urljoin(place.base, address), fragment
    except (ValueError, AttributeError):
        raise place.fault(f"`{keyword}` must be a path or a URI", keyword) from None


def _tokens(pointer: str) -> list[str]:
    return [token.replace("~1", "/").replace("~0", "~") for token in pointer.split("/")[1:]]


def _nowhere(reference: str, node: Json, fragment: str) -> str:
    """Names the first part of a pointer that is not there."""
    for name in _tokens(fragment) if fragment.startswith("/") else ():
        held = {str(at): item for at, item in enumerate(node)} if isinstance(node, list) else node
        if not isinstance(held, dict) or name not in held:
            advice = did_you_mean(name, held) if isinstance(held, dict) else ""
            return f"`{reference}` leads nowhere: there is no `{name}`.{advice}"
        node = held[name]
    return f"no schema has the anchor `{fragment}`. A path starts with `#/`"


def _meta_schema(uri: str) -> Json:
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

    return REGISTRY.contents(uri) if uri in REGISTRY else None
