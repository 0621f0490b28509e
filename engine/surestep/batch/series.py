"""A row's runs over all the times that it was run: which one to go on with, and which to reuse."""

from dataclasses import dataclass

from surestep.batch.identity import RUN_ID
from surestep.hosts.options import Reuse
from surestep.hosts.protocol import DurableHost
from surestep.hosts.sql.host import StoreHost


@dataclass(frozen=True, slots=True)
class Placed:
    run_id: str
    reuse: Reuse | None


class Series:
    """Ids say which row a run was for, so a store needs no list of them."""

    def __init__(self, host: DurableHost | None) -> None:
        self._host = host
        self._setups: dict[str, list[str]] = {}
        """By place: the PLACE-SETUP of each version that has runs."""

    async def place(self, run_id: str, previous: str | None, is_new: bool, fresh: bool) -> Placed:
        """`previous` is a run that an output file names. Unless `is_new`, the same work is gone on with."""
        known = self._known(run_id, previous)
        own = [found for one in known if (found := RUN_ID.fullmatch(one))]
        wanted = RUN_ID.fullmatch(run_id)
        assert wanted
        if self._host and not is_new and (not own or own[0]["work"] == wanted["work"]):
            run_id = own[0][0] if own else run_id
            known = [one for one in known if one != run_id]
        elif self._host:
            first = f"{wanted['place']}-{wanted['work']}"
            time = max((int(one["time"] or 1) for one in own if one["work"] == wanted["work"]), default=0)
            while await self._host.find(run_id := f"{first}.{time + 1}" if time else first):
                time += 1
        return Placed(run_id, Reuse(known, fresh=fresh) if known else None)

    def _known(self, run_id: str, previous: str | None) -> list[str]:
        """The newest first."""
        known = []
        if isinstance(self._host, StoreHost):
            store, stems = self._host.store, set()
            for found in filter(None, map(RUN_ID.fullmatch, (run_id, previous or ""))):
                if found["place"] not in self._setups:
                    self._setups[found["place"]] = store.beginnings(found["place"], found.end("setup"))
                begun = (*self._setups[found["place"]], found[0][: found.end("setup")])
                stems |= {f"{beginning}-{found['row']}" for beginning in begun}
            known = store.ids_from(stems)
        return known if previous is None or previous in known else [*known, previous]
