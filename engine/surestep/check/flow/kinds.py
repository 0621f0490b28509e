"""What each kind of step reads and gives. What all kinds share is in `work.py`."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from surestep.check.flow.tools import check_settings
from surestep.check.infer import names
from surestep.check.infer.assignability import check_type, check_value
from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.infer.templates import check_template, type_of_value
from surestep.check.types.atoms import (
    BOOLEAN,
    FALSE,
    FAULTY,
    NEVER,
    NULL,
    NUMBER,
    TEXT,
    Object,
    Type,
    Unknown,
    at_least,
    list_of,
    unknown,
)
from surestep.check.types.display import kind_of, kinds
from surestep.check.types.lattice import union
from surestep.check.types.schemas import type_for_schema
from surestep.expr import ExpressionError, Template, Value
from surestep.spec.compiled import (
    AskStep,
    BrokenStep,
    CallStep,
    Flow,
    ParallelStep,
    PromptStep,
    ReadStep,
    SetStep,
    Step,
    Tool,
    WaitStep,
    WorkflowSource,
    WorkflowStep,
)
from surestep.spec.data import has_rows, is_data, is_workbook
from surestep.spec.names import tools_of
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot

OWN_SCHEMA = "the step's `output`"
DEGRADED = "is degraded"
"""A name, which no user can write, for whether a policy stood in for any part of the work."""

_ATTACHMENTS = union(TEXT, NULL, list_of(union(TEXT, NULL)))


class Product(NamedTuple):
    output: Type
    """Before the step's own schema and rules. Empty if the step never gives one."""
    failures: frozenset[str] = frozenset({"degrade", "on_error"})
    """The policies that may be needed."""
    degraded: Type = FALSE
    calls: Type | None = None
    """If more is known of them than the step's tools say."""


class Done(NamedTuple):
    scope: Scope
    """With `output`, `text`, `calls` and `DEGRADED`; empty if the work never gives an output."""
    failures: frozenset[str]
    """Those that no policy is sure to take."""
    skips: bool = False
    items: Type | None = None
    items_so_far: Type | None = None
    """For a step that is left by a `goto` before its items are done."""
    may_be_empty: bool = False


class Context(Protocol):
    """What a kind needs to check the steps and workflows that it holds."""

    log: Log

    @property
    def result_of(self) -> Callable[[Flow], Type]: ...

    def perform(self, step: Step, scope: Scope) -> Done: ...


@lru_cache(maxsize=256)
def _calls_of(*tools: Tool) -> Type:
    return names.calls_of(tools)


def calls_of(step: Step) -> Type:
    return FAULTY if isinstance(step, BrokenStep) else _calls_of(*tools_of(step))


def _prompt(work: Context, step: PromptStep, scope: Scope) -> Product:
    for template in (step.system, step.prompt, step.message):
        check_template(template, scope, work.log)
    if step.repair_prompt:
        check_template(
            step.repair_prompt, scope.bind(error=names.REPAIR_ERROR, calls=calls_of(step)), work.log
        )
    for value in step.attach:
        found = type_of_value(value, scope, work.log)
        check_type(found, value.position, work.log, _ATTACHMENTS, "`attach`", value)
    if by := step.shots and step.shots.by:
        work.log.enter(by, scope)
        if by.ast:
            ExpressionChecker(by, work.log).value(by.ast, scope)
    for settings in step.all_models:
        check_settings(settings, scope, work.log)
    return Product(NEVER if step.chat and step.output is None else TEXT)


def _set(work: Context, step: SetStep, scope: Scope) -> Product:
    return Product(check_value(step.value, scope, work.log, step.output, OWN_SCHEMA), frozenset())


def _ask(work: Context, step: AskStep, scope: Scope) -> Product:
    check_template(step.question, scope, work.log)
    return Product(TEXT, frozenset({"degrade"}))


def _call(work: Context, step: CallStep, scope: Scope) -> Product:
    tool = step.tool
    _check_args(work, step, step.args, scope, tool.input, f"the `input` of the tool `{tool.name}`")
    calls = names.calls_of([tool], {tool.name: at_least(1)})
    flow = tool.source.flow if isinstance(tool.source, WorkflowSource) else None
    result = work.result_of(flow) if flow and not tool.output else names.result_of(tool)
    return Product(_passed_on(work, step, result, f"The tool `{tool.name}`"), calls=calls)


