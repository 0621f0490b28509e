"""`never-set`: a guarded read of `state` or `steps` that finds nothing on any way into its step."""

from collections.abc import Hashable, Sequence

from jinja2 import nodes

from surestep.check.flow.dataflow import Analysis
from surestep.check.infer.cases import Case, Visits
from surestep.check.infer.log import Log, Read
from surestep.check.infer.step_types import UNVISITED
from surestep.check.infer.syntax import names_set_in
from surestep.check.types.atoms import Object, Type, Unknown
from surestep.check.types.lattice import union
from surestep.check.types.members import keys_of
from surestep.expr import Expression, Template
from surestep.spelling import correction, did_you_mean


def check_reads(analyses: Sequence[Analysis], log: Log) -> None:
    reads = [
        (step, read, analysis.entries[step])
        for analysis in analyses
        # A route to no step may be the one that was meant to lead here.
        if not analysis.graph.dangling
        for step, visit in analysis.logs.items()
        for read in visit.reads
    ]
    if all(read.is_dead or _is_set(step, read, entries) for step, read, entries in reads):
        return
    # Steps share templates, and one of them that can find something excuses all.
    found = {_place(read.source, read.node) for step, read, entries in reads if _is_set(step, read, entries)}
    for step, (source, node, owner, key, is_dead), entries in reads:
        if is_dead or _place(source, node) in found or (owner == "state" and owner in names_set_in(source)):
            continue
        if owner == "state":
            known = keys_of(_state(entries))
            advice = (
                did_you_mean(key, known) or " `state` is only the `with` of the route that was just taken."
            )
            message = f"No way into `{step}` sets `state.{key}`, so it is always absent.{advice}"
        else:
            known = []
            message = f"`{key}` never runs before `{step}`, so `steps.{key}` has nothing to read here."
        position, fix = source.locate(node), correction(key, filter(str.isidentifier, known))
        log.report(position, "never-set", message, (step, position.file, owner, key), fix)


def _place(source: Expression | Template, node: nodes.Node) -> Hashable:
    """Each template that includes a file has its own copy of the file's nodes."""
    return source.source.locate(node.lineno) if isinstance(source, Template) else (source, id(node))


def _is_set(step: str, read: Read, entries: Sequence[Case]) -> bool:
    if read.owner == "steps":
        return read.key == step or any(case.get(Visits(read.key)) is not UNVISITED for case in entries)
    state = _state(entries)
    return state.has(Unknown) or any(each.rest or read.key in each.fields for each in state.each(Object))


def _state(entries: Sequence[Case]) -> Type:
    return union(*(case.get("state") for case in entries)).declared
