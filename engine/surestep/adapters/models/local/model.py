import asyncio
import json
from collections.abc import Mapping
from importlib.util import find_spec

from surestep.adapters.models.local.host import Weights, host
from surestep.adapters.models.relay import relay
from surestep.errors import MissingExtraError, ModelError
from surestep.model import Capabilities, ModelReply, ModelRequest, Profile
from surestep.values import Json

DEFAULT_QUANTISATION = "Q8_0"
DEFAULT_SETTINGS = {"max_tokens": 2048, "temperature": 0, "enable_thinking": False}

_SETTINGS = {
    *DEFAULT_SETTINGS,
    *("top_p", "top_k", "min_p", "presence_penalty", "frequency_penalty", "repetition_penalty"),
}
# With free whitespace, a small model may write nothing else.
_ONE_LINE = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}


class LocalModel:
    capabilities = Capabilities(dialect="local", profile=Profile(repeats_calls=True), logprobs=True)

    def __init__(self, model_id: str, params: Mapping[str, Json]) -> None:
        if not all(map(find_spec, ("mistralrs", "huggingface_hub"))):
            raise MissingExtraError(f"The model {model_id}", "local")
        self.name = model_id
        quantisation = params.get("in_situ_quant", DEFAULT_QUANTISATION)
        self._weights = Weights(model_id.removeprefix("local/"), str(quantisation or ""))

    async def prepare(self) -> None:
        await asyncio.wrap_future(host().load(self._weights))

    async def complete(self, request: ModelRequest) -> ModelReply:
        if any(message.attachments for message in request.messages):
            raise ModelError(
                f"{self.name} reads text only: use a hosted or served model for `attach`.", "attachment"
            )
        settings = _settings(request)
        return await relay(
            lambda on_chunk: host().generate(self._weights, settings, on_chunk), request.on_chunk
        )


def _settings(request: ModelRequest) -> dict[str, Json]:
    """Params that only other providers know are left out, so that any workflow can be tried locally."""
    params = {key: value for key, value in request.params.items() if value is not None}
    settings: dict[str, Json] = DEFAULT_SETTINGS | {key: params[key] for key in _SETTINGS & params.keys()}
    settings["messages"] = [{"role": message.role, "content": message.text} for message in request.messages]
    if "max_completion_tokens" in params:
        settings["max_tokens"] = params["max_completion_tokens"]
    if stop := params.get("stop"):
        settings["stop_seqs"] = [stop] if isinstance(stop, str) else stop
    if request.logprobs:
        settings |= {"logprobs": True, "top_logprobs": params.get("top_logprobs", 20)}
    if request.schema is not None:
        settings |= {"grammar_type": "json_schema", "grammar": json.dumps(request.schema | _ONE_LINE)}
    return settings
