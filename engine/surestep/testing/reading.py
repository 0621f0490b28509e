"""From a `*.test.yaml` file to its cases. Bad input gives cases with faults, never an exception."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from surestep.api.variants import Overrides, with_own_settings
from surestep.check import CheckedProgram, check_file
from surestep.diagnostics import Code, Diagnostic
from surestep.documents.nodes import ListNode, MappingNode, Node, one_or_more
from surestep.errors import UsageError, WorkflowError
from surestep.events import CLASSES
from surestep.hosts.options import checked_run_id
from surestep.interpreter.effects import Outcome
from surestep.interpreter.result import Usage, Waiting
from surestep.position import Position
from surestep.spec.compiled import AskStep, CallStep, Program, PromptStep, ReadStep, Step
from surestep.spec.constants import misfit
from surestep.spec.files import Files
from surestep.spec.keys import fields_of
from surestep.spec.names import steps_by_name
from surestep.spec.section import Section, refuse
from surestep.spec.settings import limits_in
from surestep.spelling import correction, did_you_mean
from surestep.structured.gate import gate
from surestep.testing import format, forms
from surestep.testing.cases import Case, Cue, Said, Script
from surestep.testing.matching import unnegated
from surestep.values import shorten
from surestep.wording import listed

_CASE_HINTS = dict.fromkeys(fields_of(format.Expect), "It belongs under `expect`.")
_LACKS = {
    **dict.fromkeys(("replies", "prompts"), "calls no model"),
    "answers": "never waits for a person",
    "reads": "reads no file",
    "shots": "learns from no rows",
}
_EXPECT_HINTS = {
    **dict.fromkeys(("output", "value", "result"), "The run's value is `structured`."),
    **dict.fromkeys(("text", "answer"), "The text for people is `raw_answer`."),
    **dict.fromkeys(("tools", "tool_calls"), "Did you mean `calls`?"),
}


def read_cases(
    path: str | os.PathLike[str], profile: str | None = None, vars: Overrides | None = None
) -> list[Case]:
    """A file that can't be read, or whose workflow has an error, gives one case that holds the faults.

    A case's own `profile` and `vars` win over these.
    """
    return cases_in(Files(os.fspath(path), os.getcwd()), check_file, profile, vars)


def cases_in(
    files: Files,
    check: Callable[[str], CheckedProgram],
    profile: str | None = None,
    vars: Overrides | None = None,
) -> list[Case]:
    """Those of the first of the files. `check` is given the workflow's path."""
    start = Position(files.root)
    root = files.document(files.root, start)
    faults: Sequence[Diagnostic] = files.diagnostics
    if root is not None and not faults:
        section = Section(files, root, format.CaseFile, "a test file")
        nodes, named = section.items("cases"), section.node("workflow")
        if "cases" in section and not nodes:
            files.report(section.value_position("cases"), "format", "`cases` is empty. Add a case.")
        if named and section.get("workflow"):
            files.require(files.named_by(named, named.value), named.position)
        if not (faults := files.diagnostics) and named:
            checked = check(files.named_by(named, named.value))
            faults = [found for found in checked.diagnostics if found.severity == "error"]
            if (program := checked.program) and not faults:
                steps = steps_by_name(program.flow)
                names: dict[str, Position] = {}
                return [_CaseReader(program, steps, node).read(names, profile, vars or {}) for node in nodes]
    return [Case(name="(the file)", position=start, faults=faults)]


def workflow_of(path: Path) -> Path | None:
    """The workflow that a test file names, if it can be read that far."""
    files = Files(os.fspath(path), os.getcwd())
    root = files.document(files.root, Position(files.root))
    named = root.members.get("workflow") if isinstance(root, MappingNode) else None
    return Path(files.named_by(named, named.value)) if named and isinstance(named.value, str) else None


def files_that_test(workflow: Path, test_files: Iterable[Path]) -> list[Path]:
    return [path for path in test_files if (own := workflow_of(path)) and own.resolve() == workflow.resolve()]


def _has_a_model(step: Step) -> bool:
    return isinstance(step, PromptStep)


def _reads_a_file(step: Step) -> bool:
    return isinstance(step, ReadStep)


