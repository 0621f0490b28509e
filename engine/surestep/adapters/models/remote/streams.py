"""Adds the chunks of a Chat Completions stream up to the response that they stand for."""

from collections import defaultdict
from collections.abc import Callable

from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.logprobs import entries_in
from surestep.adapters.models.remote.replies import (
    ENDINGS,
    REASONING_FIELDS,
    arguments_of,
    raise_reported_error,
    read_content,
)
from surestep.errors import ModelError
from surestep.model import Chunk
from surestep.values import Json

MAX_STREAM_CHUNKS = 500_000


class StreamedResponse:
    def __init__(self, endpoint: Endpoint, on_chunk: Callable[[Chunk], None]) -> None:
        self.chunks = 0
        self._endpoint = endpoint
        self._on_chunk = on_chunk
        self._top: dict[str, Json] = {"usage": {}}
        self._ending: dict[str, Json] = {}
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._thinking: list[str] = []
        self._logprobs: list[Json] = []
        self._fields: dict[str, Json] = {}
        self._calls: list[dict[str, Json]] = []
        self._open_calls: dict[Json, dict[str, Json]] = {}

    def add(self, chunk: Json) -> None:
        self.chunks += 1
        if self.chunks > MAX_STREAM_CHUNKS:
            raise ModelError(
                f"The reply of {self._endpoint.id} did not end within {MAX_STREAM_CHUNKS:,} chunks."
            )
        raise_reported_error(chunk)
        if groq := chunk.get("x_groq"):
            raise_reported_error(groq)
        if usage := chunk.get("usage") or (groq or {}).get("usage"):
            self._top["usage"] |= {key: value for key, value in usage.items() if value is not None}
        if tier := chunk.get("service_tier"):
            self._top["service_tier"] = tier
        for choice in (chunk.get("choices") or ())[:1]:
            self._add_delta(choice.get("delta") or {})
            self._logprobs += entries_in(choice)
            for name in ("finish_reason", "native_finish_reason"):
                self._ending[name] = worse_ending(self._ending.get(name), choice.get(name))

    def whole(self) -> Json:
        message = self._fields | {name: "".join(pieces) for name, pieces in self._texts.items()}
        if self._thinking:
            message["content"] = [
                {"type": "thinking", "thinking": "".join(self._thinking)},
                {"type": "text", "text": message.get("content", "")},
            ]
        message["tool_calls"] = [
            call | {"function": {"name": call["name"], "arguments": "".join(call["pieces"])}}
            for call in self._calls
        ]
        return self._top | {
            "choices": [self._ending | {"message": message, "logprobs": {"content": self._logprobs}}]
        }

    def _add_delta(self, delta: Json) -> None:
        for name, value in delta.items():
            if not value:
                continue
            if name == "content":
                text, refusal, thinking = read_content(value)
                self._thinking += [part.get("text", "") for part in thinking]
                if refusal:
                    self._texts["refusal"].append(refusal)
                if text:
                    self._texts[name].append(text)
                    self._on_chunk(Chunk(text))
            elif name == "refusal" or name in REASONING_FIELDS:
                self._texts[name].append(value)
            elif name == "tool_calls":
                for part in value:
                    self._add_to_call(part)
            elif name == "reasoning_details":
                _add_details(self._fields.setdefault(name, []), value)
            elif name == "extra_content":
                self._fields[name] = value

    def _add_to_call(self, part: Json) -> None:
        function, index = part.get("function") or {}, part.get("index")
        call, name = self._open_calls.get(index), function.get("name")
        # Some servers give every call the same index, or none.
        if call is None or (name and call["name"] and _is_another_call(call, part)):
            call = self._open_calls[index] = {"id": None, "name": "", "pieces": []}
            self._calls.append(call)
        call["id"] = call["id"] or part.get("id")
        if name and name != call["name"]:
            call["name"] += name
        call |= {key: part[key] for key in ("extra_content", "provider_specific_fields") if part.get(key)}
        if piece := arguments_of(function):
            call["pieces"].append(piece)
            self._on_chunk(Chunk(piece, call["name"]))


def worse_ending(known: str | None, new: str | None) -> str | None:
    """A stream may end twice, and a closing `stop` does not undo an error."""
    return new if new and (not known or ENDINGS.get(str(known).lower()) == "stop") else known


def _is_another_call(call: Json, part: Json) -> bool:
    if part.get("id") and part["id"] != call["id"]:
        return True
    return part.get("index") is None and not part.get("id")


def _add_details(details: list[Json], parts: list[Json]) -> None:
    """OpenRouter's pieces of one block of reasoning, which must go back whole beside its signature."""
    for part in parts:
        last = details[-1] if details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part.get("type"))
        is_same = all(last.get(key) == part.get(key) for key in ("type", "index"))
        if field and is_same and not last.get("signature"):
            text = (last.get(field) or "") + (part.get(field) or "")
            last |= {key: value for key, value in part.items() if value} | {field: text}
        else:
            details.append(dict(part))
