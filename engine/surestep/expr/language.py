"""Expressions and templates: parsed and vetted at once, turned into closures on first use."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import takewhile
from types import MappingProxyType
from typing import Any, Generic, Self, TypeAlias, TypeVar

from jinja2 import TemplateSyntaxError, nodes

from surestep.expr.data import Scope
from surestep.expr.errors import ExpressionError, ExpressionSyntaxError, Fault
from surestep.expr.evaluator import Code, Frame, optional, required
from surestep.expr.includes import Parsed, expand, path_in
from surestep.expr.lexer import TAG_START
from surestep.expr.limits import require_weight
from surestep.expr.names import env_reads, free_names, keys_read, part_read
from surestep.expr.parser import parse_expression, parse_template
from surestep.expr.quota import charged
from surestep.expr.renderer import Escape, Page, Statement, block
from surestep.expr.tree import offset_of, offsets_in, span_of, unscoped
from surestep.expr.vetting import vet
from surestep.position import Position, Source
from surestep.text_files import normalize_newlines
from surestep.values import Json, NotJsonError, to_json

Root = TypeVar("Root", bound=nodes.Node)

Includer: TypeAlias = Callable[[str, Position], "Template"]
"""Gives the template at a path that is written at a position: a stand-in, if it has reported a fault."""

_LONGEST_SHARED = 1000


def _vetted(parse: Callable[[str], Root], text: str) -> Root:
    root = parse(text)
    vet(root)
    return root


_recent: Callable[[Callable[[str], Any], str], Any] = lru_cache(maxsize=1024)(_vetted)
"""Steps say the same short things again and again. A tree holds only offsets, and never changes."""


class _Parsed(Generic[Root]):
    """Safe to share: two threads that race to build the closures build equal ones, which hold no state."""

    source: Source
    """With the text of each included file in the place of its tag."""
    includes: "tuple[Template, ...]" = ()
    _written: Source | None = None
    ast: Root | None = None
    """The tree as it was written; None in a stand-in. Ask `locate` for a node's place, never its `lineno`."""
    constants: Scope = MappingProxyType({})
    """Names that have one value wherever this is evaluated. The scope's own names hide them."""

    @classmethod
    def broken(cls, source: Source) -> Self:
        """A stand-in for text that did not compile, so that the rest of a file can still be checked."""
        stand_in = cls.__new__(cls)
        stand_in.source = source
        return stand_in

    def given(self, constants: Scope) -> Self:
        """A copy that knows these names too."""
        bound = copy.copy(self)
        bound.constants = {**self.constants, **constants} if self.constants else constants
        return bound

    def read_from(self, scope: Scope) -> dict[str, Json]:
        """The part of a scope that this can read: of an object, only the keys that it names."""
        return part_read(scope, self._keys_read)

    def _whole(self, scope: Scope) -> Scope:
        return {**self.constants, **scope} if self.constants else scope

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.source.text!r})"

    @property
    def position(self) -> Position:
        source = self._written or self.source
        return source.locate(0, len(source.text))

    @property
    def positions(self) -> Iterator[Position]:
        """Its own, and that of each file that it includes."""
        yield self.position
        for included in self.includes:
            yield from included.positions

    def locate(self, node: nodes.Node) -> Position:
        return self.source.locate(*span_of(node, self.source.text))

    def start_of(self, node: nodes.Node) -> Position:
        """Where the first of its parts stands."""
        return self.source.locate(min(offset_of(node, self.source.text), *offsets_in(node)))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(node.name for node in free_names(self.ast)) if self.ast else frozenset()

    @property
    def is_fixed(self) -> bool:
        """Whether it reads nothing but its constants."""
        return self.ast is not None and self.names <= self.constants.keys()

    @property
    def env_names(self) -> frozenset[str]:
        return frozenset(name for name, _ in self._env_reads)

    @property
    def required_env_names(self) -> frozenset[str]:
        return frozenset(name for name, must_be_set in self._env_reads if must_be_set)

    @cached_property
    def _keys_read(self) -> dict[str, list[str] | None]:
        return dict(sorted(keys_read(self.ast).items()))

    @cached_property
    def _env_reads(self) -> list[tuple[str, bool]]:
        return env_reads(self.ast) if self.ast and "env" in self.source.text else []

    def _parse(self, parse: Callable[[str], Root]) -> Root:
        try:
            text = self.source.text
            root: Root = _recent(parse, text) if len(text) <= _LONGEST_SHARED else _vetted(parse, text)
        except TemplateSyntaxError as error:
            raise ExpressionSyntaxError(str(error.message), self.source.locate(error.lineno)) from None
        except Fault as fault:
            raise ExpressionSyntaxError(fault.message, self._place_of(fault), fault.code, fault.fix) from None
        return root

    def _place_of(self, fault: Fault) -> Position:
        return self.locate(fault.node) if fault.node else self.position

    def _root(self) -> Root:
        if self.ast is None:
            raise ExpressionError("This did not compile, so it can't be evaluated.", self.position)
        return self.ast

    def _value(self, code: Code, scope: Scope) -> Json:
        try:
            return to_json(charged(require_weight(code(Frame(self._whole(scope))))))
        except Fault as fault:
            raise ExpressionError(fault.message, self._place_of(fault)) from None
        except NotJsonError as error:
            raise ExpressionError(f"The value {error.message}.", self.position) from None


