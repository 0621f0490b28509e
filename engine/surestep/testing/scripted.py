"""A model that says what it is told to."""

import threading
from collections.abc import Mapping, Sequence

from surestep.errors import ModelError, UsageError
from surestep.model import Capabilities, Chunk, ModelReply, ModelRequest, ToolCall
from surestep.values import Json, dump_json, to_json

_CHUNK_LENGTH = 8


def tool_call(name: str, /, **arguments: Json) -> ModelReply:
    return ModelReply(tool_calls=(ToolCall("", name, dump_json(arguments)),))


def cut_off(text: str = "") -> ModelReply:
    return ModelReply(text, finish="length")


def refusal(text: str = "") -> ModelReply:
    return ModelReply(text, finish="refusal")


class ScriptedModel:
    """Gives its replies in order, from one list or from a list for each step's name.

    A reply is text, a value (sent as JSON), a `ModelReply`, or an exception to raise. With `repeat`, a list
    starts again when it runs out. `requests` has all that the model was asked.
    """

    name = "scripted"

    def __init__(
        self,
        replies: Sequence[object] | Mapping[str, Sequence[object]],
        *,
        repeat: bool = False,
        capabilities: Capabilities | None = None,
    ) -> None:
        scripts: Mapping[str | None, Sequence[object]]
        scripts = dict(replies.items()) if isinstance(replies, Mapping) else {None: replies}
        if any(isinstance(script, str | Mapping) for script in scripts.values()):
            raise UsageError("ScriptedModel takes a list of replies, or such a list for each step.")
        self.capabilities = capabilities or Capabilities()
        self.requests: list[ModelRequest] = []
        self._scripts = {step: [_as_reply(reply) for reply in script] for step, script in scripts.items()}
        self._given = dict.fromkeys(self._scripts, 0)
        self._repeat = repeat
        self._lock = threading.Lock()

    async def complete(self, request: ModelRequest) -> ModelReply:
        step = None if None in self._scripts else request.step
        script = self._scripts.get(step, [])
        with self._lock:
            self.requests.append(request)
            if not script or (self._given[step] == len(script) and not self._repeat):
                raise ModelError(f"The script has no reply left for `{request.step}`.", "bad_request")
            reply = script[self._given[step] % len(script)]
            self._given[step] += 1
        if isinstance(reply, BaseException):
            raise reply
        if request.on_chunk:
            for start in range(0, len(reply.text), _CHUNK_LENGTH):
                request.on_chunk(Chunk(reply.text[start : start + _CHUNK_LENGTH]))
        return reply


def _as_reply(reply: object) -> ModelReply | BaseException:
    if isinstance(reply, ModelReply | BaseException):
        return reply
    return ModelReply(reply if isinstance(reply, str) else dump_json(to_json(reply)))
