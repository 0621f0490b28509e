"""`never-set`: a guarded read of `state` or `steps` that finds nothing on any way into its step."""

from collections.abc import Sequence

from surestep.check.findings import Log
from surestep.check.infer.scope import UNVISITED, Case, Visits
from surestep.check.types.atoms import Object, Unknown
from surestep.check.types.lattice import union
from surestep.check.types.members import keys_of
from surestep.diagnostics import did_you_mean


def check_reads(step: str, entries: Sequence[Case], log: Log) -> None:
    """`entries` is what holds on each way into the step."""
    state = union(*(case.get("state") for case in entries)).declared
    is_open = state.has(Unknown) or any(each.rest for each in state.each(Object))
    known = keys_of(state)
    for position, owner, key, is_dead in log.reads:
        if owner == "state":
            is_set = is_open or key in known
            advice = (
                did_you_mean(key, known) or " `state` is only the `with` of the route that was just taken."
            )
            message = f"No way into `{step}` sets `state.{key}`, so it is always absent.{advice}"
        else:
            is_set = key == step or any(case.get(Visits(key)) is not UNVISITED for case in entries)
            message = f"`{key}` never runs before `{step}`, so `steps.{key}` has nothing to read here."
        if is_set:
            log.found_set.add(position)
        elif not is_dead:
            log.report(position, "never-set", message, (step, position.file, owner, key))
