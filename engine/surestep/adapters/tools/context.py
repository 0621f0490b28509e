"""What a tool is told about the call that it serves."""

from dataclasses import dataclass, field
from typing import Any, Generic

from typing_extensions import TypeVar

ContextT = TypeVar("ContextT", default=Any, covariant=True)


@dataclass(frozen=True)
class ToolContext(Generic[ContextT]):
    """A function's parameter with this annotation is filled in by Surestep, and hidden from the model."""

    context: ContextT = field(repr=False)
    """The very object that was passed as `context=`, or None."""
    run_id: str
    key: str
    """The same each time that this one call is tried, and no other call's: an idempotency key."""
