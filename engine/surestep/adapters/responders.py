"""Who answered a call, as a digest. It is keyed, because settings may hold secrets."""

import json
import os
import weakref
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from hashlib import blake2b
from pathlib import Path
from types import CodeType, FunctionType, MethodType

from surestep.adapters.targets import Target, addresses_of
from surestep.adapters.tools.code import code_of
from surestep.expr import Template
from surestep.interpreter.digests import digest_of
from surestep.interpreter.effects import ModelCall
from surestep.model import Message
from surestep.position import Position
from surestep.spec.compiled import PromptStep, Tool
from surestep.spec.sources import sources_in
from surestep.structured.asking.terms import OfferedTool
from surestep.values import Json

_PROCESS_KEY = os.urandom(32)
_identities: dict[int, str] = {}


class Responders:
    def __init__(
        self, key: bytes | None, env: Mapping[str, str], fingerprints: Mapping[int, str], owner: str = ""
    ) -> None:
        """Without a store's `key`, digests can be compared only within this process."""
        self._fingerprints = fingerprints
        self._key = key or _PROCESS_KEY
        if owner:
            self._key = blake2b(owner.encode(), key=self._key, digest_size=32).digest()
        self._owner = owner
        self._env = env
        self._of_tools: dict[Tool, str] = {}

    def of_model(self, target: Target, mode: str, call: ModelCall) -> str | None:
        """It covers all that shapes a reply and that the request's digest leaves out."""
        if target.is_object:
            who = self._of_object(target.model)
            if who and (target.params or self._owner):
                who = self._digest([who, dict(target.params)])
        elif not (who := target.digests.get(self._key)):
            server = [target.name, target.api_base, addresses_of(target.name, self._env)]
            who = target.digests[self._key] = self._digest([server, dict(target.params)])
        rest = [part for message in call.messages if (part := _beyond_the_request(message))]
        if call.vote is not None:
            rest.append(call.vote)
        responder = who and f"{who} {mode} {_form_of(call.step, call.tools)}"
        return self._digest([responder, rest]) if responder and rest else responder

    def of_function(self, function: object) -> str | None:
        who = self._of_object(function)
        return who and self._digest(who)

    def of_tool(self, tool: Tool) -> str:
        if tool not in self._of_tools:
            used = {name: self._env.get(name) for one in sources_in(tool.source) for name in one.env_names}
            self._of_tools[tool] = self._digest([_as_written(tool.source), code_of(tool), used])
        return self._of_tools[tool]

    def _of_object(self, given: object) -> str | None:
        return self._fingerprints.get(id(given)) or _identity(given)

    def _digest(self, parts: Json) -> str:
        return blake2b(json.dumps(parts, sort_keys=True).encode(), key=self._key, digest_size=16).hexdigest()


def name_of(function: object) -> str:
    """It outlasts an edit to the function, and a change to the values that it is bound to."""
    if isinstance(function, partial):
        return name_of(function.func)
    if isinstance(function, FunctionType) and function.__name__ == "<lambda>":
        code = function.__code__
        constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        return blake2b(repr((code.co_code, code.co_names, constants)).encode(), digest_size=8).hexdigest()
    return str(getattr(function, "__qualname__", type(function).__qualname__))


@lru_cache(maxsize=1024)
def _form_of(step: PromptStep, tools: tuple[OfferedTool, ...]) -> str:
    """A model writes fields in the order in which it is shown them, such as a reason before a verdict."""
    schemas = [schema.as_written for schema in (step.output, *(tool.input for tool in tools)) if schema]
    order = digest_of(list(_field_names(schemas)), json.dumps(step.examples))
    return f"{step.answer:d}{step.chat:d} {order}"


def _field_names(schema: Json) -> Iterator[list[str]]:
    if isinstance(schema, list):
        for member in schema:
            yield from _field_names(member)
    elif isinstance(schema, dict):
        if isinstance(schema.get("properties"), dict):
            yield list(schema["properties"])
        yield from _field_names([schema[key] for key in sorted(schema)])


def _beyond_the_request(message: Message) -> Json:
    if message.from_engine or message.tool_calls:
        return [message.text, [[call.name, call.arguments] for call in message.tool_calls]]
    return message.attachments and [attachment.source for attachment in message.attachments]


def _identity(given: object) -> str | None:
    """The same for as long as this very object lives. None where that can't be watched."""
    if isinstance(given, MethodType):
        owner, function = _identity(given.__self__), _identity(given.__func__)
        return owner and function and owner + function
    if id(given) not in _identities:
        try:
            weakref.finalize(given, _identities.pop, id(given), None)
        except TypeError:
            return None
        _identities[id(given)] = os.urandom(16).hex()
    return _identities[id(given)]


def _as_written(part: object) -> Json:
    """What the author wrote for a tool's source, whichever file or line it stands in."""
    match part:
        case Template():
            read = part.constants and part.read_from(part.constants)
            return [part.source.text, read] if read else part.source.text
        case Position():
            return None
        case Path():
            return part.name
        case dict():
            return {name: _as_written(member) for name, member in part.items()}
        case tuple():
            return [_as_written(member) for member in part]
    names = getattr(part, "__dataclass_fields__", None)
    return part if names is None else {name: _as_written(getattr(part, name)) for name in names}
