import math
from collections.abc import Iterator
from typing import Annotated

import typer

from surestep.cli import flags
from surestep.cli.bounds import NAMES, amount_of, figure, summary
from surestep.cli.console import aligned, printable, stderr
from surestep.cli.loading import load_program
from surestep.cost.bounds import Most, Usage
from surestep.cost.counting import Counter, FlowCount
from surestep.errors import UsageError
from surestep.hosts.options import check_options
from surestep.spelling import did_you_mean
from surestep.values import Json, dump_json


def cost(
    file: flags.WorkflowFile,
    maxima: Annotated[
        list[str] | None,
        typer.Option(
            "--max",
            metavar="KEY=VALUE",
            help="Exits 1 above it, or with no bound: model_calls, tool_calls, cost.",
        ),
    ] = None,
    as_json: flags.AsJson = False,
    model: flags.ModelId = None,
    limit: flags.Limits = None,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
) -> None:
    """Show the most model calls, tool calls and dollars that a run can take. It calls nothing."""
    allowed = _read_maxima(maxima)
    program, options = load_program(file, profile, vars), flags.run_options(model, None, None, limit)
    check_options(program, options)
    worst, smooth = (Counter(program, options, faults).of_any_run() for faults in (True, False))
    most = worst.total.usage
    if as_json:
        print(dump_json(_as_json(worst, smooth), indent=2))
    else:
        lines = [
            *aligned(_table(worst, smooth)),
            "",
            *summary(most, smooth.total.usage, worst.limits.get("cost")),
        ]
        print(printable("\n".join(lines)))
    above = [
        key
        for key, value in allowed.items()
        if (found := amount_of(key, getattr(most, key))) is None or found > value
    ]
    for key in above:
        bound = getattr(most, key)
        said = "has no bound, so it may be" if bound.causes else f"may reach {figure(key, bound)}, which is"
        stderr.print(f"`{key}` {said} above --max {key}={allowed[key]:g}.", style="red")
    raise typer.Exit(1 if above else 0)


def _read_maxima(pairs: list[str] | None) -> dict[str, float]:
    allowed = flags.parse_limits(pairs, "--max")
    for key, value in allowed.items():
        if key not in NAMES:
            advice = did_you_mean(key, NAMES) or f" It takes {', '.join(NAMES)}."
            raise UsageError(f"--max has no `{key}`.{advice}")
        if not 0 <= value < math.inf:
            raise UsageError(f"--max {key} takes a number from 0 up, not {value:g}.")
    return allowed


def _table(worst: FlowCount, smooth: FlowCount) -> Iterator[list[str]]:
    def cell(key: str, usual: Most, most: Most) -> str:
        return " / ".join(dict.fromkeys([figure(key, usual), figure(key, most)]))

    yield ["Step (no faults / worst)", "Visits", *NAMES.values()]
    for name in worst.paths.flow.steps:
        (usual_visits, usual), (visits, most) = smooth.of_step(name), worst.of_step(name)
        figures = (cell(key, getattr(usual, key), getattr(most, key)) for key in NAMES)
        yield [name, cell("visits", usual_visits, visits), *figures]


def _as_json(worst: FlowCount, smooth: FlowCount) -> Json:
    def figures(usage: Usage) -> Json:
        return {key: amount_of(key, getattr(usage, key)) for key in NAMES}

    def of_step(count: FlowCount, name: str) -> Json:
        visits, usage = count.of_step(name)
        return {"visits": amount_of("visits", visits), **figures(usage)}

    lacks = {key: getattr(worst.total.usage, key).causes for key in NAMES}
    return {
        **figures(worst.total.usage),
        "no_faults": figures(smooth.total.usage),
        "steps": {
            name: {**of_step(worst, name), "no_faults": of_step(smooth, name)}
            for name in worst.paths.flow.steps
        },
        "unbounded": [
            {
                "file": cause.position.file,
                "line": cause.position.line,
                "column": cause.position.column,
                "message": cause.message,
                "affects": [key for key in NAMES if cause in lacks[key]],
            }
            for cause in sorted(frozenset().union(*lacks.values()))
        ],
    }
