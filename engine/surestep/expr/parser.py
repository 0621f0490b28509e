"""Jinja's parser, narrowed to the statements that the language has."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import Token, TokenStream
from jinja2.parser import Parser

from surestep.expr.errors import Fault
from surestep.expr.lexer import RAW_HINT, TAG_START, TOO_NESTED, tokenize
from surestep.expr.limits import MAX_NESTING
from surestep.expr.vetting import TOO_DEEP
from surestep.spelling import correction, did_you_mean

_BARE = "This is already an expression: write it without `{{ }}` or `{% %}`."
_SHARE = 'To share text between templates, use `{% include "file.md" %}`.'
_WRITTEN_PATH = (
    "`include` takes one written path in quotes, so that the file can be checked and saved with a run. "
    "To choose among files, put each `{% include %}` under an `{% if %}`."
)
_REUSE = "Use `{% set name %}…{% endset %}` for text that repeats, or `{% for %}`."
_INSTEAD = {
    **dict.fromkeys(("import", "from", "extends", "block"), _SHARE),
    **dict.fromkeys(("macro", "call"), _REUSE),
    **dict.fromkeys(("break", "continue"), "Filter the loop: `{% for x in items if CONDITION %}`."),
    **dict.fromkeys(("with", "do"), "Use `{% set name = … %}`."),
    **dict.fromkeys(("elseif", "elsif"), "Use `{% elif %}`."),
    "filter": "Use `{% set name %}…{% endset %}`, then `{{ name | FILTER }}`.",
    "autoescape": "Use the `escape` filter.",
    "print": "Use `{{ … }}`.",
}
_LITERALS = ("true", "false", "null", "none")
_INNER_TAGS = ("elif", "else", "endif", "endfor", "endset", "endraw")
_STATEMENTS = ("if", "for", "set", "include")
_TAGS = (*_STATEMENTS, *_INNER_TAGS)
_HINTS = {
    "assign": " To compare, use `==`.",
    "colon": f" {RAW_HINT}",
    "name:for": " There are no comprehensions: use the `map` and `select` filters.",
    "name:contains": " Write `PART in WHOLE`.",
    "name:matches": " Write `TEXT is matches(PATTERN)`.",
    "name:if": " For a further case, use `{% elif %}`.",
    "name:AND": " Write `and` in lower case.",
    "name:OR": " Write `or` in lower case.",
}
_SYMBOLS = {"rparen": ")", "rbracket": "]", "rbrace": "}", "comma": ",", "colon": ":", "name:in": "in"}


def parse_template(text: str) -> nodes.Template:
    parser = _Parser(tokenize(text, bare=False))
    try:
        return nodes.Template(parser.subparse(), lineno=0)
    except RecursionError:
        parser.fail(TOO_DEEP)


def parse_expression(text: str) -> nodes.Expr:
    if text.lstrip().startswith(("{{", "{%")):
        raise TemplateSyntaxError(_BARE, len(text) - len(text.lstrip()))
    tokens = tokenize(text, bare=True)
    for token in tokens:
        if token.type == "lbrace" and text.startswith("{{", token.lineno):
            raise TemplateSyntaxError(_BARE, token.lineno)
    parser = _Parser(tokens)
    try:
        expression = parser.parse_expression()
    except RecursionError:
        parser.fail(TOO_DEEP)
    parser.stream.expect("eof")
    return expression


def _unexpected(token: Token, wanted: str) -> TemplateSyntaxError:
    found = {"eof": "the end", "string": "text in quotes"}.get(token.type, f"`{token.value}`")
    hint = _HINTS.get(token.type) or _HINTS.get(f"{token.type}:{token.value}", "")
    return TemplateSyntaxError(f"Expected {wanted}, but found {found}.{hint}", token.lineno)


class _Stream(TokenStream):
    def expect(self, expr: str) -> Token:
        if self.current.test(expr):
            return next(self)
        wanted = {
            "name": "a name",
            "variable_end": "`}}`",
            "block_end": "`%}`",
            "eof": "an operator or the end",
        }
        raise _unexpected(self.current, wanted.get(expr) or f"`{_SYMBOLS.get(expr, expr)}`")


class _Syntax(Environment):
    """Each parser is given its tokens, so Jinja's own lexer is not built or run."""

    lexer: Any = SimpleNamespace(tokenize=lambda *_: TokenStream((), None, None))


_ENVIRONMENT = _Syntax()


