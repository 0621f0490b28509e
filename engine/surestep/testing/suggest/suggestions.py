"""From the runs that a search found to cases that pass, and a reason for each edge that is left."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path

from surestep.check import check_file
from surestep.spec.compiled import Program, Route
from surestep.spec.files import Files
from surestep.testing.case_file import CaseWriter
from surestep.testing.coverage import Edge, edges_taken
from surestep.testing.forms import is_form
from surestep.testing.reading import cases_in
from surestep.testing.running import run_case
from surestep.testing.suggest.search import Search
from surestep.testing.suggest.trials import Trial
from surestep.testing.writing import expectations_of, settings_of
from surestep.values import Json, dump_json, shorten

_EXPECTED = ("status", "path", "structured", "exit", "error")
_LONGEST_PATH = 20
_NAMES = {
    "route": "{step} - {label}",
    "rule": "{step} breaks the rule {label}",
    "degrade": "{step} degrades - {label}",
    "on_error": "{step} has an error - {label}",
}


@dataclass
class Suggestions:
    cases: list[Json] = field(default_factory=list)
    left: dict[Edge, str] = field(default_factory=dict)
    """Why no case takes each."""


async def suggest(program: Program, missed: Sequence[Edge], file: CaseWriter, path: Path) -> Suggestions:
    """Each case has been run as it would stand in the file, which is not written."""
    search = Search(program, {edge.id for edge in missed})
    await search.run()
    found, open_ids, faults = Suggestions(), {edge.id for edge in missed}, {}
    reached = [edge for edge in missed if edge.id in search.best and not search.best[edge.id].is_broken]
    cases: dict[Edge, Json] = {}
    check = cache(check_file)
    # A run that goes far takes the edges on its way too.
    for edge in sorted(reached, key=lambda one: (len(search.best[one.id].edges), one.position), reverse=True):
        if edge.id not in open_ids:
            continue
        trial = search.best[edge.id]
        new = [one for id in trial.edges for one in missed if one.id == id and id in open_ids]
        name = file.free_name(_name(program, edge, new), [one["name"] for one in cases.values()])
        case = {"name": name, **_case_of(program, trial)}
        files = Files(os.fspath(path), os.getcwd(), buffers={path: file.text_with([case])})
        ran = await run_case(cases_in(files, check, profile="")[-1])
        if ran.passed and edge.id in (taken := set(edges_taken(ran.events))):
            open_ids -= taken
            cases[edge] = case
        else:
            faults[edge.id] = f"The case that was found does not pass. {' '.join(ran.notes[:1])}"
    found.cases = [cases[edge] for edge in missed if edge in cases]
    for edge in (edge for edge in missed if edge.id in open_ids):
        found.left[edge] = faults.get(edge.id) or _why_not(program, search, edge)
    return found


def _name(program: Program, edge: Edge, new: Sequence[Edge]) -> str:
    """A step's only route says little, so the last choice on the way to it gives the name."""
    telling = [one for one in new if one.kind != "route" or len(program.steps[one.owner].routes) > 1]
    edge = edge if edge in telling or not telling else telling[-1]
    label = " ".join(edge.label.replace(": ", ", ").split())
    is_last_resort = edge in telling and edge.kind == "route" and not label.startswith(("when ", "after "))
    return shorten(
        _NAMES[edge.kind].format(step=edge.step, label="otherwise, " * is_last_resort + label), 100
    )


def _case_of(program: Program, trial: Trial) -> dict[str, Json]:
    scripts = {
        kind: {name: list(_folded(entries)) for name, entries in script.items()}
        for kind, script in trial.world.scripts.items()
    }
    expect = {key: it for key, it in expectations_of(trial.result, trial.events).items() if key in _EXPECTED}
    if len(expect["path"]) > _LONGEST_PATH:
        del expect["path"]
    if trial.result.error_kind != "fail":
        expect.pop("error", None)  # It is the script's own wording, or the engine's.
    input = {"input": trial.world.input} if trial.world.input != {} else {}
    return {**input, **settings_of(program), **scripts, "expect": expect}


def _folded(entries: list[Json]) -> Iterator[Json]:
    for _, group in groupby(entries, dump_json):
        entry, *more = group
        if len(more) < 2:
            yield from [entry, *more]
        else:
            yield (entry if is_form(entry) else {"$value": entry}) | {"times": 1 + len(more)}


def _why_not(program: Program, search: Search, edge: Edge) -> str:
    step = program.steps[edge.owner]
    way = next((route for route in step.routes if route.id == edge.id), None)
    if not search.has_input:
        return "No input was found that the workflow's schema accepts."
    if edge.id in search.best:
        return f"Each run that took it then failed. {search.best[edge.id].result.error}"
    if step.id not in search.visited:
        reason = f"No run got to `{edge.step}`."
    elif edge.kind == "rule" and edge.id in search.judged:
        reason = "No value was found that fits the schema and breaks it."
    elif way is None:
        reason = "No way was found to make the step have that trouble."
    elif way.when and way.when.is_fixed:
        reason = "Its condition reads only vars and data. Try --var or --profile."
    elif edge.id in search.judged:
        reason = "No values were found that make its condition true."
    else:
        reason = _why_not_judged(step.routes[: step.routes.index(way)], search)
    return reason + " The search stopped at its limit." * search.is_cut_short


def _why_not_judged(above: Sequence[Route], search: Search) -> str:
    if any(route.id in search.best for route in above):
        return "In every run, a route above it was taken first."
    return "No output was found that passes the step's schema and rules."
