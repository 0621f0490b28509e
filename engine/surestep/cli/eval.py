import asyncio
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from surestep.batch.pool import DEFAULT_CONCURRENCY
from surestep.cli import flags, many
from surestep.cli.console import one_line, printable, stderr, tools_aside, warn
from surestep.cli.hosting import open_host
from surestep.cli.loading import load_program
from surestep.cli.outputs import announce_report, require_writable, sources_of
from surestep.cli.scoreboard import as_text
from surestep.errors import UsageError
from surestep.evaluation.eval_file import eval_file_of, workflow_of
from surestep.evaluation.examples import Examples
from surestep.evaluation.plan import plan_evaluation
from surestep.evaluation.scoring import Scored
from surestep.evaluation.settings import EVERY_FIELD, Setting, Settings
from surestep.evaluation.trials import evaluate
from surestep.hosts.options import Options
from surestep.rows.columns import listed
from surestep.spec.compiled import Mode

_BAD_ROWS_SHOWN = 20


def eval(
    file: flags.WorkflowFile,
    data: Annotated[
        Path | None,
        typer.Argument(metavar="DATA", help="The labelled rows, unless the eval file names them."),
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="ID", help="A model to try. Repeat it to compare.")
    ] = None,
    modes: Annotated[
        list[str] | None,
        typer.Option("--mode", metavar="MODE", help="auto, prompted, schema or tool. Repeat it to compare."),
    ] = None,
    api_base: flags.ApiBase = None,
    api_key: flags.ApiKey = None,
    limits: flags.Limits = None,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
    max_rows: Annotated[
        int | None, typer.Option("--max-rows", metavar="N", min=1, help="Runs only the first N rows.")
    ] = None,
    concurrency: many.Concurrency = DEFAULT_CONCURRENCY,
    rpm: many.RequestsPerMinute = None,
    decimal: many.Decimal = None,
    sheet: many.Sheet = None,
    fresh: flags.Fresh = False,
    repeat_tools: flags.RepeatTools = False,
    score: Annotated[
        list[str] | None,
        typer.Option(
            "--score",
            metavar="FIELD=HOW",
            help="exact, text, set, within:N or judge:WORKFLOW. May be repeated.",
        ),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option("--baseline", metavar="FILE", help="An earlier --json. Exits 1 on a real loss since."),
    ] = None,
    min_valid: Annotated[
        str | None,
        typer.Option("--min-valid", metavar="SHARE", help="Exits 1 if fewer rows end valid: 0.95 or 95%."),
    ] = None,
    min_accuracy: Annotated[
        list[str] | None,
        typer.Option(
            "--min-accuracy",
            metavar="[FIELD=]SHARE",
            help="Exits 1 if any field, or this one, is less accurate.",
        ),
    ] = None,
    min_f1: Annotated[
        list[str] | None,
        typer.Option(
            "--min-f1", metavar="[FIELD=]SHARE", help="Exits 1 if any set, or this one, has a lower F1."
        ),
    ] = None,
    as_json: flags.AsJson = False,
    report: flags.ReportFile = None,
    quiet: flags.Quiet = False,
    store: flags.StorePath = None,
    no_store: flags.NoStore = False,
) -> None:
    """Measure models on labelled rows. Exits 0, 1 below a threshold or a baseline, 2 bad files or usage."""
    program = load_program(workflow_of(file), profile, vars)
    scorers = dict(flags.split_pair("--score", pair) for pair in score or ())
    given = Settings(
        score={name.strip(): Setting(how, "--score") for name, how in scorers.items()},
        min_valid=None if min_valid is None else Setting(min_valid, "--min-valid"),
        min_accuracy=_by_field("--min-accuracy", min_accuracy),
        min_f1=_by_field("--min-f1", min_f1),
    )
    contenders = [
        Options(
            model=model,
            mode=mode,
            api_base=api_base,
            api_key=flags.key_for(api_key, api_base),
            limits=flags.parse_limits(limits),
            repeat_tools=repeat_tools,
        )
        for model in (dict.fromkeys(models) if models else [None])
        for mode in dict.fromkeys(map(_mode, modes) if modes else [None])
    ]
    plan = plan_evaluation(program, data, given, baseline, max_rows, decimal, sheet)
    examples = plan.examples
    read = [Path(examples.path), eval_file_of(program), *sources_of(program), *filter(None, [baseline])]
    read += [path for judge in examples.judges for path in sources_of(judge.program)]
    require_writable({"--report": report}, store or flags.DEFAULT_STORE, *read)
    _introduce(examples, quiet)
    hosting = nullcontext() if no_store else open_host(store, None, create=True)
    with hosting as host, many.progress_bar(quiet) as bar, tools_aside():
        task = bar.add_task("", total=len(examples.rows) * len(contenders))

        def on_row(options: Options, row: Scored) -> None:
            bar.update(task, advance=1, description=f"{options.model or ''} {options.mode or ''}")

        evaluation = asyncio.run(
            evaluate(
                program,
                examples,
                contenders,
                thresholds=plan.thresholds,
                baseline=plan.baseline,
                host=host,
                fresh=fresh,
                concurrency=concurrency,
                requests_per_minute=rpm,
                on_row=on_row,
            )
        )
    print(evaluation.model_dump_json(indent=2) if as_json else as_text(evaluation), flush=True)
    if report:
        from surestep.report.html import write_eval_report

        write_eval_report(report, evaluation)
        announce_report(report)
    for warning in evaluation.warnings[len(examples.warnings) :]:
        warn(warning)
    for shortfall in evaluation.unmet:
        stderr.print(printable(f"failed: {shortfall}"), style="red")
    raise typer.Exit(1 if evaluation.unmet else 0)


def _mode(name: str) -> Mode:
    if name not in get_args(Mode):
        raise UsageError(f"--mode is one of {', '.join(get_args(Mode))}, not {name!r}.")
    return cast(Mode, name)


def _by_field(flag: str, given: list[str] | None) -> dict[str, Setting]:
    pairs = (one.rpartition("=") for one in given or ())
    return {name.strip() or EVERY_FIELD: Setting(share, flag) for name, _, share in pairs}


def _introduce(examples: Examples, quiet: bool) -> None:
    if not quiet:
        roles = examples.columns.model_dump().items()
        sorting = " ".join(f"{role.capitalize()}: {listed(names)}." for role, names in roles if names)
        stderr.print(printable(sorting), style="dim")
    for warning in examples.warnings:
        warn(warning)
    for bad in examples.bad_rows[:_BAD_ROWS_SHOWN]:
        warn(f"row {bad.row} is left out: {one_line(bad.error, 400)}")
    if len(examples.bad_rows) > _BAD_ROWS_SHOWN:
        warn(f"{len(examples.bad_rows):,} rows in all are left out. --json lists them.")