def _read(work: Context, step: ReadStep, scope: Scope) -> Product:
    check_template(step.path, scope, work.log)
    if step.is_from_data and not step.files:
        message = "This path comes from data, so the workflow must list its folder under `files`."
        work.log.report(step.path.position, "format", message)
    name = _end_of_path(step.path)
    if name is not None and not is_data(name):
        return Product(_passed_on(work, step, TEXT, "This file"), frozenset({"on_error"}))
    if name and has_rows(name) and step.output and not _takes_a_table(name, step.output):
        message = "This file is a list of rows. Put the schema of a row under `{type: array, items: …}`."
        work.log.report(step.path.position, "type-mismatch", message)
    content = unknown(f"the step `{step.name}` does not say what its file holds. Give it an `output`", step)
    return Product(content, frozenset({"on_error"}))


def _end_of_path(path: Template) -> str | None:
    """As much as tells how the file is read, if that is known before the run."""
    if path.is_fixed:
        with suppress(ExpressionError):
            return path.render({})
    ending = re.search(r"\.\w+$", path.source.text.strip())
    return ending[0] if ending else None


def _takes_a_table(name: str, output: Schema) -> bool:
    types = root_slot(output).types
    return output.is_unknown or "array" in types or (types == {"string"} and not is_workbook(name))


def _wait(work: Context, step: WaitStep, scope: Scope) -> Product:
    found = type_of_value(step.seconds, scope, work.log)
    check_type(found, step.seconds.position, work.log, NUMBER, "`wait`", step.seconds)
    return Product(_passed_on(work, step, NULL, "A `wait` step"), frozenset())


def _workflow(work: Context, step: WorkflowStep, scope: Scope) -> Product:
    flow = step.workflow
    _check_args(work, step, step.args, scope, flow.input, f"the `input` of the workflow `{flow.name}`")
    return Product(
        _passed_on(work, step, work.result_of(flow), f"The workflow `{flow.name}`"), degraded=BOOLEAN
    )


def _parallel(work: Context, step: ParallelStep, scope: Scope) -> Product:
    done = {name: work.perform(branch, scope) for name, branch in step.branches.items()}
    fields = {name: each.scope.read("output") for name, each in done.items()}
    output = Type([Object(fields, None, step.id, closed=True)]) if all(fields.values()) else NEVER
    if step.output:
        check_type(
            output,
            step.position,
            work.log,
            type_for_schema(step.output),
            OWN_SCHEMA,
            lead="The branches' output",
        )
    failures = frozenset(trouble for each in done.values() for trouble in each.failures)
    return Product(output, failures, union(*(each.scope.read(DEGRADED) for each in done.values())))


def _check_args(
    work: Context, step: Step, args: Value | None, scope: Scope, schema: Schema | None, whose: str
) -> None:
    if args is not None:
        check_value(args, scope, work.log, schema, whose)
    elif schema is not None:
        check_type(
            names.NO_STATE,
            step.position,
            work.log,
            type_for_schema(schema),
            whose,
            lead="With no `args`, this",
        )


def _passed_on(work: Context, step: Step, found: Type, giver: str) -> Type:
    """A step's schema may be stricter than what it is given: only one that nothing can pass is a fault."""
    wanted = type_for_schema(step.output) if step.output else FAULTY
    if not (
        found.has(Unknown) or wanted.has(Unknown) or set(map(kind_of, found)) & set(map(kind_of, wanted))
    ):
        message = f"{giver} gives {kinds(found)}, but {OWN_SCHEMA} must be {kinds(wanted)}."
        work.log.report(step.position, "type-mismatch", message)
    return found


KINDS: Mapping[type[Step], Callable[[Context, Any, Scope], Product]] = {
    PromptStep: _prompt,
    SetStep: _set,
    AskStep: _ask,
    CallStep: _call,
    ReadStep: _read,
    WaitStep: _wait,
    WorkflowStep: _workflow,
    ParallelStep: _parallel,
    BrokenStep: lambda work, step, scope: Product(FAULTY, degraded=BOOLEAN),
}
