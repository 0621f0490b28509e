"""The workflows that are served, and which runs are theirs.

A run's id says both that a server began it and of which workflow. So the runs of the command line, of a
batch and of workflows that are not served can share the store, and are neither shown nor taken over.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel

from surestep.batch.endings import result_schema
from surestep.diagnostics import did_you_mean
from surestep.errors import UsageError
from surestep.events import Event
from surestep.hosts.options import Options, check_options
from surestep.interpreter.result import Result
from surestep.interpreter.transitions import Hook
from surestep.server.refusals import Refusal
from surestep.spec.compiled import Program
from surestep.spec.schema import Schema

RUN_ID = re.compile(r"(http-[0-9a-f]{12}-)[0-9a-f]{24}")

_EXCEPTION_TEXT = re.compile(r"(\braised \w+): .*", re.DOTALL)

_Told = TypeVar("_Told", Result, Event)


@dataclass(frozen=True)
class Served:
    program: Program
    options: Options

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
        return f"http-{_hash(self.name)[:12]}-"

    def run_id(self, idempotency_key: str | None) -> str:
        """The id comes from the key, so the host's one run for an id is one run for a key, for good."""
        return self.prefix + (
            os.urandom(12).hex() if idempotency_key is None else _hash(idempotency_key)[:24]
        )

    def public(self, told: _Told) -> _Told:
        """Its messages lose the server's folders and exceptions' text. Values are left as they are."""
        changes: dict[str, object] = {}
        if error := getattr(told, "error", None):
            changes["error"] = _EXCEPTION_TEXT.sub(r"\1.", self._folders.sub("", error))
        if warnings := getattr(told, "warnings", None):
            changes["warnings"] = [self._folders.sub("", warning) for warning in warnings]
        if isinstance(result := getattr(told, "result", None), Result):
            changes["result"] = self.public(result)
        return told.model_copy(update=changes) if changes else told

    @cached_property
    def _folders(self) -> re.Pattern[str]:
        bundle = self.program.bundle
        holders = [os.path.dirname(os.path.abspath(os.path.join(bundle.base, name))) for name in bundle.texts]
        folders = sorted({os.path.commonpath(holders), *holders, bundle.base}, key=len, reverse=True)
        return re.compile(rf"(?<![\w./:])(?:{'|'.join(map(re.escape, folders))})/")


class Catalog:
    """`on_response` and `output_models` are by a workflow's name, and then by a step's."""

    def __init__(
        self,
        programs: Iterable[Program],
        options: Options,
        on_response: Mapping[str, Mapping[str, Hook]],
        output_models: Mapping[str, Mapping[str, type[BaseModel]]],
    ) -> None:
        self._by_name: dict[str, Served] = {}
        for program in programs:
            name = program.flow.name
            if earlier := self._by_name.get(name):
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
            self._by_name[name] = Served(program, own)
        if not self._by_name:
            raise UsageError("There is no workflow to serve.")
        for name in (*on_response, *output_models):
            if name not in self._by_name:
                raise UsageError(
                    f"No workflow `{name}` is served.{did_you_mean(name, self._by_name)} "
                    "`on_response` and `output_models` take a workflow's name, and then a step's."
                )
        self._by_prefix = {served.prefix: served for served in self}

    def __iter__(self) -> Iterator[Served]:
        return iter(self._by_name.values())

    def named(self, name: str) -> Served:
        if name not in self._by_name:
            shown = name[:100]
            raise Refusal(404, f"There is no workflow `{shown}`.{did_you_mean(shown, self._by_name)}")
        return self._by_name[name]

    def owner(self, run_id: str) -> Served | None:
        parts = RUN_ID.fullmatch(run_id)
        return self._by_prefix.get(parts[1]) if parts else None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
