"""Backslashes in a JSON string: which are escapes, and which belong to LaTeX, a path or a pattern."""

import re
from bisect import bisect
from collections.abc import Callable

ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\", "/": "/"}
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)

# Without its first letter, none of these is a word that could follow a control character.
_COMMANDS = (
    r"(?:b(?:ar|egin|eta|f|ig[a-z]*+|inom|mod|old[a-z]*+|ot|oxed|ullet|ackslash|ecause|reve)"
    r"|f(?:rac|orall|box|ootnote|rown)"
    r"|n(?:abla|eq(?! *+[=:(])|otin|ewline|ewcommand|ewpage|oindent|onumber|leq|geq|exists|subseteq)"
    r"|r(?:ho|ight(?:arrow|leftharpoons)?|angle(?! *+[=:a-z])|ceil|floor|brace|[vV]ert|m(?=\{)|ef(?=\{))"
    r"|t(?:heta|imes|frac|ilde|riangle[a-z]*+|herefore|ext(?:bf|it|rm|tt|sf|sc|color|style|(?=\{))))"
    r"(?![A-Za-z])"
)
# These could be a line break or a tab before a short word, except in a formula.
_SHORT_COMMANDS = r"(?:n(?:u|e|eg|eq|i|ot|mid)|t(?:o|op|an|anh|au|ag|ext)|r(?:m|angle)|flat)(?![A-Za-z])"
_FOLDERS = (
    r"(?:b(?:in|uild|ackups?)|f(?:iles?|older|inal|oo|onts)|n(?:ew|otes?|ode|ames?|et)"
    r"|r(?:epos?|eports?|esults?|eadme|elease|oot|un|aw)|t(?:e?mp|ests?|ools?|ables?|asks?|odo|emplates?))"
    r"(?![a-z])"
)
_SUSPECT = re.compile(
    rf"\\(?:[bf]\w|(?=[nrt]\w)(?:(?<=\b[A-Za-z]:\\)|(?=.[a-z])(?:{_COMMANDS}|{_SHORT_COMMANDS}|{_FOLDERS})))"
)
# A first sieve, far cheaper than `_SUSPECT`.
_PERHAPS = re.compile(r"\\[bfnrt](?:(?<!n)\w|[aegilmosu]|(?<=[A-Zcd]:\\n)\w)")
_COMMAND = re.compile(_COMMANDS)
_SHORT_COMMAND = re.compile(_SHORT_COMMANDS)
_FOLDER = re.compile(_FOLDERS)
_BACKSPACE_WORD = re.compile(r"b\w\w")
_FORMULA = re.compile(
    r"\$\$(?!\\n(?![a-z])|\\n[^$]{0,400}\\n\$\$)[^$]{1,400}+\$\$|(?<!\$)\$[^$]{1,200}+(?<!\\n)\$(?![\w{($])"
    r"|\\\((?:(?!\\[()]).){1,400}+\\\)|\\\[(?:(?!\\[\[\]]).){1,400}+\\\]"
)
_DRIVE = re.compile(r"(?<![^\s\"'`(=])[C-PR-Zcd]:\Z")
_PATH_START = re.compile(r"(?:\b[A-Za-z]:(?:\\\S*)?|(?<!\S)(?:\.\.?|~)|%\w+%|(?<!\S)\\\\\w\S*)\Z")
_AFTER_DRIVE = re.compile(r"[bfr]\w|[nt][a-z][\w-]*+(?:\\[bfnrt][a-z]|\.[a-z]\w{0,3}\b)")
_TO_FILE = re.compile(r"[\w\\-]{1,200}+\.[a-z]\w{0,3}\b")
_WHOLE_PATH = re.compile(r'"(?:[A-Za-z]:(?:\\\\[\w-]++)++|%\w++%)\\([nrt][a-z]\w*+)[\w.\\-]*+"')
"""One whose last backslashes are not doubled."""
_REACH = 100
# What another language would read as an escape, as in \a, \e[0m, \x41 and \U0001f33f.
FOREIGN = re.compile(r"[uUxNave0]")
_NOT_FOREIGN = re.compile(
    r"[uU][g-z][a-z]|(?:a(?:lpha|pprox|ngle|st|leph|rc[a-z]++)|v(?:ec|ar[a-z]++|ee|dots|ert|space)|xi"
    r"|e(?:psilon|ta|nd|quiv|xists|xp|ll|mph|mptyset|qref))(?![A-Za-z])"
)
_WORD = re.compile(r"[A-Za-z][a-z]{2}")
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')


def doubt_in_json(text: str) -> str | None:
    """`doubt_in`, for all the strings of valid JSON."""
    if path := _WHOLE_PATH.search(text):
        return _doubt(path[1])
    first = _PERHAPS.search(text)
    if not (first and _SUSPECT.search(text, first.start())):
        return None
    return next(filter(None, map(doubt_in, _STRING.findall(text))), None)


def doubt_in(body: str) -> str | None:
    """Why a string's escapes, though valid, were hardly meant. It completes the words "the JSON ..."."""
    if path := _WHOLE_PATH.fullmatch(f'"{body}"'):
        return _doubt(path[1])
    if not _SUSPECT.search(body):
        return None
    in_formula = _formulas(body)
    for escape in ESCAPE.finditer(body):
        at = escape.start(1)
        if _SUSPECT.match(body, at - 1) and (
            _is_command(body, at, in_formula) or _BACKSPACE_WORD.match(body, at) or _is_in_path(body, at)
        ):
            return _doubt(re.split(r"\W", body[at : at + 20])[0])
    return None


def _doubt(word: str) -> str:
    return f"has \\{word[:20]}, where \\{word[0]} is a control character: write a backslash as \\\\"


def is_verbatim(body: str) -> bool:
    """Whether a string with an unknown escape has no backslash that could be an escape in any language."""
    in_formula, is_telling = _formulas(body), False
    for escape in ESCAPE.finditer(body):
        at = escape.start(1)
        if escape[1] in ESCAPES:
            if not _is_command(body, at, in_formula):
                return False
        elif FOREIGN.match(body, at) and not _NOT_FOREIGN.match(body, at):
            is_name = in_formula(at) or _PATH_START.search(body, max(at - _REACH, 0), at - 1)
            if len(escape[1]) > 1 or not (is_name and _WORD.match(body, at)):
                return False
        # Before punctuation alone, it may be Markdown's.
        is_telling = is_telling or body[at].isalnum() or in_formula(at)
    return is_telling


def _formulas(body: str) -> Callable[[int], bool]:
    edges = [edge for formula in _FORMULA.finditer(body) for edge in formula.span()]
    return lambda position: bisect(edges, position) % 2 == 1


def _is_command(body: str, at: int, in_formula: Callable[[int], bool]) -> bool:
    return bool(_COMMAND.match(body, at) or (_SHORT_COMMAND.match(body, at) and in_formula(at)))


def _is_in_path(body: str, at: int) -> bool:
    start, end = max(at - _REACH, 0), at - 1
    if _FOLDER.match(body, at) and (_TO_FILE.match(body, at) or _PATH_START.search(body, start, end)):
        return True
    if body[at] == "r" and _FOLDER.match(body, at):
        return True  # What is left of such a name is no word that could follow a carriage return.
    if not _DRIVE.search(body, max(end - 2, 0), end):
        return False
    is_all = end == 2 and body[at + 1].islower() and " " not in body
    return is_all or bool(_AFTER_DRIVE.match(body, at))
