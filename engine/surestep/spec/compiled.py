"""The compiled form: all that the checker and the interpreter know of a workflow.

`defaults` are already applied. Every `id` is unique within a `Program`, and the same wherever its files lie.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from surestep.documents.nodes import Node
from surestep.expr import Expression, Template, Value
from surestep.position import Position
from surestep.spec.constants import Constants
from surestep.spec.sandbox import Sandbox
from surestep.spec.schema import Schema
from surestep.values import Json

Mode = Literal["auto", "prompted", "schema", "tool"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    id: str
    position: Position
    check: Expression
    message: Template
    each: Expression | None = None
    item_name: str = "item"


@dataclass(frozen=True, kw_only=True, eq=False)
class Choice:
    field: str
    """As it is written."""
    path: tuple[str, ...]
    options: Expression
    position: Position


@dataclass(frozen=True, kw_only=True, eq=False)
class Goto:
    step: str
    position: Position
    state: Value | None = None
    message: Template | None = None


@dataclass(frozen=True, eq=False)
class End:
    value: Value
    exit: int | None = None


@dataclass(frozen=True, eq=False)
class Fail:
    message: Template


@dataclass(frozen=True, eq=False)
class Substitute:
    value: Value


@dataclass(frozen=True, eq=False)
class Skip:
    pass


@dataclass(frozen=True, kw_only=True, eq=False)
class Route:
    id: str
    position: Position
    action: Goto | End | Fail
    when: Expression | None = None
    after: str | None = None
    max: int | Expression | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Policy:
    """A `degrade` or an `on_error`."""

    id: str
    position: Position
    action: Substitute | Skip | Goto | Fail
    max: int | Expression | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelSettings:
    """Templates over `env`. Adapters render them, so that no secret enters the interpreter."""

    position: Position
    model: Template | None = None
    api_base: Template | None = None
    params: Value | None = None
    sandbox: Sandbox | None = None

    @cached_property
    def varies(self) -> bool:
        """Whether `model` reads values of the run."""
        return self.model is not None and not self.model.names <= {"env", *self.model.constants}

    def read_from(self, scope: Mapping[str, Json]) -> dict[str, Json] | None:
        """The values of the run that `model` reads, if it reads any."""
        return self.model.read_from(scope) if self.model and self.varies else None

    def given(self, scope: Mapping[str, Json] | None) -> "ModelSettings":
        """With those values."""
        return replace(self, model=self.model.given(scope)) if self.model and scope else self


@dataclass(frozen=True, kw_only=True, eq=False)
class Shots:
    position: Position
    name: str
    """The file's, as findings give it."""
    path: Path
    content: str | None
    """Set only where the file is not on the disk. Otherwise it is no part of the bundle: it may be large."""
    count: int
    by: Expression | None
    embed: ModelSettings | None
    narrow: float


@dataclass(frozen=True, kw_only=True, eq=False)
class PythonSource:
    module: Path | str
    """An absolute path to a file, or the name of an installed module."""
    function: str


@dataclass(frozen=True, kw_only=True, eq=False)
class HttpSource:
    method: str
    url: Template
    headers: Mapping[str, Template]
    query: Value | None = None
    body: Value | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class CommandSource:
    command: tuple[Template, ...]
    env: Mapping[str, Template]
    stdin: Template | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class McpSource:
    """Has a `command` or a `url`. Its templates see `env` alone."""

    tool: str
    command: tuple[Template, ...]
    env: Mapping[str, Template]
    url: Template | None
    headers: Mapping[str, Template]


@dataclass(frozen=True, eq=False)
class SuppliedSource:
    """The embedding program passes the function."""


@dataclass(frozen=True, eq=False)
class WorkflowSource:
    """The interpreter runs it, unless a function is supplied in its place."""

    flow: "Flow"


ToolSource = PythonSource | HttpSource | CommandSource | McpSource | WorkflowSource | SuppliedSource


@dataclass(frozen=True, kw_only=True, eq=False)
class Tool:
    id: str
    name: str
    position: Position
    folder: Path
    source: ToolSource
    description: str | None = None
    description_position: Position | None = None
    input: Schema | None = None
    output: Schema | None = None
    ok: tuple[int, ...] = ()
    content: Schema | None = None
    """What is printed or sent back. It is `output`, or with `ok` a part of that."""
    idempotent: bool = False
    confirm: bool = False
    timeout: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Step:
    id: str
    name: str
    position: Position
    description: str | None = None
    output: Schema | None = None
    rules: tuple[Rule, ...] = ()
    routes: tuple[Route, ...] = ()
    degrade: Policy | None = None
    on_error: Policy | None = None
    retries: int = 2
    timeout: float | None = None
    each: Expression | None = None
    item_name: str = "item"
    carry: Value | None = None
    concurrency: int = 8
    choices: tuple[Choice, ...] = ()
    narrowed: "Narrowed | None" = None
    """Set on the copy of a step whose `output` has one visit's `choices` written in."""
    reads_run: bool = False
    """Whether a template of this step, or of one of its tools, names `run`: only then is the clock read."""
    reads_confidence: bool = False
    """Whether the workflow reads its `confidence`."""
    votes: int | None = None

    @property
    def policies(self) -> tuple[Policy, ...]:
        return tuple(filter(None, (self.degrade, self.on_error)))

    @property
    def ways_out(self) -> tuple[Route | Policy, ...]:
        return (*self.routes, *self.policies)

    @property
    def has_confidence(self) -> bool:
        """Whether `confidence` is in scope for it."""
        return self.reads_confidence or self.votes is not None


