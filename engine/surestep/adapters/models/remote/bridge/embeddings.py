"""Embeddings from the providers that only LiteLLM knows."""

import asyncio
from copy import deepcopy
from typing import Any

from surestep.adapters.models.relay import Listener
from surestep.adapters.models.remote.bridge.exceptions import translate
from surestep.adapters.models.remote.bridge.hooks import current_call
from surestep.adapters.models.remote.bridge.originals import Original
from surestep.adapters.models.remote.bridge.transport import LiteLLMTransport
from surestep.model import ModelRequest
from surestep.values import Json


class LiteLLMEmbeddings(LiteLLMTransport):
    async def _exchange(
        self, litellm: Any, request: ModelRequest, timeout: float, on_chunk: Listener
    ) -> Json:
        current_call.set(original := Original(on_chunk))
        arguments = deepcopy(self._fixed) | {"input": [m.text for m in request.messages], "timeout": timeout}
        try:
            async with asyncio.timeout(timeout):
                return (await litellm.aembedding(**arguments)).model_dump(mode="json", warnings=False)
        except Exception as error:
            failure = original.rejection or translate(litellm, error, self._endpoint, arguments)
        # Outside the handler, so that no traceback shows LiteLLM's error, which may quote a key.
        raise failure from None
