"""The steps of one workflow file."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from surestep.documents.nodes import MappingNode, Node
from surestep.expr import Expression
from surestep.position import Position
from surestep.spec import format
from surestep.spec.choices import choices_in
from surestep.spec.compiled import (
    AskStep,
    BrokenStep,
    CallStep,
    Flow,
    Goto,
    ParallelStep,
    Policy,
    PromptStep,
    ReadStep,
    Route,
    Rule,
    SetStep,
    Skip,
    Step,
    WaitStep,
    WorkflowStep,
    with_branches,
)
from surestep.spec.compiler import Compiler, nothing_at
from surestep.spec.confidence import with_confidence_read
from surestep.spec.keys import fields_of
from surestep.spec.prompts import prompt_fields
from surestep.spec.routes import Exits, unknown_way
from surestep.spec.section import Section, named_members, nearest_key, refuse
from surestep.spec.settings import PARAM_HINTS, call_settings, model_settings
from surestep.spec.sources import sources_in
from surestep.spec.tools import Tools
from surestep.wording import listed

MAX_NESTING = 20
"""How deep `parallel` and `workflow` steps may lie within each other."""
TOO_DEEP = f"`parallel` and `workflow` steps may be nested at most {MAX_NESTING} levels deep."

_ROUTE_KEYS = ("goto", "next", "then", "end", "when", "fail")
_TAKEN_NAMES = frozenset(
    {"input", "state", "steps", "run", "vars", "data", "env", "index", "carry", "output", "text", "calls"}
    | {"args", "result", "error", "loop", "range", "and", "or", "not", "in", "is", "if", "else"}
    | {"true", "false", "none", "True", "False", "None"}
)
_POLICIES = ("degrade", "on_error")

Built = tuple[type[Step], dict[str, Any]]


@dataclass(frozen=True)
class _Place:
    id: str
    name: str
    position: Position
    depth: int
    is_branch: bool = False
    under_each: bool = False


class Steps:
    """`load_flow` compiles the workflow that a node names, at a depth of nesting."""

    def __init__(
        self,
        compiler: Compiler,
        workflow: Section,
        exits: Exits,
        tools: Tools,
        folder: Path,
        load_flow: Callable[[Node, int], Flow | None],
    ) -> None:
        self._compiler = compiler
        self._files = compiler.files
        self._exits = exits
        self._tools = tools
        self._load_flow = load_flow
        self._folders = {"folder": folder, "files": tuple(self._allowed_folders(workflow))}
        self._memories: dict[Step, Position] = {}
        self._model_defaults: dict[str, Any] = {}
        self._call_defaults: dict[str, Any] = {}
        self._policy_defaults: dict[str, Policy | None] = {}
        if node := workflow.node("defaults"):
            defaults = Section(self._files, node, format.Defaults, "`defaults`", _defaults_hints())
            self._model_defaults = model_settings(compiler, defaults)
            self._call_defaults = call_settings(compiler, defaults)
            self._policy_defaults = {key: exits.policy(defaults, key, "") for key in _POLICIES}

    def compile(self, table: MappingNode, flow_id: str, depth: int) -> dict[str, Step]:
        steps = {
            name: self._step(node, _Place(f"{flow_id}#{name}", name, position, depth))
            for name, position, node in named_members(self._files, table, "step")
        }
        if not any("confidence" in text for text in self._files.texts.values()):
            return steps
        return with_confidence_read(steps, {name: [*with_branches(step)] for name, step in steps.items()})

    def _allowed_folders(self, workflow: Section) -> Iterator[Path]:
        for node in workflow.items("files", "a list of folders"):
            if isinstance(node.value, str) and node.value:
                yield self._files.path(self._files.named_by(node, node.value))
            else:
                refuse(self._files, node, "an item of `files`", "the path of a folder")

    def _step(self, node: Node, place: _Place) -> Step:
        kind, section = self._read(node, place)
        if place.is_branch:
            section.reject("routes", "A branch has no `routes`. Move them to the `parallel` step.")
        if "each" not in section and not section.strays:
            for key in ("concurrency", "as", "carry"):
                section.reject(key, f"`{key}` goes with `each`. Add one, or remove this.")
        elif "carry" in section:
            section.reject("concurrency", "With `carry` the items run in order. Remove `concurrency`.")
        place = replace(place, under_each=place.under_each or "each" in section)
        step_class, own = _KINDS[kind](self, section, place) if kind else (BrokenStep, {})
        fields = self._shared_fields(section, place, kind) | own
        if kind in ("prompt", "ask"):
            fields["choices"] = tuple(choices_in(self._compiler, section, fields["output"]))
        fields["routes"] = self._routes(
            section, place, None if step_class is BrokenStep else own.get("tools", ())
        )
        reads_run = self._compiler.reads_run and any("run" in each.names for each in sources_in(fields))
        step = step_class(
            id=place.id, name=place.name, position=place.position, reads_run=reads_run, **fields
        )
        if fields.get("memory"):
            self._memories[step] = section.key_position("memory")
        return step

    def _read(self, node: Node, place: _Place) -> tuple[str | None, Section]:
        if not isinstance(node, MappingNode):
            node = refuse(self._files, node, "a step", f"a mapping with {listed(format.STEP_KINDS)}")
            return None, Section(self._files, node, format.AnyStep, "a step")
        kinds = [key for key in node.members if key in format.STEP_KINDS]
        unknown = [key for key in node.members if key not in _owners()]
        kinds = kinds or [kind for key in unknown if (kind := nearest_key(key, format.STEP_KINDS))][:1]
        if len(kinds) == 1:
            kind = kinds[0]
            what = f"{'an' if kind == 'ask' else 'a'} `{kind}` step"
            return kind, Section(self._files, node, format.STEP_KINDS[kind], what, _step_hints(kind))
        for extra in kinds[1:]:
            message = (
                f"A step has one kind, and this one has `{kinds[0]}` and `{extra}`. Make two steps of it."
            )
            self._files.fail(node.keys[extra].position, "format", message)
        needs = f"needs one of {listed(format.STEP_KINDS)}."
        if not kinds and not unknown:
            self._files.fail(place.position, "format", f"The step `{place.name}` {needs}")
        shared = {key: member for key, member in node.members.items() if not _owners().get(key)}
        hints = {} if kinds else dict.fromkeys(unknown[:1], f"A step {needs}")
        return None, Section(self._files, replace(node, members=shared), format.AnyStep, "a step", hints)

    def _shared_fields(self, section: Section, place: _Place, kind: str | None) -> dict[str, Any]:
        fields = dict(self._call_defaults)
        if kind in ("ask", "read", "wait", "workflow", "parallel"):
            fields.pop("timeout", None)
        if kind in ("workflow", "parallel") and "retry" in section:
            message = f"`retry` does nothing on a `{kind}` step. Set it on the steps within."
            self._files.report(section.key_position("retry"), "no-effect", message)
        rules = enumerate(section.items("rules"))
        return {
            **fields,
            **call_settings(self._compiler, section),
            **{key: self._policy(section, key, place, kind) for key in _POLICIES},
            "description": section.get("description"),
            "output": self._compiler.schema_in(section, "output"),
            "rules": tuple(self._rule(node, f"{place.id}/rules/{index}") for index, node in rules),
            "each": self._compiler.expression_in(section, "each"),
            "item_name": self._item_name(section),
            "carry": self._compiler.value_in(section, "carry"),
            "concurrency": section.get("concurrency"),
        }

    def _rule(self, node: Node, rule_id: str) -> Rule:
        section = Section(self._files, node, format.Rule, "a rule")
        if "each" not in section and not section.strays:
            section.reject("as", "`as` goes with `each`. Add one, or remove this.")
        return Rule(
            id=rule_id,
            position=section.position,
            check=self._compiler.expression_in(section, "check")
            or Expression.broken(nothing_at(node.position)),
            message=self._compiler.template(section.node("message"), "`message`", node.position),
            each=self._compiler.expression_in(section, "each"),
            item_name=self._item_name(section),
        )

    def _item_name(self, section: Section) -> str:
        name: str = section.get("as") or "item"
        if name in _TAKEN_NAMES:
            self._files.fail(
                section.value_position("as"),
                "format",
                f"`{name}` has a meaning already. Choose another name.",
            )
            return "item"
        return name

    def _routes(
        self, section: Section, place: _Place, offered: Mapping[str, Any] | None
    ) -> tuple[Route, ...]:
        routes = tuple(
            self._exits.route(node, f"{place.id}/routes/{index}", offered)
            for index, node in enumerate(section.items("routes"))
        )
        for route in routes:
            if route.after in (offered or ()) and "each" in section:
                message = (
                    "`after` does not combine with `each`, whose routes are tried when all items are done."
                )
                self._files.report(route.position, "format", message)
        is_misplaced = not section.is_mapping or any(key in _ROUTE_KEYS for key in section.strays)
        if is_misplaced and not routes and not place.is_branch:
            return (
                Route(id=f"{place.id}/routes/0", position=place.position, action=unknown_way(place.position)),
            )
        return routes

    def _policy(self, section: Section, key: str, place: _Place, kind: str | None) -> Policy | None:
        if own := self._exits.policy(section, key, place.id):
            if isinstance(own.action, Skip) and "each" not in section:
                message = (
                    "`skip` leaves out an item of `each`, and this step has none. Use `value` or `goto`."
                )
                self._files.fail(section.value_position(key), "format", message)
                return replace(own, action=unknown_way(own.position))
            return own
        default = self._policy_defaults.get(key)
        if default is None or place.is_branch or (key == "on_error" and kind in ("set", "ask", "wait")):
            return None
        if isinstance(default.action, Skip) and "each" not in section:
            return None
        if isinstance(default.action, Goto) and default.action.step == place.name:
            return None
        return replace(default, id=f"{place.id}/{key}")

    def _prompt(self, section: Section, place: _Place) -> Built:
        for key in ("chat", "memory"):
            if place.under_each and section.get(key):
                section.reject(key, f"`{key}` does not combine with `each`, whose items are independent.")
        fields = prompt_fields(self._compiler, section, place.position, self._model_defaults, self._tools)
        return PromptStep, fields | self._folders

    def _set(self, section: Section, place: _Place) -> Built:
        return SetStep, {"value": self._compiler.value_in(section, "set")}

    def _call(self, section: Section, place: _Place) -> Built:
        args = self._compiler.object_in(section, "args")
        if (name := section.get("call")) is None:
            return BrokenStep, {}
        return CallStep, {"tool": self._tools.find(name, section.value_position("call")), "args": args}

    def _ask(self, section: Section, place: _Place) -> Built:
        return AskStep, {"question": self._compiler.template_in(section, "ask")}

    def _read_file(self, section: Section, place: _Place) -> Built:
        return ReadStep, {"path": self._compiler.template_in(section, "read"), **self._folders}

    def _wait(self, section: Section, place: _Place) -> Built:
        return WaitStep, {"seconds": self._compiler.value_in(section, "wait")}

    def _workflow(self, section: Section, place: _Place) -> Built:
        args = self._compiler.value_in(section, "args")
        node = section.node("workflow")
        if node is None or section.get("workflow") is None or self._is_too_deep(place):
            return BrokenStep, {}
        flow = self._load_flow(node, place.depth + 1)
        return (WorkflowStep, {"workflow": flow, "args": args}) if flow else (BrokenStep, {})

    def _parallel(self, section: Section, place: _Place) -> Built:
        table = section.mapping("parallel", "a mapping of names to branches", allow_empty=False)
        if table is None or self._is_too_deep(place):
            return BrokenStep, {}
        branches = {
            name: self._step(
                node, _Place(f"{place.id}.{name}", name, position, place.depth + 1, True, place.under_each)
            )
            for name, position, node in named_members(self._files, table, "branch")
        }
        self._check_memories(branches)
        return ParallelStep, {"branches": branches}

    def _is_too_deep(self, place: _Place) -> bool:
        if place.depth >= MAX_NESTING:
            self._files.fail(place.position, "format", TOO_DEEP)
        return place.depth >= MAX_NESTING

    def _check_memories(self, branches: Mapping[str, Step]) -> None:
        users: dict[str, str] = {}
        for name, branch in branches.items():
            for step in with_branches(branch):
                if (
                    isinstance(step, PromptStep)
                    and step.memory
                    and users.setdefault(step.memory, name) != name
                ):
                    message = (
                        f"Branches run at the same time, so they can't share the memory `{step.memory}`."
                    )
                    self._files.report(self._memories[step], "format", f"{message} Give each its own.")


_KINDS: dict[str, Callable[[Steps, Section, _Place], Built]] = {
    "prompt": Steps._prompt,
    "set": Steps._set,
    "call": Steps._call,
    "ask": Steps._ask,
    "read": Steps._read_file,
    "wait": Steps._wait,
    "workflow": Steps._workflow,
    "parallel": Steps._parallel,
}


@cache
def _owners() -> Mapping[str, tuple[str, ...]]:
    """Every key of any step, with the kinds that have it; with none if all do."""
    owners: dict[str, tuple[str, ...]] = {}
    for kind, model in format.STEP_KINDS.items():
        for key in fields_of(model):
            owners[key] = () if key in fields_of(format.AnyStep) else (*owners.get(key, ()), kind)
    return owners


@cache
def _step_hints(kind: str) -> Mapping[str, str]:
    return {
        **dict.fromkeys(
            _ROUTE_KEYS, "Where to go next is a list under `routes`, as in `routes: [{goto: STEP}]`."
        ),
        **{key: f"Only {listed(kinds, 'and')} steps have it." for key, kinds in _owners().items() if kinds},
        **(PARAM_HINTS if kind == "prompt" else {}),
    }


@cache
def _defaults_hints() -> Mapping[str, str]:
    return dict.fromkeys(_owners(), "It has no default: set it on each step.") | PARAM_HINTS