@dataclass(frozen=True, eq=False)
class Narrowed:
    options: str | None
    """What the `choices` came to, as JSON."""
    constant: Step
    """The step with only those written in that are the same for every visit."""
    varying: Mapping[str, Json]
    """For each of the other fields, the `enum` and `description` that it is held to."""
    shortlists: str | None = None
    """What the shots' `narrow` came to, as JSON."""


@dataclass(frozen=True, kw_only=True, eq=False)
class PromptStep(Step):
    prompt: Template
    system: Template | None = None
    message: Template | None = None
    examples: tuple[Json, ...] = ()
    """The `example`, if there is one. A tuple, because null can be an example."""
    example_positions: Mapping[str, Position] = field(default_factory=dict)
    """Where each part of the example stands, by path. Empty if `output` was inferred from it."""
    answer: bool = False
    mode: Mode = "auto"
    models: tuple[ModelSettings, ...]
    """The step's own settings, then each `fallback`."""
    repairs: int = 1
    repair_prompt: Template | None = None
    tools: Mapping[str, Tool] = field(default_factory=dict)
    max_turns: int = 8
    shots: Shots | None = None
    chat: bool = False
    memory: str | None = None
    attach: tuple[Value, ...] = ()
    """Each gives a path, a data URL, a list of them, or null. Only a constant may lie outside `files`."""
    folder: Path
    files: tuple[Path, ...] = ()

    @property
    def all_models(self) -> tuple[ModelSettings, ...]:
        """With the one that embeds its shots."""
        return (*self.models, self.shots.embed) if self.shots and self.shots.embed else self.models


@dataclass(frozen=True, kw_only=True, eq=False)
class SetStep(Step):
    value: Value


@dataclass(frozen=True, kw_only=True, eq=False)
class CallStep(Step):
    tool: Tool
    args: Value | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class AskStep(Step):
    question: Template


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadStep(Step):
    path: Template
    folder: Path
    files: tuple[Path, ...] = ()

    @property
    def is_from_data(self) -> bool:
        return not self.path.names <= {"vars"}


@dataclass(frozen=True, kw_only=True, eq=False)
class WaitStep(Step):
    seconds: Value


@dataclass(frozen=True, kw_only=True, eq=False)
class WorkflowStep(Step):
    workflow: "Flow"
    args: Value | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class ParallelStep(Step):
    branches: Mapping[str, Step]


@dataclass(frozen=True, kw_only=True, eq=False)
class BrokenStep(Step):
    """Stands for a step whose fault is already reported, so that the rest can still be checked."""


def with_branches(step: Step) -> Iterator[Step]:
    yield step
    if isinstance(step, ParallelStep):
        for branch in step.branches.values():
            yield from with_branches(branch)


@dataclass(frozen=True, kw_only=True, eq=False)
class Flow:
    """One workflow file."""

    id: str
    name: str
    position: Position
    description: str | None = None
    input: Schema | None = None
    output: Schema | None = None
    limits: Mapping[str, float]
    """Only the limits that the file sets."""
    tools: Mapping[str, Tool]
    start: str
    steps: Mapping[str, Step]
    constants: Constants
    """Each of its templates and expressions has these too."""
    profiles: tuple[str, ...]
    keeps_history: bool = False
    """Whether anything may read `steps.NAME.history`. Otherwise no outputs are gathered."""


@dataclass(frozen=True)
class Variant:
    """What a caller chose about a program."""

    profile: str | None = None
    vars: str = "{}"
    """Overrides of the first file's vars. It is JSON text, which can be hashed and keeps its keys' order."""


@dataclass(frozen=True, kw_only=True)
class Bundle:
    """The text of every file that was read: enough to compile the same program without a disk."""

    root: str
    base: str
    """The absolute folder that `root` and the keys of `texts` are relative to."""
    texts: Mapping[str, str]
    nullable: bool = False
    """Whether `nullable` counts in schemas. A run that began without it goes on judging as it did."""
    variant: Variant = Variant()
    sandbox: Sandbox | None = None
    """Set for a workflow from `loads`. `texts` then has every file that it was given."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Program:
    """A workflow with all that it calls. The mappings are by id, and include branches and sub-workflows."""

    flow: Flow
    flows: Mapping[str, Flow]
    steps: Mapping[str, Step]
    tools: Mapping[str, Tool]
    bundle: Bundle
    schema_files: Mapping[Schema, Mapping[str, Node]] = field(default_factory=dict)
    """Where each written schema stands: its root and the files that it refers to, by URI."""

    @cached_property
    def limits_cost(self) -> bool:
        """Whether it or one of its sub-workflows has a `cost` limit."""
        return any("cost" in flow.limits for flow in self.flows.values())

    @cached_property
    def profiles(self) -> list[str]:
        """Those of its sub-workflows too."""
        return list(dict.fromkeys(name for flow in self.flows.values() for name in flow.profiles))
