"""What every source of tools implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from surestep.adapters.tools.context import ToolContext
from surestep.spec.compiled import Tool
from surestep.values import Json

SourceT = TypeVar("SourceT")


@dataclass(frozen=True, slots=True)
class Signature:
    """What a source says of its own tool. What the workflow declares is not merged in."""

    description: str | None = None
    input: Json | None = None
    output: Json | None = None


class Runner(ABC, Generic[SourceT]):
    """Runs one source's tools for one run. It fails with a `ToolError`; the toolbox keeps the time."""

    def __init__(self, supplied: Mapping[str, Callable[..., object]], env: Mapping[str, str]) -> None:
        self.supplied = supplied
        self.env = env

    @abstractmethod
    def check(self, tool: Tool, source: SourceT) -> None:
        """Raises for what is known to be wrong without a call. Runs once, before the other methods."""

    async def describe(self, tool: Tool, source: SourceT) -> Signature:
        return Signature()

    @abstractmethod
    async def call(self, tool: Tool, source: SourceT, args: Json, run: Json, call: ToolContext) -> Json: ...

    async def aclose(self) -> None:
        """Releases what the calls left open."""

    def scope(self, args: Json = None, run: Json = None, call: ToolContext | None = None) -> dict[str, Json]:
        return {"args": args, "run": run, "call": call and {"key": call.key}, "env": dict(self.env)}
