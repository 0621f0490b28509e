"""What `shots` needs of an embedding model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from surestep.model import ModelReply

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(slots=True)
class Allowance:
    """The one request that an effect may pay for."""

    is_open: bool
    spent: ModelReply | None = None


class Embedder(Protocol):
    name: str
    is_free: bool
    """Whether it runs in this process, so that its work is no model call."""

    async def identity(self) -> str:
        """Equal where results may be shared. It may hold a secret. Also does any slow set-up."""

    async def embed(self, texts: Sequence[str]) -> "tuple[NDArray[np.float32], ModelReply | None]":
        """A vector for each text, and a reply with no text that says what they cost. It never retries."""
