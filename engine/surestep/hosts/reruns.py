"""The runs on one input: their ids, and which of them a new one draws on."""

import re
from collections.abc import Sequence
from dataclasses import replace

from surestep.hosts.options import Reuse, require_step
from surestep.spec.compiled import Program
from surestep.spec.names import steps_by_name

_RERUN = re.compile(r"-rerun-([0-9]+)$")


def check_reuse(program: Program, reuse: Reuse) -> None:
    if reuse.until is not None:
        require_step(reuse.until, steps_by_name(program.flow))


def first_of(run_id: str) -> str:
    """The id of the run that a rerun descends from."""
    return _RERUN.sub("", run_id)


def next_rerun(
    run_id: str, known: Sequence[str], reuse: Reuse, related: Sequence[str] = ()
) -> tuple[str, Reuse]:
    """The id for a rerun, and what it reuses: that run, its family among `known`, and then `related`."""
    first = first_of(run_id)
    others = [other for other in known if other != run_id and first_of(other) == first]
    number = max(int(found[1]) if (found := _RERUN.search(one)) else 0 for one in (run_id, *others))
    return f"{first}-rerun-{number + 1}", replace(
        reuse, runs=list(dict.fromkeys([run_id, *others, *related]))
    )


def followed_by(reuse: Reuse | None, later: Sequence[str]) -> Reuse | None:
    if not later:
        return reuse
    reuse = reuse or Reuse([])
    return replace(reuse, later=list(dict.fromkeys([*reuse.later, *later])))
