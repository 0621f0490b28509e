"""The route for embeddings, in OpenAI's form or in Ollama's."""

from collections.abc import Mapping

from surestep.adapters.models.remote.direct.transport import DirectTransport, Wire
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.replies import raise_reported_error
from surestep.adapters.models.remote.vendors import OLLAMA
from surestep.model import ModelRequest
from surestep.values import Json


class _Embeddings:
    def __init__(self, endpoint: Endpoint, settings: Mapping[str, Json]) -> None:
        self._is_ollama = endpoint.provider == OLLAMA
        self.path = "/api/embed" if self._is_ollama else "/embeddings"
        self._fixed = {"model": endpoint.model, **settings}

    def body(self, request: ModelRequest) -> dict[str, Json]:
        return self._fixed | {"input": [message.text for message in request.messages]}

    def response(self, document: Json) -> Json:
        if not self._is_ollama:
            return document
        raise_reported_error(document)
        return {
            "data": [{"embedding": vector} for vector in document["embeddings"]],
            "usage": {"prompt_tokens": document.get("prompt_eval_count")},
        }

    chunk = response


class DirectEmbeddings(DirectTransport):
    def _wire_for(self, settings: Mapping[str, Json], extra: Mapping[str, Json]) -> Wire:
        return _Embeddings(self._endpoint, {**settings, **extra})
