import asyncio
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from surestep.adapters.shots.sharing import Shared
from surestep.errors import MissingExtraError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from surestep.adapters.models.local.encoder import Encoder

_encoders: "Shared[Encoder]" = Shared(4)
_WITHOUT_THE_EXTRA = (
    "Or make the step's `embed` a hosted model, such as openai/text-embedding-3-small, "
    "or leave it empty to pick shots by words."
)


def can_embed_locally() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


class LocalEmbedder:
    is_free = True

    def __init__(self, model_id: str) -> None:
        if not can_embed_locally():
            raise MissingExtraError(f"The embedding model {model_id}", "local", _WITHOUT_THE_EXTRA)
        self.name = model_id

    async def identity(self) -> str:
        return (await self._encoder()).identity

    async def embed(self, texts: Sequence[str]) -> "tuple[NDArray[np.float32], None]":
        return await asyncio.to_thread((await self._encoder()).encode, texts), None

    async def _encoder(self) -> "Encoder":
        return await _encoders.get((self.name, Path.cwd()), self._load)

    def _load(self) -> "Encoder":
        from surestep.adapters.models.local.encoder import Encoder

        return Encoder(self.name.removeprefix("local/"))