class Expression(_Parsed[nodes.Expr]):
    """A bare expression, as in `when`, `check` and `each`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.ast = self._parse(parse_expression)

    def evaluate(self, scope: Scope) -> Json:
        """Plain JSON that shares no container with the scope."""
        return self._value(self._required, scope)

    def test(self, scope: Scope) -> bool:
        try:
            return bool(self._optional(Frame(self._whole(scope))))
        except Fault as fault:
            raise ExpressionError(fault.message, self._place_of(fault)) from None

    @cached_property
    def _required(self) -> Code:
        return required(self._root())

    @cached_property
    def _optional(self) -> Code:
        return optional(self._root())


class Template(_Parsed[nodes.Template]):
    """Text with `{{ }}` and `{% %}` in it."""

    constant: str | None = None
    """The text, if it has no template syntax."""
    sole: nodes.Expr | None = None
    """The expression, if the text is one `{{ }}` and at most the newline that ends a YAML block."""

    def __init__(self, source: Source, includer: Includer | None = None) -> None:
        self.source = source
        if TAG_START.search(source.text):
            self.ast = self._parse(parse_template)
            self.sole = _sole(self.ast, source.text)
            if "include" in source.text and (tags := list(self.ast.find_all(nodes.Include))):
                self._include(Parsed(source, self.ast), tags, includer)
        else:
            self.constant = normalize_newlines(source.text)
            self.ast = nodes.Template([nodes.Output([nodes.TemplateData(self.constant, lineno=0)])], lineno=0)

    def _include(self, own: Parsed, tags: list[nodes.Include], includer: Includer | None) -> None:
        if includer is None:
            raise ExpressionSyntaxError("There are no files to include here.", self.locate(tags[0]))
        found = {path_in(tag): includer(path_in(tag), self.locate(tag.template)) for tag in tags}
        parsed = {path: Parsed(each.source, each.ast) for path, each in found.items() if each.ast}
        if len(parsed) < len(found):
            self.ast = None
            return
        try:
            self.source, self.ast = expand(own, tags, parsed)
        except Fault as fault:
            raise ExpressionSyntaxError(fault.message, self._place_of(fault)) from None
        self._written, self.includes = own.source, tuple(dict.fromkeys(found.values()))
        parts = list(unscoped(self.ast.body))
        texts = [part.data for part in parts if isinstance(part, nodes.TemplateData)]
        if len(texts) == len(parts):
            self.constant = "".join(texts)

    @property
    def written_start(self) -> str:
        """The text that every rendering starts with."""
        parts = unscoped(self.ast.body if self.ast else ())
        texts = takewhile(lambda part: isinstance(part, nodes.TemplateData), parts)
        return "".join(part.data for part in texts)  # type: ignore[attr-defined]

    def render(self, scope: Scope, escape: Escape | None = None) -> str:
        """`escape` is applied to what each `{{ }}` prints, and not to the text around it."""
        if self.constant is not None:
            return charged(self.constant)
        page = Page(self._whole(scope), escape)
        try:
            self._body(page)
        except Fault as fault:
            raise ExpressionError(fault.message, self._place_of(fault)) from None
        return charged("".join(page.pieces))

    @property
    def fixed_text(self) -> str | None:
        """What it renders as, if that is known before a run."""
        try:
            return self.render({}) if self.is_fixed else None
        except ExpressionError:
            return None

    def evaluate(self, scope: Scope) -> Json:
        """The value of the sole expression if there is one, else the rendered text."""
        return self.render(scope) if self._sole_code is None else self._value(self._sole_code, scope)

    @cached_property
    def _body(self) -> Statement:
        return block(self._root().body)

    @cached_property
    def _sole_code(self) -> Code | None:
        return required(self.sole) if self.sole else None


def _sole(root: nodes.Template, text: str) -> nodes.Expr | None:
    match root.body:
        case [nodes.Output(nodes=[node] | [node, nodes.TemplateData(data="\n")])]:
            if text.startswith("{{") and text.rstrip("\r\n").endswith("}}"):
                return node
    return None
