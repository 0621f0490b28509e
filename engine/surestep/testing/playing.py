"""Plays a run against a port that knows its outcomes beforehand, the same way every time."""

import asyncio
import heapq
import itertools
import re
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from surestep.hosts.memory import MemoryHost
from surestep.hosts.options import Options
from surestep.interpreter.effects import Effect, Outcome, Port, Preflight, Unanswered, Wait
from surestep.interpreter.keys import Key
from surestep.interpreter.result import Result, Waiting
from surestep.interpreter.stops import Fatal
from surestep.spec.compiled import Flow, ParallelStep, Program, WorkflowStep
from surestep.values import Json

Log = list[tuple[Effect, Outcome]]

_QUIET_TURNS = 32
"""After so many turns of the event loop with no new effect, all that can ask for one have done so."""


async def play(
    program: Program,
    input: Json,
    run_id: str,
    options: Options,
    can_answer: Callable[[Waiting], bool],
) -> Result:
    """The port answers waits on the spot. A run stops all the same when an answer is refused."""
    host, options = MemoryHost(), replace(options, shares_loop=False)
    result = await host.start(program, input, options, run_id)
    while any(map(can_answer, result.waiting)):
        result = await host.resume(result.run_id, options)
    return result


class Logged:
    def __init__(self, port: Port, log: Log) -> None:
        self._port = port
        self._log = log

    async def perform(self, effect: Effect) -> Outcome:
        outcome = await self._port.perform(effect)
        self._log.append((effect, outcome))
        return outcome


class Repeated:
    """Gives each effect the outcome that its key had in a log, whatever the order of asking."""

    def __init__(self, log: Iterable[tuple[Effect, Outcome]]) -> None:
        self._outcomes: dict[Key, Outcome] = {}
        self._answers: dict[str, deque[Outcome]] = {}
        for effect, outcome in log:
            if not isinstance(effect, Wait):
                self._outcomes[effect.key] = outcome
            elif outcome != Unanswered("pending"):
                self._answers.setdefault(effect.key.text, deque()).append(outcome)

    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, Wait):
            answers = self._answers.get(effect.key.text)
            return answers.popleft() if answers else Unanswered("pending")
        if effect.key not in self._outcomes:
            raise Fatal("setup", f"Nothing is scripted for `{effect.key.text}`.")
        return self._outcomes[effect.key]

    def can_answer(self, waiting: Waiting) -> bool:
        return bool(self._answers.get(waiting.id))


class InOrder:
    """Lets work start side by side as it really does, and then serves the first item or branch first.

    So a list of replies is used up item by item. The visits in `order` go before all others.
    """

    def __init__(self, port: Port, flow: Flow, order: Sequence[str] = ()) -> None:
        self._port = port
        self._flow = flow
        self._ranks = {visit: rank for rank, visit in enumerate(order)}
        self._asked: list[tuple[tuple[int, ...], int, Effect, asyncio.Future[Outcome]]] = []
        self._tickets = itertools.count()
        self._server: asyncio.Task[None] | None = None

    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, Preflight):
            return await self._port.perform(effect)
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        rank = self._ranks.get(effect.key.visit, len(self._ranks))
        heapq.heappush(self._asked, ((rank, *self._place(effect)), next(self._tickets), effect, future))
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        try:
            return await future
        except asyncio.CancelledError:
            self._server.cancel()
            raise

    async def _serve(self) -> None:
        while self._asked:
            quiet = 0
            while quiet < _QUIET_TURNS:
                waiting = len(self._asked)
                await asyncio.sleep(0)
                quiet = quiet + 1 if len(self._asked) == waiting else 0
            *_, effect, future = heapq.heappop(self._asked)
            try:
                future.set_result(await self._port.perform(effect))
            except Exception as error:
                future.set_exception(error)

    def _place(self, effect: Effect) -> list[int]:
        """The number of each item and branch that the effect lies in, and then of its tool call."""
        flow, place = self._flow, []
        for visit in effect.key.visit.split("/"):
            name, _, *labels = visit.split(".")
            step, in_item = flow.steps[name], False
            for label in labels:
                if isinstance(step, ParallelStep) and (in_item or not step.each):
                    place.append(list(step.branches).index(label))
                    step, in_item = step.branches[label], False
                else:
                    place.append(int(label))
                    in_item = True
            flow = step.workflow if isinstance(step, WorkflowStep) else flow
        return [*place, *map(int, re.findall(r"\.(\d+)\b", effect.key.text.partition(":")[2]))]
