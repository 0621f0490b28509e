"""A row's runs over all the times that it was run: which one to go on with, and which to reuse."""

from surestep.batch.identity import RUN_ID, parts_of
from surestep.hosts.options import Reuse
from surestep.hosts.protocol import DurableHost
from surestep.hosts.settings import related_runs
from surestep.hosts.sql.host import StoreHost


class Series:
    """Ids say which row a run was for, so a store needs no list of them."""

    def __init__(self, host: DurableHost | None) -> None:
        self._host = host
        self._setups: dict[str, list[str]] = {}
        """By place: the PLACE-SETUP of each version that had runs when the batch began."""

    async def next_run(
        self, run_id: str, previous: str | None, *, is_new: bool, fresh: bool
    ) -> tuple[str, Reuse | None]:
        """The id to run under, and what that run reuses. `previous` is a run that an output file names.

        Unless `is_new`, it is the row's latest run, if that was for the same work.
        """
        wanted, known = parts_of(run_id), self._known(run_id, previous)
        own = [found for one in known if (found := RUN_ID.fullmatch(one))]
        if self._host and not is_new and (not own or own[0]["work"] == wanted["work"]):
            run_id = own[0].string if own else run_id
            known = [one for one in known if one != run_id]
        elif self._host:
            first, read = run_id[: wanted.end("work")], f"+{wanted['read']}" if wanted["read"] else ""
            time = max((int(one["time"] or 1) for one in own if one["work"] == wanted["work"]), default=0)
            while await self._host.find(run_id := f"{first}.{time + 1}{read}" if time else first + read):
                time += 1
        return run_id, Reuse(known, fresh=fresh) if known else None

    def latest(self, run_id: str, previous: str | None) -> str | None:
        return next(filter(RUN_ID.fullmatch, self._known(run_id, previous)), None)

    def _known(self, run_id: str, previous: str | None) -> list[str]:
        """The newest first."""
        known = []
        if isinstance(self._host, StoreHost):
            store, stems = self._host.store, set()
            for parts in map(parts_of, {run_id, previous or run_id}):
                place, length = parts["place"], parts.end("setup")
                if place not in self._setups:
                    self._setups[place] = store.beginnings(place, length)
                stems |= {
                    f"{begun}-{parts['row']}" for begun in (*self._setups[place], parts.string[:length])
                }
            known = store.ids_from(stems)
            if known:
                # They include runs from before the row's input or the output's path changed.
                known = list(dict.fromkeys([*known, *related_runs(store.settings_of(known[0]))]))
        return known if previous is None or previous in known else [*known, previous]
