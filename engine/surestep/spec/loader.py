"""From a workflow's files to a `Program`. Bad input gives findings, never an exception."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from surestep.diagnostics import Diagnostic
from surestep.documents.nodes import MappingNode, Node
from surestep.position import Position
from surestep.spec import format
from surestep.spec.compiled import Bundle, Flow, ParallelStep, Program, Step, Variant, with_branches
from surestep.spec.compiler import Compiler
from surestep.spec.files import Buffers, Files
from surestep.spec.keys import fields_of
from surestep.spec.libraries import Libraries
from surestep.spec.names import called_by
from surestep.spec.paths import relative_path
from surestep.spec.profiles import constants_of, settle_tables
from surestep.spec.routes import Exits
from surestep.spec.sandbox import CEILINGS
from surestep.spec.section import Section
from surestep.spec.settings import limits_in
from surestep.spec.steps import MAX_NESTING, TOO_DEEP, Steps
from surestep.spec.tools import Tools

MAX_CALLED_STEPS = 10_000
"""A sub-workflow counts once for each step that calls it, as its steps are named and drawn for each."""

_HINTS = dict.fromkeys(fields_of(format.Defaults), "It belongs under `defaults`, or in a step.")
_SHARED = ("use", "vars", "data", "profiles", "tools", "defaults")
_OTHER_FILES = {
    "cases": "a test file. Run it with `surestep test`.",
    "properties": "a schema. It is checked with the workflow that names it.",
}


@dataclass(frozen=True)
class Compiled:
    """After a fault `program` has stand-ins, and is fit only for checking. Without steps it is None."""

    program: Program | None
    diagnostics: list[Diagnostic]
    texts: Mapping[str, str]
    """Each file that was read, by its name in `diagnostics`."""
    users: Mapping[str, set[str]]
    """For each library, data file and file that a library names, the workflows that use it."""
    files: Files


def compile_file(
    path: str | os.PathLike[str], buffers: Buffers | None = None, variant: Variant | None = None
) -> Compiled:
    root = os.fspath(path)
    base = os.path.dirname(root) if os.path.isabs(root) else os.getcwd()
    return _Loader(Files(root, base, buffers=buffers), variant or Variant()).compile()


def compile_variant(bundle: Bundle, variant: Variant) -> Compiled:
    """Takes each file from the bundle if it is there, and reports every fault."""
    buffers = {os.path.join(bundle.base, name): text for name, text in bundle.texts.items()}
    return _Loader(
        Files(bundle.root, bundle.base, buffers=buffers, sandbox=bundle.sandbox), variant
    ).compile()


def compile_bundle(bundle: Bundle) -> Compiled:
    """Reads nothing from disk, and reports only the faults that leave no program to run."""
    return _Loader(Files(bundle.root, bundle.base, bundle, sandbox=bundle.sandbox), bundle.variant).compile()


@dataclass(frozen=True)
class _Extent:
    """Of some steps, with all that they hold and call."""

    levels: int = 0
    steps: int = 0


class _Loader:
    def __init__(self, files: Files, variant: Variant) -> None:
        self._files = files
        self._variant = variant
        self._libraries = Libraries(files)
        self._compiler = Compiler(files)
        self._flows: dict[str, Flow | None] = {}
        self._chain: list[str] = []
        self._extents: dict[Flow, _Extent] = {}
        self._called_steps: Counter[str] = Counter()
        self._is_too_large = False

    def compile(self) -> Compiled:
        files = self._files
        flow = self._flow(files.root, Position(files.root), 0)
        program = self._program(flow) if flow else None
        return Compiled(program, files.diagnostics, files.texts, self._users(), files)

    def _users(self) -> dict[str, set[str]]:
        """A library's users also use what it names, and what that names, short of another workflow."""
        users: dict[str, set[str]] = {}
        pending = [(name, user) for name, direct in self._files.users.items() for user in direct]
        while pending:
            name, user = pending.pop()
            if user in self._flows and name not in self._flows and user not in users.setdefault(name, set()):
                users[name].add(user)
                pending += ((named, user) for named in self._files.named_in.get(name, ()))
        return users

    def _program(self, root: Flow) -> Program:
        flows = {flow.id: flow for flow in (root, *self._flows.values()) if flow}
        top_steps = (step for flow in flows.values() for step in flow.steps.values())
        return Program(
            flow=root,
            flows=flows,
            steps={step.id: step for top in top_steps for step in with_branches(top)},
            tools={tool.id: tool for flow in flows.values() for tool in flow.tools.values()},
            bundle=self._files.bundle(self._variant),
            schema_files=self._compiler.schema_files,
        )

    def _called_flow(self, node: Node, depth: int) -> Flow | None:
        name = self._files.named_by(node, node.value)
        if name in self._chain:
            chain = " → ".join([*self._chain[self._chain.index(name) :], name])
            message = f"A workflow can't run itself: {chain}. To repeat steps, use a route with `max`."
            self._files.fail(node.position, "format", message)
            return None
        flow = self._flow(name, node.position, depth)
        return flow if flow and self._has_room_for(flow, node.position, depth) else None

    def _has_room_for(self, flow: Flow, named_at: Position, depth: int) -> bool:
        """A file is compiled once, so each further call of it is measured here."""
        if flow not in self._extents:
            self._extents[flow] = self._extent(flow.steps.values())
        extent, caller = self._extents[flow], self._chain[-1]
        self._called_steps[caller] += extent.steps
        if depth + extent.levels > MAX_NESTING:
            message = TOO_DEEP
        elif self._called_steps[caller] > MAX_CALLED_STEPS:
            message = (
                f"The workflows that this file runs have more than {MAX_CALLED_STEPS:,} steps, counting each "
                "once for every step that runs it. To run one many times, use `each` or a route with `max`."
            )
        else:
            return True
        # The files that call this one would only say the same again.
        if not self._is_too_large:
            self._files.fail(named_at, "format", message)
        self._is_too_large = True
        return False

    def _extent(self, steps: Iterable[Step]) -> _Extent:
        levels = count = 0
        for step in steps:
            count += 1
            within = [self._extents[flow] for flow in called_by(step).values()]
            if isinstance(step, ParallelStep):
                within.append(self._extent(step.branches.values()))
            for inner in within:
                levels, count = max(levels, inner.levels + 1), count + inner.steps
        return _Extent(levels, count)

    def _flow(self, name: str, named_at: Position, depth: int) -> Flow | None:
        root = self._files.document(name, named_at)
        if root is not None and name not in self._flows:
            self._chain.append(name)
            outer = self._files.constants
            self._flows[name] = self._compile_flow(name, root, depth)
            self._files.constants = outer
            self._chain.pop()
        return self._flows.get(name)

    def _compile_flow(self, name: str, root: Node, depth: int) -> Flow | None:
        keys = root.members if isinstance(root, MappingNode) else {}
        if "steps" not in keys and (other := next(filter(None, map(_OTHER_FILES.get, keys)), None)):
            self._files.fail(root.position, "format", f"This is not a workflow, but {other}")
            return None
        if "steps" not in keys and keys.keys() & _SHARED and keys.keys() <= fields_of(format.Library).keys():
            message = (
                "A workflow needs `steps`. A library is checked with each workflow that has it in `use`."
            )
            self._files.fail(root.position, "format", message)
            return None
        path = self._files.path(name)
        flow_id = Path(relative_path(path, self._files.path(self._files.root).parent)).as_posix()
        section = Section(self._files, root, format.Workflow, "a workflow", _HINTS)
        declared = self._libraries.declared_by(section, (name,))
        self._files.libraries[name] = declared.libraries
        for library in declared.libraries:
            self._files.users.setdefault(library, set()).add(name)
        profile, overrides = self._variant.profile or "", "{}" if self._chain[1:] else self._variant.vars
        self._files.constants = constants = constants_of(self._compiler, declared, profile, overrides)
        settle_tables(self._files, section, declared, profile)
        compiler = self._compiler.within(constants) if constants else self._compiler
        input_schema, output_schema = (self._compiler.schema_in(section, key) for key in ("input", "output"))
        limits = limits_in(self._files, section)
        if self._files.sandbox and not self._chain[1:]:
            limits |= {key: min(limits.get(key, most), most) for key, most in CEILINGS.items()}
        tools = Tools(
            compiler, section, flow_id, path.parent, lambda node: self._called_flow(node, depth + 1)
        )
        table = section.mapping("steps", "a mapping of names to steps", allow_empty=False)
        if table is None:
            return None
        exits = Exits(compiler, table.members)
        steps = Steps(compiler, section, exits, tools, path.parent, self._called_flow).compile(
            table, flow_id, depth
        )
        exits.check_messages(steps)
        start = section.get("start")
        if start is not None:
            exits.require_step(start, section.value_position("start"))
        return Flow(
            id=flow_id,
            name=section.get("name") or path.stem,
            position=root.position,
            description=section.get("description"),
            input=input_schema,
            output=output_schema,
            limits=limits,
            tools=tools.declared,
            start=(start or "") if "start" in section else next(iter(steps)),
            steps=steps,
            constants=constants,
            profiles=tuple(declared.of("profiles")),
            keeps_history=any("history" in text for text in self._files.texts.values()),
        )
