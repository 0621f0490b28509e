"""What a workflow asked, as a digest. Digests are stored, so what goes into each is a format.

None holds the engine's own wording, or an upgrade would strand the runs that wait.
"""

import json
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

from surestep.model import Message
from surestep.spec.compiled import PromptStep
from surestep.spec.schema import Schema
from surestep.structured.asking.terms import OfferedTool
from surestep.values import Json

_BYTES = 16
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest_of(*values: Json) -> str:
    return blake2b(_canonical(values).encode(), digest_size=_BYTES).hexdigest()


def of_question(text: str, schema: Schema | None) -> str:
    return digest_of(text, _of_schema(schema))


def of_model_call(step: PromptStep, tools: tuple[OfferedTool, ...], messages: Iterable[Message]) -> str:
    digest = _of_form(step, tools).copy()
    for message in messages:
        # A model's calls have digests of their own.
        text = "" if message.from_engine or message.tool_calls else message.text
        digest.update(f"{message.role} {len(text)} {text}".encode(errors="surrogatepass"))
        if message.attachments:
            digest.update(_canonical([attachment.source for attachment in message.attachments]).encode())
    return digest.hexdigest()


@lru_cache(maxsize=1024)
def _of_form(step: PromptStep, tools: tuple[OfferedTool, ...]) -> blake2b:
    offered = [[tool.name, tool.description, _of_schema(tool.input)] for tool in tools]
    return blake2b(_canonical([_of_schema(step.output), step.examples, offered]).encode(), digest_size=_BYTES)


@lru_cache(maxsize=1024)
def _of_schema(schema: Schema | None) -> str:
    return digest_of(schema.as_written) if schema else ""
