"""Turns a live run into a case.

The run's outcomes are cleared of secrets and then played again as a test plays them. The case is written
from that second run, so its lists are in the order in which a test will use them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from surestep.adapters.masking import Secrets
from surestep.adapters.secrets import secrets_of
from surestep.errors import InputError, SurestepError
from surestep.events import Event, RunStarted
from surestep.hosts.options import Options
from surestep.interpreter.effects import Failed, Outcome, Replied, Returned, Wait
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program
from surestep.testing.case_file import CaseWriter
from surestep.testing.playing import InOrder, Log, Logged, Repeated, play
from surestep.testing.reading import read_cases
from surestep.testing.running import run_case
from surestep.testing.writing import expectations_of, name_of, scripts_of, settings_of
from surestep.values import Json


class NotRecordedError(SurestepError):
    pass


@dataclass
class _Replay:
    order: list[str]
    log: Log = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class Recorder:
    """Refuses a file that it can't add to before the run is paid for."""

    def __init__(self, path: Path, workflow: Path, program: Program) -> None:
        self._path = path
        self._workflow = workflow
        self._program = program
        self._log: Log = []
        self._started = False
        CaseWriter(path, workflow).check()

    def watching(self, options: Options) -> Options:
        def on_event(event: Event) -> None:
            self._started |= isinstance(event, RunStarted)
            if options.on_event:
                options.on_event(event)

        return replace(options, on_event=on_event, intercept=lambda live: Logged(live, self._log))

    async def save(self, input: Json, options: Options, result: Result) -> str:
        """Writes the case, and says what became of it."""
        if not (self._started and self._log and self._log[0][1] == Returned()):
            raise NotRecordedError(
                "The run did not get under way." if self._started else "The run had started before."
            )
        secrets = secrets_of(self._program, options.api_key, options.api_base, options.environment)
        log = [(effect, _masked(outcome, secrets)) for effect, outcome in self._log]
        input = secrets.mask(input)
        # Which items start before one of them stops the rest depends on the order in which they finish.
        finished = list(dict.fromkeys(effect.key.visit for effect, _ in reversed(log[1:])))[::-1]
        for replay in (_Replay([]), _Replay(finished)):
            replayed = await self._replay(replay, log, input, result.run_id, options.limits)
            if _keys(replay.log) == _keys(log) and _gist(replayed) == secrets.mask(_gist(result)):
                break
        else:
            raise NotRecordedError(
                "The run does not replay to the same result. It depends on a secret's value or on real time."
            )
        case = {
            "input": input,
            **settings_of(self._program),
            "run_id": result.run_id,
            **({"limits": {k: _whole(v) for k, v in options.limits.items()}} if options.limits else {}),
            **({"order": replay.order} if replay.order else {}),
            **scripts_of(self._program, replay.log),
            "expect": expectations_of(replayed, replay.events),
        }
        name, replaced = CaseWriter(self._path, self._workflow).put(name_of(input), case)
        written = next(
            case for case in read_cases(self._path, profile="") if case.name == name or case.program is None
        )
        notes = (await run_case(written)).notes
        said = f"Recorded `{name}` in {self._path}{', in place of its earlier recording' * replaced}."
        return "\n".join([said, "But it does not pass as it stands:", *notes]) if notes else said

    async def _replay(
        self, replay: _Replay, log: Log, input: Json, run_id: str, limits: Mapping[str, float]
    ) -> Result:
        port = Repeated(log)
        ordered = InOrder(Logged(port, replay.log), self._program.flow, replay.order)
        options = Options(intercept=lambda _live: ordered, on_event=replay.events.append, limits=limits)
        try:
            return await play(self._program, input, run_id, options, port.can_answer)
        except InputError:
            raise NotRecordedError("The input holds a secret, and is not valid without it.") from None


def _keys(log: Log) -> set[str]:
    return {effect.key.text for effect, _ in log if not isinstance(effect, Wait)}


def _gist(result: Result) -> Json:
    return [result.status, result.path, result.structured, result.raw_answer, result.stopped_at]


def _whole(number: float) -> float:
    return int(number) if number == int(number) else number


def _masked(outcome: Outcome, secrets: Secrets) -> Outcome:
    match outcome:
        case Returned():
            return Returned(secrets.mask(outcome.value))
        case Failed():
            return replace(outcome, message=secrets.mask(outcome.message), model=secrets.mask(outcome.model))
        case Replied(reply=reply):
            reply = secrets.mask_reply(replace(reply, native=None))
            return replace(outcome, model=secrets.mask(outcome.model), reply=reply)
    return outcome
