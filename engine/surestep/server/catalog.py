"""The workflows that are served, and which runs are theirs.

A run's id says both that a server began it and of which workflow. So the runs of the command line, of a
batch and of workflows that are not served can share the store, and are neither shown nor taken over.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel

from surestep.api.variants import with_settings_of
from surestep.batch.endings import result_schema
from surestep.diagnostics import Diagnostic
from surestep.errors import UsageError
from surestep.events import Event
from surestep.hosts.options import Options, check_options
from surestep.interpreter.result import Result
from surestep.interpreter.transitions import Hook
from surestep.problems import Problem
from surestep.server.refusals import Refusal
from surestep.spec.bundles import sources_of
from surestep.spec.compiled import Program
from surestep.spec.schema import Schema
from surestep.spelling import did_you_mean

_ID_FORM = r"({}-[0-9a-f]{{12}}-)[0-9a-f]{{24}}(?:-rerun-[0-9]+)?"
RUN_ID = re.compile(_ID_FORM.format("http"))

_ID_CHARACTERS = re.compile(r"[a-z0-9-]*")
_OWN_ID = re.compile(_ID_FORM.format("(?:http|ui)"))
_EXCEPTION_TEXT = re.compile(r"(\braised \w+): .*", re.DOTALL)

_Told = TypeVar("_Told", Result, Event)


@dataclass(frozen=True)
class Served:
    program: Program
    options: Options
    is_local: bool = False
    """Under `ui`, nothing is hidden from the author, and no server takes over the runs."""

    @property
    def name(self) -> str:
        return self.program.flow.name

    @cached_property
    def output(self) -> Schema | None:
        """A hook may end a run on any value that the workflow's own `output` allows."""
        flow = self.program.flow
        return flow.output if self.options.on_response else result_schema(flow)

    @cached_property
    def prefix(self) -> str:
        return f"{'ui' if self.is_local else 'http'}-{_hash(self.name)[:12]}-"

    @property
    def profiles(self) -> list[str]:
        """Those that a caller may choose. One that the operator has chosen is not theirs to change."""
        chosen = self.program.bundle.variant.profile
        return [chosen] if chosen and not self.is_local else self.program.profiles

    def could_begin_an_id(self, text: str) -> bool:
        return _ID_CHARACTERS.fullmatch(text) is not None and self.prefix.startswith(text[: len(self.prefix)])

    def with_profile(self, profile: str | None) -> Program:
        if not profile:
            return self.program
        if profile not in self.profiles:
            shown = profile[:100]
            problem = Problem("profile", f"`{shown}` is not on offer.{did_you_mean(shown, self.profiles)}")
            raise Refusal.invalid("The request", [problem])
        return with_settings_of(self.program, self.program, profile, None)

    def run_id(self, idempotency_key: str | None) -> str:
        """The id comes from the key, so the host's one run for an id is one run for a key, for good."""
        return self.prefix + (
            os.urandom(12).hex() if idempotency_key is None else _hash(idempotency_key)[:24]
        )

    def public(self, told: _Told) -> _Told:
        """Its messages lose the server's folders and exceptions' text. Values are left as they are."""
        if self.is_local:
            return told
        changes: dict[str, object] = {}
        if error := getattr(told, "error", None):
            changes["error"] = self.public_error(error)
        if warnings := getattr(told, "warnings", None):
            changes["warnings"] = [self.public_error(warning) for warning in warnings]
        if isinstance(result := getattr(told, "result", None), Result):
            changes["result"] = self.public(result)
        return told.model_copy(update=changes) if changes else told

    def public_error(self, error: str) -> str:
        return _EXCEPTION_TEXT.sub(r"\1.", self.without_folders(error))

    def without_folders(self, text: str) -> str:
        return self._folders.sub("", text)

    @cached_property
    def _folders(self) -> re.Pattern[str]:
        holders = [str(path.parent) for path in sources_of(self.program)]
        folders = sorted(
            {os.path.commonpath(holders), *holders, self.program.bundle.base}, key=len, reverse=True
        )
        return re.compile(rf"(?<![\w./:])(?:{'|'.join(map(re.escape, folders))})/")


@dataclass(frozen=True, slots=True)
class WorkflowFile:
    path: str
    served: Served | None
    """None if it cannot be run."""
    findings: Sequence[Diagnostic] = ()
    error: str | None = None
    """Why it cannot be run, where no finding says so."""


class Catalog:
    is_local = False
    """Whether it is an author's own, with every run in the store."""

    def __init__(self, workflows: Iterable[Served]) -> None:
        self.hold([WorkflowFile(served.program.bundle.root, served) for served in workflows])

    def hold(self, files: Sequence[WorkflowFile]) -> None:
        self.files = files
        self._by_name = {file.served.name: file.served for file in files if file.served}
        self._by_prefix = {served.prefix: served for served in self}

    async def refresh(self) -> None:
        """A server's workflows are loaded once."""

    def __iter__(self) -> Iterator[Served]:
        return iter(self._by_name.values())

    def named(self, name: str) -> Served:
        if name not in self._by_name:
            shown = name[:100]
            raise Refusal(404, f"There is no workflow `{shown}`.{did_you_mean(shown, self._by_name)}")
        return self._by_name[name]

    def owner(self, run_id: str) -> Served | None:
        parts = _OWN_ID.fullmatch(run_id)
        return self._by_prefix.get(parts[1]) if parts else None

    async def identify(self, run_id: str) -> Served | None:
        """Like `owner`, but it may ask the host. `owner` knows the run for as long as the result is held."""
        return self.owner(run_id)

    def for_rerun(self, served: Served, earlier: Program, profile: str | None) -> Program:
        """With the earlier run's profile, unless another is asked for or it is no longer on offer."""
        had = earlier.bundle.variant.profile
        return served.with_profile(had if profile is None and had in served.profiles else profile)


def served_workflows(
    programs: Iterable[Program],
    options: Options,
    on_response: Mapping[str, Mapping[str, Hook]],
    output_models: Mapping[str, Mapping[str, type[BaseModel]]],
) -> list[Served]:
    """`on_response` and `output_models` are by a workflow's name, and then by a step's."""
    by_name: dict[str, Served] = {}
    for program in programs:
        name = program.flow.name
        if earlier := by_name.get(name):
            raise UsageError(
                f"{earlier.program.bundle.root} and {program.bundle.root} are both named `{name}`. "
                "Give one another `name`."
            )
        own = replace(
            options,
            workflow=program,
            on_response=on_response.get(name, {}),
            output_models=output_models.get(name, {}),
        )
        check_options(program, own)
        by_name[name] = Served(program, own)
    if not by_name:
        raise UsageError("There is no workflow to serve.")
    for name in (*on_response, *output_models):
        if name not in by_name:
            raise UsageError(
                f"No workflow `{name}` is served.{did_you_mean(name, by_name)} "
                "`on_response` and `output_models` take a workflow's name, and then a step's."
            )
    return list(by_name.values())


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