class _Parser(Parser):
    def __init__(self, tokens: Sequence[Token]) -> None:
        super().__init__(_ENVIRONMENT, "")
        self.stream = _Stream(tokens, None, None)
        self.open_tags: list[Token] = []

    def parse_statement(self) -> nodes.Node | list[nodes.Node]:
        tag = self.stream.current
        if tag.type != "name":
            raise _unexpected(tag, "`if`, `for`, `set` or `include`")
        if tag.value not in _STATEMENTS:
            self.refuse(tag.value)
        self.open_tags.append(tag)
        if len(self.open_tags) > MAX_NESTING:
            self.fail(TOO_NESTED)
        statement = super().parse_statement()
        self.open_tags.pop()
        return statement

    def parse_include(self) -> nodes.Include:
        tag, start = next(self.stream), self.stream.current
        path = self.parse_expression()
        is_written = isinstance(path, nodes.Const) and isinstance(path.value, str) and path.value.strip()
        if not is_written or TAG_START.search(start.value):
            self.fail(_WRITTEN_PATH, start.lineno)
        if self.stream.current.type == "name":
            self.fail(
                "`include` takes only a path. The file must exist, and sees every name that is in scope."
            )
        return nodes.Include(path, True, False, lineno=tag.lineno)

    def refuse(self, tag: str) -> NoReturn:
        if tag not in _INNER_TAGS:
            hint, fix = did_you_mean(tag, _TAGS), correction(tag, _TAGS)
            if tag in _INSTEAD:
                hint, fix = f" {_INSTEAD[tag]}", None
            hint = hint or " The statements are if, for, set, include and raw."
            message = f"There is no `{{% {tag} %}}`.{hint}"
            raise Fault(message, nodes.Name(tag, "load", lineno=self.stream.current.lineno), fix=fix)
        if not self.open_tags:
            self.fail(f"This `{{% {tag} %}}` belongs to no open block.")
        self.fail(f"Expected `{{% end{self.open_tags[-1].value} %}}`, but found `{{% {tag} %}}`.")

    def fail_eof(self, end_tokens: tuple[str, ...] | None = None, lineno: int | None = None) -> NoReturn:
        tag = self.open_tags[-1]
        self.fail(f"This `{{% {tag.value} %}}` has no `{{% end{tag.value} %}}`.", tag.lineno)

    def parse_primary(self, with_namespace: bool = False) -> nodes.Expr:
        token = self.stream.current
        if token.type not in ("name", "string", "integer", "float", "lparen", "lbracket", "lbrace"):
            raise _unexpected(token, "a value")
        if token.type == "name" and token.value == "null":
            next(self.stream)
            return nodes.Const(None, lineno=token.lineno)
        return super().parse_primary(with_namespace)

    def parse_tuple(self, *args: Any, **options: Any) -> nodes.Expr:
        if self.stream.current.type in ("variable_end", "block_end"):
            raise _unexpected(self.stream.current, "a name" if options.get("simplified") else "a value")
        return super().parse_tuple(*args, **options)

    def parse_assign_target(self, *args: Any, **options: Any) -> Any:
        start = self.stream.current
        if start.type != "lparen" and (start.type != "name" or start.value in _LITERALS):
            raise _unexpected(start, "a name")
        return super().parse_assign_target(*args, **options)

    def parse_pow(self) -> nodes.Expr:
        """Unlike Jinja's, it groups from the right, as mathematics does."""
        base = self.parse_unary()
        if not self.stream.skip_if("pow"):
            return base
        return nodes.Pow(base, self.parse_pow(), lineno=base.lineno)

    def parse_subscript(self, node: nodes.Expr) -> nodes.Getattr | nodes.Getitem:
        key = self.stream.look()
        if self.stream.current.type == "dot" and key.type not in ("name", "integer"):
            raise _unexpected(key, "a name after the dot")
        subscript = super().parse_subscript(node)
        subscript.lineno = key.lineno
        return subscript

    def parse_test(self, node: nodes.Expr) -> nodes.Expr:
        """Unlike Jinja's, it does not take the `if` of `a is odd if b else c` for an argument."""
        keyword = next(self.stream)
        negated = self.stream.skip_if("name:not")
        if self.stream.current.type != "name":
            raise _unexpected(self.stream.current, "the name of a test (to compare, use `==` or `!=`)")
        name = next(self.stream)
        following = self.stream.current
        arguments: tuple[Any, ...] = ([], [], None, None)
        if following.type == "lparen":
            arguments = self.parse_call_args()
        elif following.type in ("string", "integer", "float", "lbracket", "lbrace") or (
            following.type == "name" and following.value not in ("and", "or", "if", "else", "is", "in", "not")
        ):
            arguments[0].append(self.parse_postfix(self.parse_primary()))
        test_name = "none" if name.value in ("null", "None") else name.value
        test = nodes.Test(node, test_name, *arguments, lineno=name.lineno)
        return nodes.Not(test, lineno=keyword.lineno) if negated else test
