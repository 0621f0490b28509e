"""Text to Jinja's tokens. Jinja's own lexer counts only lines, so here a token's `lineno` is its offset."""

import math
import re

from jinja2 import TemplateSyntaxError
from jinja2.lexer import TOKEN_EOF, Token, operators

from surestep.expr.limits import MAX_NESTING, MAX_TOKENS
from surestep.text_files import normalize_newlines
from surestep.values import MAX_INTEGER

TAG_START = re.compile(r"\{([{%#])([-+]?)")
RAW_HINT = "To keep such braces as text, put them between `{% raw %}` and `{% endraw %}`."
TOO_NESTED = f"This is nested more than {MAX_NESTING} levels deep, which is the limit."

_TAG_ENDS = {"{": re.compile(r"(-?)\}\}"), "%": re.compile(r"([-+]?)%\}"), "#": re.compile(r"([-+]?)#\}")}
_RAW_START = re.compile(r"\s*raw\s*([-+]?)%\}")
_RAW_END = re.compile(r"\{(%)([-+]?)\s*endraw\s*([-+]?)%\}")
_SPACE = re.compile(r"\s*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:\r\n?|\n|\Z)")
TOKEN = re.compile(
    r"""(?P<name>[^\W\d]\w*)
    | (?P<float>(?<!\.)\d+(?:_\d+)*(?:\.\d+(?:_\d+)*(?:[eE][-+]?\d+)?|[eE][-+]?\d+))
    | (?P<integer>0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+|\d+(?:_\d+)*)
    | (?P<string>'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")
    | (?P<foreign>&&|\|\||===|!==|<>|\?\?|\?\.)
    | (?P<operator>\*\*|//|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"""\\([nrt\\'"]|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})""")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_INSTEAD = {
    "&&": "`and`",
    "&": "`and`",
    "||": "`or`",
    "!": "`not`",
    "===": "`==`",
    "!==": "`!=`",
    "<>": "`!=`",
    "??": "`| default(…)`",
    "?.": "`.` with `| default(…)`",
    "?": "`A if CONDITION else B`",
    "^": "`**`",
    **dict.fromkeys("`\u2018\u2019\u201c\u201d", "straight quotes"),
}


def tokenize(text: str, *, bare: bool) -> list[Token]:
    """The tokens of a template, or of an expression with no `{{ }}` around it."""
    lexer = _Lexer(text)
    if bare:
        lexer.code(None)
    else:
        lexer.template()
    return [*lexer.tokens, Token(len(text.rstrip()), TOKEN_EOF, "")]


class _Lexer:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.tokens: list[Token] = []

    def add(self, offset: int, kind: str, value: object) -> None:
        if len(self.tokens) >= MAX_TOKENS:
            raise TemplateSyntaxError(
                f"This has more than {MAX_TOKENS:,} tokens, which is the limit.", offset
            )
        self.tokens.append(Token(offset, kind, value))  # type: ignore[arg-type]

    def template(self) -> None:
        while opening := TAG_START.search(self.text, self.at):
            start, first_token, self.at = self.at, len(self.tokens), opening.end()
            raw = opening[1] == "%" and _RAW_START.match(self.text, self.at)
            closing = raw or self.tag(opening)
            self.literal(start, opening, closing[1], closing.end(), first_token)
            if raw:
                end = _RAW_END.search(self.text, self.at)
                if end is None:
                    raise TemplateSyntaxError("This `{% raw %}` has no `{% endraw %}`.", opening.start())
                self.literal(self.at, end, end[3], end.end(), len(self.tokens))
        self.add(self.at, "data", normalize_newlines(self.text[self.at :]))

    def literal(self, start: int, tag: re.Match[str], end_sign: str, end: int, index: int) -> None:
        """Puts in the text before a tag, and steps past the tag, with the white space that goes with it."""
        text = self.text[start : tag.start()]
        self.at = end
        if tag[1] != "{" and (rest := _REST_OF_LINE.match(self.text, end)):
            unindented = text.rstrip(" \t")
            line_start = start + len(unindented)
            if line_start == 0 or self.text[line_start - 1] in "\r\n":
                text = text if tag[2] == "+" else unindented
                self.at = end if end_sign == "+" else rest.end()
        if tag[2] == "-":
            text = text.rstrip()
        if end_sign == "-":
            self.skip_space()
        if text:
            self.tokens.insert(index, Token(start, "data", normalize_newlines(text)))

    def skip_space(self) -> None:
        self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]

    def tag(self, opening: re.Match[str]) -> re.Match[str]:
        """Reads to the end of a tag, and returns its closing mark."""
        ending = _TAG_ENDS[opening[1]]
        closing = ending.search(self.text, self.at)
        if closing and opening[1] != "#":
            kind = "variable" if opening[1] == "{" else "block"
            self.add(opening.start(), f"{kind}_begin", opening[0])
            if closing := self.code(ending):
                self.add(closing.start(), f"{kind}_end", closing[0])
        if closing is None:
            mark = _CLOSERS.get(opening[1], opening[1])
            message = f"This `{{{opening[1]}` has no closing `{mark}}}`. {RAW_HINT}"
            raise TemplateSyntaxError(message, opening.start())
        return closing

    def code(self, ending: re.Pattern[str] | None) -> re.Match[str] | None:
        opened: list[int] = []
        while True:
            if self.text[self.at : self.at + 1].isspace():
                self.skip_space()
            closing = ending.match(self.text, self.at) if ending else None
            # In `{'a': {'b': 1}}` the two braces close objects, not the tag.
            closes_object = opened and self.text[opened[-1]] == "{" and self.text.startswith("}", self.at)
            if (closing and not closes_object) or self.at == len(self.text):
                if opened:
                    raise TemplateSyntaxError(f"This `{self.text[opened[-1]]}` is never closed.", opened[-1])
                return closing
            token = TOKEN.match(self.text, self.at)
            if token is None or token.lastgroup == "foreign":
                raise TemplateSyntaxError(_foreign(token[0] if token else self.text[self.at]), self.at)
            if token.lastgroup == "name":
                self.add(self.at, "name", token[0])
            elif token.lastgroup == "operator":
                self.balance(token[0], opened)
                self.add(self.at, operators[token[0]], token[0])
            else:
                self.add(self.at, str(token.lastgroup), _value_of(token))
            self.at = token.end()

    def balance(self, symbol: str, opened: list[int]) -> None:
        if symbol in _CLOSERS:
            opened.append(self.at)
            if len(opened) > MAX_NESTING:
                raise TemplateSyntaxError(TOO_NESTED, self.at)
        elif symbol in ")]}":
            expected = _CLOSERS[self.text[opened.pop()]] if opened else None
            if symbol != expected:
                problem = (
                    f"Expected `{expected}`, not `{symbol}`."
                    if expected
                    else f"This `{symbol}` closes nothing."
                )
                raise TemplateSyntaxError(problem, self.at)


def _foreign(symbol: str) -> str:
    if symbol in "'\"":
        return "This quote is never closed."
    hint = f" Use {_INSTEAD[symbol]}." if symbol in _INSTEAD else ""
    return (
        f"`{symbol if symbol.isprintable() else ascii(symbol)[1:-1]}` means nothing in an expression.{hint}"
    )


def _value_of(token: re.Match[str]) -> str | float:
    text = token[0]
    if token.lastgroup == "string":
        return _unquote(text, token.start())
    if text[0] == "0" and text[1:].strip("0") and text.replace("_", "").isdigit():
        raise TemplateSyntaxError(
            "A number can't start with 0. A date or a code goes in quotes.", token.start()
        )
    if len(text) <= 1000:
        number = float(text) if token.lastgroup == "float" else int(text, 0)
        if number != math.inf and number < MAX_INTEGER:
            return number
    raise TemplateSyntaxError("This number is too large.", token.start())


def _unquote(quoted: str, offset: int) -> str:
    """Any other backslash stays, so that a pattern such as '\\b\\d+' means what it says."""
    text = _ESCAPE.sub(
        lambda escape: escape[0].encode().decode("unicode-escape"), normalize_newlines(quoted[1:-1])
    )
    try:
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise TemplateSyntaxError("This has half of a surrogate pair, which is not text.", offset) from None
