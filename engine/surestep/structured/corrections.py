"""Words with which a reply takes back the value that it has given."""

import re
from itertools import islice

_START = r"(?:^|[.!?,;:(—-])[ \t*]{0,4}"
_HESITATION = r"(?:actually|wait|sorry|no|hmm|oh)\b[ ,:.!—-]{0,4}+"
_TAKEN_BACK = re.compile(
    rf"{_START}(?:{_HESITATION})?(?:I meant|correction\b(?! (?:of|to|for|is|was|factor)\b)|scratch that"
    r"|my mistake|oops\b|(?:please )?(?:ignore|disregard) (?:that|this|the above)[.,!:;]"
    r"|or rather[,:]"
    r"|that(?:.s| is| was) (?:wrong|incorrect|not (?:right|correct))|I was wrong"
    r"|on second thought|no,? wait[.,!:;—]|wait,? no[.,!:;—]"
    r"|I made (?:a mistake|an error)|let me (?:correct|fix|redo) (?:that|this|myself))",
    re.IGNORECASE | re.MULTILINE,
)
_SECOND_THOUGHT = re.compile(
    r"\b(?:sorry|actually|wait|instead|rather|I mean|should (?:be|have)|corrected|revised|updated|no,)",
    re.IGNORECASE,
)
_REPLACEMENT = re.compile(
    rf"{_START}(?:(?:{_HESITATION}){{1,3}}+"
    r"(?:(?:it|that|this|the \w++(?: \w++)??)(?:.s| is| should be| should have been) )?"
    r"|(?P<plain>I mean|make that|edit(?=:))[ ,:]{1,2}+)"
    r"(?P<value>[^\n]{1,80}?)(?: instead)?(?:[.!]?[ \t\r]*+$|[.!,;] )",
    re.IGNORECASE | re.MULTILINE,
)
_LITERAL = re.compile(r"""(["'`“]).+["'`”]|\[.+\]|-?\d[\d.]*+|true|false""")
_MOST_REMARKS = 20
"""Each costs a search of the whole answer."""


def takes_back(prose: str) -> bool:
    return bool(_TAKEN_BACK.search(prose))


def hesitates(prose: str) -> bool:
    """Such words take nothing back unless another value follows."""
    return bool(_SECOND_THOUGHT.search(prose))


def names_another(prose: str, answer: str, words: frozenset[str]) -> bool:
    """As in "Actually, it is billing". `words` are those that the schema lists."""
    for found in islice(_REPLACEMENT.finditer(prose), _MOST_REMARKS):
        written = found["value"].lower().strip("*")
        bare = written.strip("\"'`“”[]")
        is_value = bare in words or _LITERAL.fullmatch(written) or (found["plain"] and " " not in bare)
        if is_value and not re.search(rf"(?<!\w){re.escape(bare)}(?!\w)", answer.lower()):
            return True
    return False
