"""Parses JSON as models write it, allowing only the liberties that have one reading."""

import json
import re
from typing import NoReturn

from surestep.mending.escapes import ESCAPE, ESCAPES, FOREIGN, doubt_in, is_verbatim
from surestep.mending.literals import JsonSyntaxError, Rounded, Unquoted, to_number
from surestep.values import MAX_DEPTH, Json, same, unique_members

CLOSING_QUOTES = {'"': '"', "'": "'", "“": "”", "”": "”", "„": "”", "‘": "’", "’": "’", "＂": "＂"}  # noqa: RUF001
_NARROW = dict(zip("｛｝［］：，、", "{}[]:,,", strict=True))  # noqa: RUF001
FULL_WIDTH = str.maketrans(_NARROW)
BLANK = r"[\s\ufeff\u200b]"
BARE_KEY = r"[\w$][\w$-]*+"

_MAX_DIGITS = 1000
_BLANKS = re.compile(f"{BLANK}*+")
_COMMENT = re.compile(r"//[^\n]*+|(?<![\[{])#[ \t][^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_ELISION = re.compile(
    r"^\W{1,4}(?:\.\.\.|…|etc\b)|\b(?:and so on|omitted|truncated|for brevity|(?:the )?rest of the "
    r"(?:items|list|data|fields|entries)"
    r"|(?:more|remaining|other|additional) (?:items|entries|fields|rows))\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*+)(\.[0-9]++)?|(\.[0-9]++))([eE][-+]?[0-9]++)?(?!\w|\.)")
_WORD = re.compile(BARE_KEY)
_NOT_FINITE = re.compile(r"[-+]?(?:nan|inf|infinity)\b", re.IGNORECASE)
_LITERALS = {"true": True, "false": False, "null": None}
_DOUBLED = re.compile(r"\{(?!\s*+[{}])")
_NEXT_MEMBER = re.compile(r'"[\w $-]++"\s*+:')
_UNQUOTED = re.compile(r"\w(?:(?! (?://|/\*|#))[^,}\]\n\uff0c\uff5d\uff3d]){0,100}+")
_PERHAPS_THOUSANDS = re.compile(r"(?<=\d)[\uff0c\u3001]\d{3}(?!\d)")
_PUNCTUATION = r"\s*+[,:}\]\uff0c\u3001\uff1a\uff5d\uff3d]"
_AFTER_STRING = re.compile(rf"{_PUNCTUATION}|\s*+(?:\Z|[/#])")
_CLOSED_BY_CURLY = re.compile(rf'"((?:[^"“”\\\n]++|\\.)*+)([“”])(?={_PUNCTUATION})')


def _string_pattern(opening: str, closing: str) -> re.Pattern[str]:
    if closing == "”":
        # Before punctuation, any double quote ends it, unless it pairs with one inside.
        body = rf'(?:[^"“”\\]++|\\.|"(?!{_PUNCTUATION})(?:[^"“”\\]*+"(?!{_PUNCTUATION}))?)*+'
        return re.compile(rf'{opening}({body})(”|["“](?={_PUNCTUATION}))?', re.DOTALL)
    # Between two letters, a single quote can only be an apostrophe.
    apostrophe = rf"|(?<=\w){closing}(?=[^\W\d])" if closing in "'\u2019" else ""
    return re.compile(rf"{opening}((?:[^{closing}\\]++|\\.{apostrophe})*+)({closing})?", re.DOTALL)


_STRINGS = {opening: _string_pattern(opening, closing) for opening, closing in CLOSING_QUOTES.items()}


def _exact_number(literal: str) -> int | float:
    number = float(literal)
    # Only a run of zeros or nines lets it round to a whole number, or to a bound that anyone would write.
    is_plain = len(literal) < 17 or not ("00000" in literal or "99999" in literal)
    if is_plain and (1e-300 < abs(number) < 1e9 or literal == "0.0"):
        return number
    if isinstance(number := to_number(literal), Rounded):
        raise JsonSyntaxError("has a number that a float would round")
    return number


