"""A request as a recording keeps it: what the workflow put in, in no provider's form."""

import hashlib
from collections.abc import Iterator
from itertools import takewhile

from surestep.interpreter.effects import ModelCall
from surestep.values import dump_json


class Transcript:
    """Leaves out the opening that a request shares with the step's one before, or a chat would repeat it."""

    def __init__(self) -> None:
        self._latest: dict[str, list[str]] = {}

    def news_in(self, call: ModelCall) -> str:
        parts, earlier = list(_parts(call)), self._latest.get(call.step_name, [])
        self._latest[call.step_name] = parts
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(parts, earlier, strict=False))))
        lead = [f"[the first {shared} of {len(parts)} parts as before]"] if shared else []
        return tidy("\n".join([*lead, *parts[shared:]]))


def tidy(text: str) -> str:
    """Editors drop blanks at the ends of lines, which must not make a recording differ."""
    return "\n".join(line.rstrip() for line in text.strip().split("\n")) + "\n"


def _parts(call: ModelCall) -> Iterator[str]:
    step = call.step
    if step.output:
        yield f"[output] {dump_json(step.output.as_written)}"
    for example in step.examples:
        yield f"[example] {dump_json(example)}"
    for tool in call.tools:
        yield f"[offers {tool.name}] {tool.description}\n{dump_json(tool.input.as_written)}"
    for message in call.messages:
        lines = [f"[{message.role}] {message.text}"]
        lines += [f"[calls {made.name}] {made.arguments}" for made in message.tool_calls]
        lines += [f"[attached] {_brief(attachment.source)}" for attachment in message.attachments]
        yield "\n".join(lines)


def _brief(source: str) -> str:
    is_data = source.startswith("data:")
    return f"data with SHA-256 {hashlib.sha256(source.encode()).hexdigest()[:16]}" if is_data else source
