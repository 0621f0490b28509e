"""Replaces secrets by their masks, in whole values and in a reply as it streams."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from urllib.parse import quote, quote_plus

from surestep.model import Chunk, ModelReply
from surestep.values import Json, as_unicode, dump_json

_SWITCHES = ("true", "false", "yes", "no", "on", "off", "enabled", "disabled", "null", "none", "0", "1")
_LOOK_BEHIND = 3


class Secrets:
    def __init__(self, masks: Mapping[str, str]) -> None:
        """Each secret, with what is shown in its place."""
        self._masks, self._pattern = _compile(tuple(masks.items()))

    def mask(self, value: Json) -> Json:
        if not self._masks:
            return value
        if isinstance(value, str):
            return self._pattern.sub(lambda match: self._masks[match[0]], value)
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        if isinstance(value, dict):
            return {self.mask(key): self.mask(member) for key, member in value.items()}
        if type(value) in (int, float):
            return self._masks.get(dump_json(value).removesuffix(".0"), value)
        return value

    def mask_reply(self, reply: ModelReply) -> ModelReply:
        if not self._masks or not (reply.tool_calls or reply.native or self._pattern.search(reply.text)):
            return reply
        calls = tuple(
            replace(call, name=self.mask(call.name), arguments=self.mask(call.arguments))
            for call in reply.tool_calls
        )
        return replace(reply, text=self.mask(reply.text), tool_calls=calls, native=self.mask(reply.native))

    def mask_start(self, text: str, start: int, is_whole: bool) -> tuple[str, int]:
        """Masks `text` from `start`, up to where more text could make a secret of it. Says where that is."""
        end = len(text) if is_whole else self._undecided(text, start)
        pieces = []
        for match in self._pattern.finditer(text, start):
            if match.end() > end:
                end = min(end, match.start())
                break
            pieces += [text[start : match.start()], self._masks[match[0]]]
            start = match.end()
        return "".join(pieces) + text[start:end], end

    def _undecided(self, text: str, start: int) -> int:
        end = len(text)
        for secret in self._masks:
            # The two characters after a short secret tell whether it stands alone.
            at = text.find(secret[0], max(start, len(text) - len(secret) - 1))
            while 0 <= at < end and not secret.startswith(text[at : at + len(secret)]):
                at = text.find(secret[0], at + 1)
            end = min(end, at) if at >= 0 else end
        return end


class MaskedStream:
    """Passes a reply's chunks on, but holds back what may be the start of a secret."""

    def __init__(self, secrets: Secrets, listener: Callable[[Chunk], None]) -> None:
        self._secrets = secrets
        self._listener = listener
        self._held: dict[str | None, tuple[str, int]] = {}
        """By tool: the latest text, and how much of it has been passed on."""

    def feed(self, chunk: Chunk, is_last: bool = False) -> None:
        text, passed = self._held.get(chunk.tool, ("", 0))
        text += chunk.text
        # A server may cut between the halves of a surrogate pair.
        half = text[-1] if not is_last and "\ud800" <= text[-1:] <= "\udbff" else ""
        masked, passed = self._secrets.mask_start(text.removesuffix(half), passed, is_last)
        dropped = max(passed - _LOOK_BEHIND, 0)
        self._held[chunk.tool] = text[dropped:], passed - dropped
        if masked:
            self._listener(Chunk(as_unicode(masked), chunk.tool))

    def flush(self) -> None:
        for tool in self._held:
            self.feed(Chunk("", tool), is_last=True)


def is_ordinary(secret: str) -> bool:
    """Whether honest words and numbers may hold it by chance."""
    return len(secret) < 8 or (len(secret) < 16 and (secret.isalpha() or secret.isdigit()))


@lru_cache(maxsize=64)
def _compile(found: tuple[tuple[str, str], ...]) -> tuple[Mapping[str, str], re.Pattern[str]]:
    masks = {
        spelling: mask
        for secret, mask in found
        if secret and secret.lower() not in _SWITCHES
        for spelling in _spellings(secret)
    }
    # Longest first, since one secret may hold another.
    patterns = [_pattern(spelling) for spelling in sorted(masks, key=len, reverse=True)]
    return masks, re.compile("|".join(patterns) or "(?!)")


def _spellings(secret: str) -> Iterator[str]:
    yield from (secret, quote(secret, safe="", errors="replace"), quote_plus(secret, errors="replace"))
    for escaped in (json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]):
        yield from (escaped, escaped.replace("/", r"\/"))


def _pattern(secret: str) -> str:
    if not is_ordinary(secret):
        return re.escape(secret)
    # The letter of an escape, such as \n or %20, is no part of a word.
    before = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))" if secret[0].isalnum() else ""
    after = r"(?![A-Za-z0-9])" if secret[-1].isalnum() else ""
    if secret.isdigit():
        before, after = before + r"(?<!\d[.-])", after + r"(?![.-]\d)"
    return before + re.escape(secret) + after
