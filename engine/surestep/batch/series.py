"""A row's runs over all the times that it was run: which one to go on with, and which to reuse."""

from dataclasses import dataclass, replace
from itertools import count

from surestep.batch.identity import RUN_ID, parts_of
from surestep.hosts.memory import start_in_memory
from surestep.hosts.options import Options, Reuse
from surestep.hosts.protocol import DurableHost
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program


@dataclass(frozen=True, slots=True)
class NextRun:
    run_id: str
    reuse: Reuse
    is_new: bool
    """Then it takes a later id of the series, if another run has come to have this one."""

    async def start(
        self, host: DurableHost | None, program: Program, input: object, options: Options
    ) -> Result:
        options = replace(options, reuse=self.reuse if self.reuse.runs else None)
        if host is None:
            return await start_in_memory(program, input, options, self.run_id)
        if not self.is_new:
            return await host.start(program, input, options, self.run_id)
        ids = (_numbered(self.run_id, time) for time in count(int(parts_of(self.run_id)["time"] or 1)))
        return await host.start_anew(program, input, options, ids, self.reuse)


class Series:
    """Ids say which row a run was for, so a host needs no list of them."""

    def __init__(self, host: DurableHost | None) -> None:
        self._host = host
        self._setups: dict[str, list[str]] = {}
        """By place: the PLACE-SETUP of each version that had runs when the batch began."""

    async def next_run(self, run_id: str, previous: str | None, *, is_new: bool, fresh: bool) -> NextRun:
        """`previous` is a run that an output file names.

        Unless `is_new`, it is the row's latest run, if that was for the same work.
        """
        work, known = parts_of(run_id)["work"], await self._known(run_id, previous)
        if self._host is None:
            return NextRun(run_id, Reuse(known, fresh=fresh), is_new=False)
        own = [found for one in known if (found := RUN_ID.fullmatch(one))]
        if not is_new and (not own or own[0]["work"] == work):
            run_id = own[0].string if own else run_id
            return NextRun(run_id, Reuse([one for one in known if one != run_id], fresh=fresh), is_new=False)
        times = max((int(one["time"] or 1) for one in own if one["work"] == work), default=0)
        return NextRun(_numbered(run_id, times + 1), Reuse(known, fresh=fresh), is_new=True)

    async def latest(self, run_id: str, previous: str | None) -> str | None:
        return next(filter(RUN_ID.fullmatch, await self._known(run_id, previous)), None)

    async def _known(self, run_id: str, previous: str | None) -> list[str]:
        """The newest first. They include runs from before the row's input or the output's path changed."""
        known = []
        if self._host:
            stems = set()
            for parts in map(parts_of, {run_id, previous or run_id}):
                place, length = parts["place"], parts.end("setup")
                if place not in self._setups:
                    self._setups.setdefault(place, await self._host.beginnings(place, length))
                stems |= {
                    f"{begun}-{parts['row']}" for begun in (*self._setups[place], parts.string[:length])
                }
            known = await self._host.reusable_runs(stems)
        return known if previous is None or previous in known else [*known, previous]


def _numbered(run_id: str, time: int) -> str:
    parts = parts_of(run_id)
    read = f"+{parts['read']}" if parts["read"] else ""
    return run_id[: parts.end("work")] + (f".{time}" if time > 1 else "") + read
