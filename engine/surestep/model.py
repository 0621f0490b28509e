"""The `Model` protocol: one request in, one reply out, in no provider's format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from surestep.values import Json


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them. In a request they are always a JSON object."""


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image or a PDF. By the time that a model sees it, `source` is a data URL."""

    source: str
    from_data: bool = False


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    answers: ToolCall | None = None
    """The call that a `tool` message answers."""
    attachments: tuple[Attachment, ...] = ()
    native: Json = None
    """`ModelReply.native`, handed back unchanged. It may come from another model than the one now asked."""
    from_engine: bool = field(default=False, compare=False, repr=False)
    """Whether `text` is in Surestep's words, and not the workflow's, a model's, a tool's or a person's."""
    is_shot: bool = field(default=False, compare=False, repr=False)
    """Whether it stands for a labelled row, and was never really said."""


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a streamed reply: of its text, or of the arguments of a call to `tool`."""

    text: str
    tool: str | None = None


@dataclass(slots=True)
class ModelRequest:
    messages: tuple[Message, ...]
    """At most one system message, first. Then a user turn, and never two user or assistant turns in a row."""
    step: str = ""
    schema: Json = None
    """A JSON Schema to enforce, already in the model's dialect."""
    tools: tuple[ToolSpec, ...] = ()
    require_tool: bool = False
    params: Mapping[str, Json] = field(default_factory=dict)
    timeout: float | None = None
    on_chunk: Callable[[Chunk], None] | None = None
    """Set where somebody listens. A model that cannot stream ignores it."""
    constant_prefix: tuple[int, int] | None = None
    """Where the part that all of the step's requests share ends: a message's index, and a length of text."""
    logprobs: bool = False
    """Whether the reply is to have its `logprobs`."""


@dataclass(frozen=True, slots=True)
class TokenLogprob:
    token: str | bytes
    """Bytes, where it ends or starts within a character."""
    logprob: float
    """The natural logarithm of its probability."""
    top: tuple[tuple[str | bytes, float], ...] = ()
    """The likeliest tokens at its place, each with its `logprob`."""


@dataclass(frozen=True, slots=True)
class ModelReply:
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: Literal["stop", "length", "refusal", "malformed"] = "stop"
    """`malformed`: the provider could not read the tool call or the JSON that its model wrote."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    native: Json = None
    """What the provider needs to see again with this turn, such as thinking blocks."""
    estimated: bool = False
    """Whether the model left out a token count, or the `cost` that it promised. Surestep sets it."""
    estimated_cost: float | None = None
    """The price of estimated tokens. Limits count it, but it is never reported as the cost."""
    logprobs: tuple[TokenLogprob, ...] = ()
    """Every token that the model wrote, where the request asks for them. They are scored, and not kept."""

    @property
    def counted_cost(self) -> float | None:
        return self.estimated_cost if self.cost is None else self.cost


@dataclass(frozen=True, slots=True)
class Profile:
    """The help that a model needs. One that nothing is known of is taken to be small."""

    needs_guidance: bool = True
    """Whether finishing is offered as a tool, the reply's form is said again, and repairs give orders."""
    repeats_calls: bool = False
    """Whether it makes the same tool call again out of habit."""


@dataclass(frozen=True, slots=True)
class Capabilities:
    dialect: str | None = None
    """The kind of schema that the model can enforce, from `surestep.structured.wire`; None if it can't."""
    tools: bool = False
    schema_with_tools: bool = False
    priced: bool = False
    """Whether its replies have a `cost`."""
    profile: Profile = Profile()
    logprobs: bool = False
    """Whether it gives them when asked, so that a step has a `confidence` with no `votes`."""


@runtime_checkable
class Model(Protocol):
    """Anything that answers a request. It raises `ModelError` on failure, and never retries.

    A model may also have a `name`, `capabilities` (without them it is only prompted), and an
    `async def prepare()` for slow set-up that a step's `timeout` should not cover.
    """

    async def complete(self, request: ModelRequest) -> ModelReply: ...
