"""Two runs side by side: for each visit, what was asked and what came of it, with the differences marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from surestep import events as told
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.result import Result
from surestep.spec.compiled import SetStep, WorkflowStep
from surestep.values import Json, dump_json

_MOST_SECTIONS = 200
_LONGEST_TEXT = 6_000
_LONGEST_COMPARED = 1_500
_WORDS = re.compile(r"\w+\s*|.", re.DOTALL)

Sections = dict[str, dict[str, str]]
"""Texts by visit, and then by label."""


def compare(one: Sections, other: Sections) -> Json:
    names = list(dict.fromkeys(["Input", "Result", *one, *other]))
    is_same = {name: one.get(name) == other.get(name) for name in names}
    kept = set(sorted(names, key=is_same.__getitem__)[:_MOST_SECTIONS])
    sections = [
        {"name": name, "same": is_same[name], "rows": _rows(one.get(name, {}), other.get(name, {}))}
        for name in names
        if name in kept and (name in one or name in other)
    ]
    return {"sections": sections, "leftOut": len(names) - len(kept)}


def add_event(sections: Sections, event: told.Event) -> None:
    name = "Input" if isinstance(event, told.RunStarted) else event.visit or "Result"
    for label, text in _texts(event):
        texts = sections.setdefault(name, {})
        # The first request is the prompt as it was written. Of all else, the last stands.
        if label != "Prompt" or label not in texts:
            texts[label] = text


def add_value(sections: Sections, visit: Visit, produced: Produced | None) -> None:
    """No event need tell what a `set` step or a sub-workflow gave."""
    if produced and isinstance(visit.step, SetStep | WorkflowStep):
        sections.setdefault(visit.id, {})["Output"] = _written(produced.output)


def _texts(event: told.Event) -> Iterator[tuple[str, str]]:
    match event:
        case told.RunStarted():
            yield "Input", _written(event.input)
        case told.ModelCalled():
            if messages := event.request.messages:
                yield "Prompt", "\n\n".join(message.text for message in messages)
            yield "Reply", event.reply.text if event.reply else event.error or ""
        case told.ToolCalled():
            yield f"Arguments of {event.tool}", _written(event.args)
            yield f"Result of {event.tool}", event.error or _written(event.result)
        case told.WaitEnded():
            yield "Question", event.text
            yield "Answer", _written(event.answer) if event.outcome == "answered" else event.outcome
        case told.StructuredValidated():
            yield "Output", _written(event.value)
        case told.StructuredDegraded() | told.ErrorHandled():
            yield "Error", event.error
        case told.RunFinished() | told.RunWaiting():
            yield from _ending(event.result)


def _ending(result: Result) -> Iterator[tuple[str, str]]:
    value = None if result.structured is None else _written(result.structured)
    texts = {
        "Value": value,
        "Text": result.raw_answer,
        "Error": result.error,
        "Path": " → ".join(result.path),
    }
    return ((label, text) for label, text in texts.items() if text)


def _written(value: Json) -> str:
    return value if isinstance(value, str) else dump_json(value, indent=2)


def _rows(one: dict[str, str], other: dict[str, str]) -> list[Json]:
    return [
        {"label": label, "sides": _marked(one.get(label, ""), other.get(label, ""))} for label in one | other
    ]


def _marked(left: str, right: str) -> list[list[tuple[str, bool]]]:
    """Each side in pieces, with whether the other side lacks the piece."""
    one, other = _WORDS.findall(left), _WORDS.findall(right)
    head = _shared(one, other)
    tail = _shared(one[head:][::-1], other[head:][::-1])
    middles = [words[head : len(words) - tail] for words in (one, other)]
    if max(map(len, middles)) <= _LONGEST_COMPARED:
        spans = SequenceMatcher(None, middles[0], middles[1]).get_opcodes()
    else:
        spans = [("replace", 0, len(middles[0]), 0, len(middles[1]))]
    in_one = [(middles[0][start:end], tag != "equal") for tag, start, end, _, _ in spans]
    in_other = [(middles[1][start:end], tag != "equal") for tag, _, _, start, end in spans]
    sides = []
    for words, middle in ((one, in_one), (other, in_other)):
        pieces = [(words[:head], False), *middle, (words[len(words) - tail :], False)]
        sides.append([(_clipped("".join(piece)), differs) for piece, differs in pieces if piece])
    return sides


def _shared(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _clipped(text: str) -> str:
    half, left_out = _LONGEST_TEXT // 2, len(text) - _LONGEST_TEXT
    return f"{text[:half]}\n[{left_out:,} characters are left out]\n{text[-half:]}" if left_out > 0 else text