def _has_shots(step: Step) -> bool:
    return isinstance(step, PromptStep) and step.shots is not None


def _can_wait(step: Step) -> bool:
    if isinstance(step, PromptStep):
        return step.chat or any(tool.confirm for tool in step.tools.values())
    return isinstance(step, AskStep) or (isinstance(step, CallStep) and step.tool.confirm)


class _CaseReader:
    """Has findings of its own, so that a fault in one case leaves the others to run."""

    def __init__(self, program: Program, steps: Mapping[str, Step], node: Node) -> None:
        self._program = program
        self._steps = steps
        self._tools = {tool.name for tool in program.tools.values()}
        self._files = Files(node.file.name, os.getcwd())
        self._case = Section(self._files, node, format.Case, "a case", _CASE_HINTS)

    def read(self, names: dict[str, Position], profile: str | None, vars: Overrides) -> Case:
        case = self._case
        name = case.get("name") or f"(line {case.position.line})"
        if name in names:
            message = f"The case on line {names[name].line} has the same name. Rename one of them."
            self._files.report(case.position, "format", message)
        names[name] = case.position
        self._program = self._variant(profile, vars)
        return Case(
            name=name,
            position=case.position,
            program=self._program,
            input=self._input(),
            run_id=self._run_id(),
            now=[self._time(node) for node in one_or_more(case.node("now"))],
            limits=limits_in(self._files, case),
            order=case.get("order") or (),
            live=self._live(),
            signatures=self._signatures(),
            replies=self._scripts(self._by_step(case, "replies", _has_a_model), forms.read_reply),
            reads=self._scripts(self._by_step(case, "reads", _reads_a_file), forms.read_result),
            shots=self._scripts(self._by_step(case, "shots", _has_shots), forms.read_shots),
            tools=self._scripts(self._by_tool(case, "tools"), forms.read_result),
            answers=self._scripts(self._by_step(case, "answers", _can_wait), forms.read_answer),
            expect=self._expectations(),
            faults=self._files.diagnostics,
        )

    def _variant(self, profile: str | None, vars: Overrides) -> Program:
        case, program = self._case, self._program
        if name := case.get("profile"):
            profile = name
            self._require(name, case.value_position("profile"), program.profiles, "profile")
        own, defaults = {}, program.flow.constants.defaults
        for name, position, node in _members(case, "vars", "var"):
            if not self._require(name, position, defaults, "var"):
                continue
            if reason := misfit(node.value, defaults[name], name):
                self._files.report(node.position, "type-mismatch", f"The var {reason}")
            else:
                own[name] = node.value
        try:
            return with_own_settings(program, profile, {**vars, **own})
        except WorkflowError as error:
            found = next(each for each in error.diagnostics if each.severity == "error")
            message = (
                f"With these vars the workflow has an error, at {found.file}:{found.line}: {found.message}"
            )
            self._files.report((case.node("vars") or case).position, found.code, message)
            return program

    def _input(self) -> object:
        node = self._case.node("input")
        value = {} if node is None or node.value is None else node.value
        if self._case.is_mapping and not self._case.strays:
            for problem in gate(value, self._program.flow.input).problems:
                parts = problem.path.replace("[", ".").replace("]", "").strip(".").split(".")
                position = node.find(*parts).position if node else self._case.position
                self._files.report(position, "bad-value", f"The input is not valid: {problem}")
        return value

    def _run_id(self) -> str:
        try:
            return checked_run_id(self._case.get("run_id"))
        except UsageError as error:
            self._files.report(self._case.value_position("run_id"), "format", str(error))
            return ""

    def _time(self, node: Node) -> str:
        try:
            moment = datetime.fromisoformat(node.value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat(timespec="seconds")
        except (TypeError, ValueError, OverflowError):
            refuse(self._files, node, "`now`", "a date or a time such as 2031-03-14T09:30:00Z")
            return ""

    def _live(self) -> list[str]:
        names: list[str] = self._case.get("live") or []
        for node in self._case.items("live") if names else ():
            self._require(node.value, node.position, self._tools, "tool")
        return names

    def _signatures(self) -> dict[str, Script[Outcome]]:
        return {
            name: Script(at, [forms.read_signature(self._files, one) for one in one_or_more(node)])
            for name, at, node in self._by_tool(self._case, "signatures", self._program.tools)
        }

    def _scripts(
        self, members: Iterator[tuple[str, Position, Node]], read: Callable[[Files, Node], Cue[Said]]
    ) -> dict[str, Script[Said]]:
        return {
            name: Script(at, [read(self._files, item) for item in self._list(name, node)])
            for name, at, node in members
        }

    def _list(self, name: str, node: Node) -> Sequence[Node]:
        if isinstance(node, ListNode):
            return node.items
        refuse(self._files, node, f"`{shorten(name)}`", "a list", " Put even a single entry in `[ ]`.")
        return ()

    def _by_step(
        self, section: Section, key: str, fits: Callable[[Step], bool]
    ) -> Iterator[tuple[str, Position, Node]]:
        for name, position, node in _members(section, key, "step"):
            if self._require(name, position, self._steps, "step") and not fits(self._steps[name]):
                lack = _LACKS[key]
                inner = [n for n, step in self._steps.items() if n.startswith(f"{name}.") and fits(step)]
                advice = f" Name a step within it: {listed(inner, most=6)}." if inner else ""
                self._files.report(position, "format", f"`{name}` {lack}, so it has no {key}.{advice}")
            yield name, position, node

    def _by_tool(
        self, section: Section, key: str, ids: Collection[str] = ()
    ) -> Iterator[tuple[str, Position, Node]]:
        for name, position, node in _members(section, key, "tool"):
            self._require(name, position, {*self._tools, *ids}, "tool")
            yield name, position, node

    def _require(self, name: str, position: Position, known: Collection[str], what: str) -> bool:
        if name not in known:
            within = next((other for other in known if other.endswith(f".{name}")), None)
            advice = f" Did you mean `{within}`?" if within else did_you_mean(name[:100], known)
            codes: dict[str, Code] = {"step": "unknown-step", "tool": "unknown-tool"}
            message = f"There is no {what} `{shorten(name)}`.{advice}"
            self._files.report(
                position, codes.get(what, "format"), message, None if within else correction(name, known)
            )
        return name in known

    def _expectations(self) -> dict[str, Node]:
        node = self._case.node("expect")
        if node is None:
            return {}
        expect = Section(self._files, node, format.Expect, "`expect`", _EXPECT_HINTS)
        for step in expect.items("path") if expect.get("path") else ():
            self._require(step.value, step.position, self._steps, "step")
        if expect.get("stopped_at"):
            self._require(expect.get("stopped_at"), expect.value_position("stopped_at"), self._steps, "step")
        for name, _, calls in self._by_tool(expect, "calls"):
            self._list(name, calls)
        for _, _, texts in self._by_step(expect, "prompts", _has_a_model):
            for text in map(unnegated, one_or_more(texts)):
                if not isinstance(text.value, str) or not text.value.strip():
                    refuse(self._files, text, "a part of a prompt", "text", " Put it in quotes.")
        for event in expect.items("events"):
            self._event(unnegated(event))
        for wait in expect.items("waiting") if expect.get("waiting") else ():
            self._fields(wait, Waiting.model_fields)
        self._fields(expect.node("usage"), Usage.model_fields)
        return {key: given for key in fields_of(format.Expect) if (given := expect.node(key))}

    def _event(self, node: Node) -> None:
        named = node.find("type")
        if not isinstance(named.value, str):
            refuse(self._files, node, "an event", "a type, or a mapping with a `type`")
        elif self._require(named.value, named.position, CLASSES, "event"):
            self._fields(node, CLASSES[named.value].model_fields.keys() - {"request"})
            if isinstance((step := node.find("step")).value, str) and step is not node:
                self._require(step.value, step.position, self._steps, "step")

    def _fields(self, node: Node | None, known: Collection[str]) -> None:
        for name, key in node.keys.items() if isinstance(node, MappingNode) else ():
            self._require(name, key.position, known, "field")


def _members(section: Section, key: str, owner: str) -> Iterator[tuple[str, Position, Node]]:
    table = section.mapping(key, f"a mapping with a {owner}'s name for each key")
    if table:
        yield from ((name, table.keys[name].position, node) for name, node in table.members.items())