def _refuse_constant(name: str) -> NoReturn:
    raise JsonSyntaxError(f"has {name}")


_decode = json.JSONDecoder(
    object_pairs_hook=unique_members, parse_float=_exact_number, parse_constant=_refuse_constant
).raw_decode


def parse_strict(text: str) -> Json:
    """Fast, for plain JSON with no key twice and no rounding. Else raises ValueError or RecursionError."""
    text = text.strip(" \t\r\n")
    value, end = _decode(text)
    if end < len(text):
        raise JsonSyntaxError("has more after its end")
    return value


def parse_whole(text: str) -> tuple[Json, set[str]]:
    """The value that is all of the text, and the liberties taken. Raises JsonSyntaxError."""
    parser = LenientParser(text, 0)
    value = parser.value()
    if parser.peek():
        raise JsonSyntaxError("has more after its end")
    return value, parser.mends


class LenientParser:
    """Reads one value. After an error, `position` is outside any string and within `depth` brackets.

    `words` may go without quotes. With the mend `word` or `rounded`, the value has yet to be `resolved`.
    """

    def __init__(self, text: str, position: int, words: frozenset[str] = frozenset()) -> None:
        self.words = words
        self.text = text
        self.position = position
        self.depth = 0
        self.mends: set[str] = set()
        self.committed = False
        """Whether enough was read to tell an attempt at JSON from prose in brackets."""

    def value(self) -> Json:
        first = self.peek()
        if first == "{":
            return self._object()
        if first == "[":
            return self._list()
        if first in _STRINGS:
            return self._string()
        if self.words and (unquoted := self._unquoted()):
            return unquoted
        if number := _NUMBER.match(self.text, self.position):
            return self._number(number)
        word = _WORD.match(self.text, self.position)
        if word and (word[0] == "None" or word[0].lower() in _LITERALS):
            if word[0] not in _LITERALS:
                self.mends.add("literal")
            self.position = word.end()
            return _LITERALS.get(word[0].lower())
        if _NOT_FINITE.match(self.text, self.position):
            raise JsonSyntaxError("has NaN or Infinity, where a number must be finite")
        raise self._expected("a value, with text in double quotes")

    def peek(self) -> str:
        """The next character that is no blank and no comment, or "" at the end."""
        while True:
            character = self.text[self.position : self.position + 1]
            if character.isspace() or character in ("\ufeff", "\u200b"):
                self.position = _BLANKS.match(self.text, self.position).end()  # type: ignore[union-attr]
            elif character in ("/", "#") and (comment := _COMMENT.match(self.text, self.position)):
                self.position = comment.end()
                self.mends.add("comment")
                if _ELISION.search(comment[0]):
                    raise JsonSyntaxError("has a comment in place of some of its content")
            elif character in _NARROW:
                self.mends.add("punctuation")
                return _NARROW[character]
            else:
                return character

    def _unquoted(self) -> Unquoted | None:
        found = _UNQUOTED.match(self.text, self.position)
        word = found[0].rstrip() if found else ""
        is_literal = word == "None" or word.lower() in _LITERALS or _NUMBER.fullmatch(word)
        if is_literal or word.lower() not in self.words:
            return None
        self.position += len(word)
        self.mends.add("word")
        return Unquoted(word)

    def _object(self) -> Json:
        self._open()
        if not _DOUBLED.match(self.text, self.position):
            return self._members()
        # As a format string writes them.
        self._open()
        members = self._members()
        if self.peek() != "}":
            raise self._expected('one object, or a list in "[" and "]"')
        self.mends.add("braces")
        return self._close(members)

    def _members(self) -> Json:
        members: dict[str, Json] = {}
        while self.peek() != "}":
            key = self._key()
            member = self.value()
            if key in members:
                if not same(members[key], member):
                    raise JsonSyntaxError(f"gives the key {json.dumps(key[:80])} two different values")
                self.mends.add("duplicate")
            members[key] = member
            end = self.position
            if self.peek() == '"' and self.position > end and _NEXT_MEMBER.match(self.text, self.position):
                self.mends.add("comma")
            else:
                self._separator("}")
        return self._close(members)

    def _list(self) -> Json:
        self._open()
        items = []
        while self.peek() != "]":
            items.append(self.value())
            if self.peek() == "{" and isinstance(items[-1], dict):
                self.mends.add("comma")
            else:
                self._separator("]")
        return self._close(items)

    def _open(self) -> None:
        self.position += 1
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise JsonSyntaxError(f"is nested more than {MAX_DEPTH} levels deep", final=True)

    def _close(self, container: Json) -> Json:
        self.position += 1
        self.depth -= 1
        return container

    def _separator(self, closer: str) -> None:
        if self.peek() == ",":
            if _PERHAPS_THOUSANDS.match(self.text, self.position):
                self.committed = True
                raise JsonSyntaxError("has a full-width comma that may be inside a number")
            self.position += 1
            self.committed = True
            if self.peek() == closer:
                self.mends.add("comma")
        elif self.peek() != closer:
            raise self._expected(f'"," or "{closer}", with any quote inside a string escaped')

    def _key(self) -> str:
        if self.peek() in _STRINGS:
            key = self._string()
        elif word := _WORD.match(self.text, self.position):
            key, self.position = word[0], word.end()
            self.mends.add("quotes")
        else:
            raise self._expected("a key in double quotes")
        if self.peek() != ":":
            raise self._expected('":" after a key')
        self.position += 1
        self.committed = True
        return key

    def _number(self, number: re.Match[str]) -> int | float:
        if len(number[0]) > _MAX_DIGITS:
            raise JsonSyntaxError(f"has a number of more than {_MAX_DIGITS:,} digits")
        if number[2] or number[0][0] == "+":
            self.mends.add("literal")
        self.position = number.end()
        value = to_number(number[0]) if number.lastindex else int(number[0])
        if isinstance(value, Rounded):
            self.mends.add("rounded")
        return value

    def _string(self) -> str:
        opening = self.text[self.position]
        self.committed = True
        string = _STRINGS[opening].match(self.text, self.position)
        assert string
        if opening == '"' and not (string[2] and _AFTER_STRING.match(self.text, string.end())):
            string = _CLOSED_BY_CURLY.match(self.text, self.position) or string
        if string[2] is None:
            raise JsonSyntaxError("is cut off, or has a string that never closes", final=True)
        self.position = string.end()
        if opening + string[2] != '""':
            is_paired = string[2] == CLOSING_QUOTES[opening] and opening not in "„\u2019\uff02"
            self.mends.add("quotes" if is_paired else "pairing")
        if not string[1].isprintable() and re.search(r"[\x00-\x1f]", string[1]):
            self.mends.add("escape")
        return self._unescape(string[1], opening) if "\\" in string[1] else string[1]

    def _unescape(self, body: str, opening: str) -> str:
        escapes = ESCAPE.findall(body)
        # Python writes \xNN, and writes it between single quotes.
        unknown = [e for e in escapes if e not in ESCAPES and len(e) != 5 and (len(e), opening) != (3, "'")]
        if unknown or "'" in escapes:
            self.mends.add("escape")
        if not unknown:
            if doubt := doubt_in(body):
                raise JsonSyntaxError(doubt)
            text = ESCAPE.sub(lambda each: ESCAPES.get(each[1]) or chr(int(each[1][1:], 16)), body)
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if is_verbatim(body):
            if len(unknown) < len(escapes) or any(map(FOREIGN.match, unknown)):
                self.mends.add("backslash")
            return body
        raise JsonSyntaxError("has a backslash that starts no escape: write a backslash as \\\\")

    def _expected(self, what: str) -> JsonSyntaxError:
        rest = self.text[self.position : self.position + 20]
        if not rest or (rest.startswith("```") and self.committed):
            return JsonSyntaxError("is cut off before its end", final=True)
        if rest.startswith(("...", "…")):
            return JsonSyntaxError('has "..." in place of some of its content')
        return JsonSyntaxError(f"needs {what}, at `{rest.splitlines()[0].encode(errors='replace').decode()}`")
