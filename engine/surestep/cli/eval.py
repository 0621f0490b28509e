import asyncio
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, get_args

import typer

from surestep.batch.pool import DEFAULT_CONCURRENCY
from surestep.cli import flags, scoring
from surestep.cli.console import stderr, tools_aside
from surestep.cli.hosting import open_host
from surestep.cli.loading import load_program
from surestep.cli.outputs import announce_report, require_writable
from surestep.cli.progress_bar import progress_bar
from surestep.cli.results import INTERRUPTED
from surestep.cli.scoreboard import as_text
from surestep.evaluation.eval_file import workflow_of
from surestep.evaluation.plan import plan_evaluation
from surestep.evaluation.results import Evaluation
from surestep.evaluation.scoring import Scored
from surestep.evaluation.trials import evaluate, interrupted
from surestep.hosts.options import Options
from surestep.spec.compiled import Mode


def eval(
    file: flags.WorkflowFile,
    data: scoring.LabelledRows = None,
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
    max_rows: flags.MaxRows = None,
    concurrency: flags.Concurrency = DEFAULT_CONCURRENCY,
    rpm: flags.RequestsPerMinute = None,
    decimal: flags.Decimal = None,
    sheet: flags.Sheet = None,
    fresh: flags.Fresh = False,
    repeat_tools: flags.RepeatTools = False,
    score: scoring.Score = None,
    baseline: Annotated[
        Path | None,
        typer.Option("--baseline", metavar="FILE", help="An earlier --json. Exits 1 on a real loss since."),
    ] = None,
    min_valid: scoring.MinValid = None,
    min_accuracy: scoring.MinAccuracy = None,
    min_f1: scoring.MinF1 = None,
    sure: Annotated[
        str | None,
        typer.Option(
            "--sure", metavar="[STEP=]SHARE", help="Finds the lowest confidence that is this accurate: 95%."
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
    given = scoring.settings_of(score, min_valid, min_accuracy, min_f1, sure)
    contenders = [
        flags.run_options(model, api_base, api_key, limits, mode=mode, repeat_tools=repeat_tools)
        for model in (dict.fromkeys(models) if models else [None])
        for mode in dict.fromkeys(
            [flags.one_of("--mode", one, get_args(Mode)) for one in modes or ()] or [None]
        )
    ]
    plan = plan_evaluation(program, data, given, baseline, max_rows, decimal, sheet)
    examples = plan.examples
    read = [*scoring.files_read(program, examples), *filter(None, [baseline])]
    require_writable({"--report": report}, store or flags.DEFAULT_STORE, *read)
    scoring.introduce(examples, quiet)
    hosting = nullcontext() if no_store else open_host(store, None, create=True)
    with hosting as host, progress_bar(quiet) as bar, tools_aside():
        planned = len(examples.rows) * len(contenders)
        task = bar.add_task("", total=planned)
        done: list[tuple[Options, list[Scored]]] = []

        def on_row(options: Options, row: Scored) -> None:
            if not done or done[-1][0] is not options:
                done.append((options, []))
            done[-1][1].append(row)
            bar.update(task, advance=1, description=f"{options.model or ''} {options.mode or ''}")

        try:
            evaluation = asyncio.run(
                evaluate(
                    program,
                    plan,
                    contenders,
                    host=host,
                    fresh=fresh,
                    concurrency=concurrency,
                    requests_per_minute=rpm,
                    on_row=on_row,
                )
            )
        except KeyboardInterrupt:
            bar.stop()
            stderr.print("\nInterrupted.", style="yellow")
            _write_report(report, interrupted(program, examples, done, planned))
            raise typer.Exit(INTERRUPTED) from None
    print(evaluation.model_dump_json(indent=2) if as_json else as_text(evaluation), flush=True)
    _write_report(report, evaluation)
    scoring.finish(evaluation.warnings[len(examples.warnings) :], evaluation.unmet)


def _write_report(path: Path | None, evaluation: Evaluation) -> None:
    if path:
        from surestep.report.html import write_eval_report

        write_eval_report(path, evaluation)
        announce_report(path)
