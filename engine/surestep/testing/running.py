"""Runs one case through the real interpreter, and judges it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from surestep.events import Event
from surestep.hosts.options import Options
from surestep.interpreter.effects import Port
from surestep.interpreter.result import Result
from surestep.testing.cases import Case, Failure
from surestep.testing.expectations import unmet
from surestep.testing.playing import InOrder, play
from surestep.testing.script import ScriptPort


@dataclass(frozen=True)
class CaseResult:
    case: Case
    failures: Sequence[Failure] = ()
    result: Result | None = None
    """None if the case has faults, and so was not run."""
    events: Sequence[Event] = ()
    seconds: float = 0

    @property
    def passed(self) -> bool:
        return not self.failures and not self.case.faults

    @property
    def notes(self) -> list[str]:
        """All that is wrong, as plain text."""
        return [*map(str, self.case.faults), *map(str, self.failures)]


async def run_case(case: Case) -> CaseResult:
    program, began = case.program, time.perf_counter()
    if program is None or case.faults:
        return CaseResult(case)
    script, events = ScriptPort(case), list[Event]()

    def intercept(live: Port) -> Port:
        script.live = live
        return InOrder(script, program.flow, case.order)

    def on_event(event: Event) -> None:
        events.append(event)
        script.hear(event)

    # A workflow that is a tool runs, unless a function is in its place. The script answers for that.
    scripted = {name: dict for name in case.tools if name not in case.live}
    options = Options(intercept=intercept, on_event=on_event, limits=case.limits, tools=scripted)
    result = await play(program, case.input, case.run_id, options, script.can_answer)
    failures = script.failures
    if not script.broke_off:
        failures = [*failures, *unmet(case, result, events), *script.unused()]
    return CaseResult(case, failures, result, events, time.perf_counter() - began)
