"""`unreachable-step`. Only the first of a group is reported: the rest would come back with it."""

from collections.abc import Sequence
from difflib import get_close_matches

from surestep.check.flow.dataflow import Analysis
from surestep.check.flow.graph import Graph
from surestep.check.infer.log import Log
from surestep.wording import listed


def check_reach(analyses: Sequence[Analysis], log: Log) -> None:
    for analysis in analyses:
        _check(analysis.graph, log)


def _check(graph: Graph, log: Log) -> None:
    flow = graph.flow
    dangling = [edge.to for edge in graph.dangling if edge.source in graph.reached]
    if flow.start not in flow.steps or "" in dangling:
        return
    seen = set(graph.reached)
    groups = {name: group for name in graph.order if (group := graph.reach([name], seen))}
    for wrong_name in dangling:
        for meant in get_close_matches(wrong_name, groups, n=1, cutoff=0):
            del groups[meant]
    for name, group in groups.items():
        others = listed((each for each in reversed(group) if each != name), "and", most=6)
        message = (
            f"No run reaches `{name}`{others and f', or {others} after it'}. Add a route to it, or remove it."
        )
        log.report(flow.steps[name].position, "unreachable-step", message)
