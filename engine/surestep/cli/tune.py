import asyncio
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from surestep.api.variants import require_known
from surestep.batch.pool import DEFAULT_CONCURRENCY
from surestep.cli import flags, scoring
from surestep.cli.console import printable, stderr, tools_aside, warn
from surestep.cli.hosting import open_host
from surestep.cli.loading import load_program
from surestep.cli.outputs import announce_report, require_writable
from surestep.cli.progress_bar import progress_bar
from surestep.cli.results import INTERRUPTED
from surestep.cli.scoreboard import tuning_as_text
from surestep.errors import UsageError
from surestep.evaluation.eval_file import eval_file_of, workflow_of
from surestep.evaluation.plan import plan_evaluation
from surestep.evaluation.row_runner import RowRunner
from surestep.hosts.options import Options
from surestep.spec.bundles import sources_of
from surestep.spec.compiled import Program, PromptStep
from surestep.spec.paths import relative_path
from surestep.tuning.budget import Budget
from surestep.tuning.contenders import contenders_for, read_values, values_of
from surestep.tuning.profiles import ProfileFile
from surestep.tuning.results import Tuning
from surestep.tuning.rewriting import rewriter_for
from surestep.tuning.search import Round
from surestep.tuning.tuner import Tuner
from surestep.values import Json
from surestep.wording import counted


def tune(
    file: flags.WorkflowFile,
    data: scoring.LabelledRows = None,
    tries: Annotated[
        list[str] | None,
        typer.Option("--try", metavar="VAR=A,B", help="Values to try for a var. May be repeated."),
    ] = None,
    rewrite: Annotated[
        str | None,
        typer.Option("--rewrite", metavar="VAR", help="A model also proposes new wordings of this var."),
    ] = None,
    rewrite_model: Annotated[
        str | None, typer.Option("--rewrite-model", metavar="ID", help="That model, if not the workflow's.")
    ] = None,
    rewrite_api_base: Annotated[
        str | None, typer.Option("--rewrite-api-base", metavar="URL", help="Where that model is served.")
    ] = None,
    budget: Annotated[
        list[str] | None,
        typer.Option(
            "--budget", metavar="KEY=VALUE", help="Caps the whole search: tokens, or cost in dollars."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Gets the winner as a profile, for `use`.")
    ] = None,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The name of that profile.")] = "tuned",
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="Shuffles the rows another way.")] = 0,
    model: flags.ModelId = None,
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
    min_valid: scoring.MinValid = None,
    min_accuracy: scoring.MinAccuracy = None,
    min_f1: scoring.MinF1 = None,
    as_json: flags.AsJson = False,
    report: flags.ReportFile = None,
    quiet: flags.Quiet = False,
    store: flags.StorePath = None,
    no_store: flags.NoStore = False,
) -> None:
    """Find the values of vars that get most rows right. Exits 1 if no winner stands its test."""
    file = workflow_of(file)
    program = load_program(file, profile, vars)
    options = flags.run_options(model, api_base, api_key, limits, repeat_tools=repeat_tools)
    tried = _tried(program, tries or [], rewrite, model)
    contenders = contenders_for(program, tried)
    if not rewrite and (rewrite_model or rewrite_api_base):
        raise UsageError("Name the var to be rewritten, with --rewrite VAR.")
    if len(contenders) == 1 and not rewrite:
        raise UsageError("Give values to compare with today's, with --try VAR=A,B or --rewrite VAR.")
    # As for a judge, --api-base is the rewriter's too unless it goes with --model.
    server = Options(api_base=rewrite_api_base) if rewrite_api_base or model else options
    chosen = Options(model=rewrite_model, api_base=server.api_base, api_key=server.api_key)
    rewriter = rewriter_for(rewrite, program, options, chosen) if rewrite else None
    allowed = Budget(flags.parse_limits(budget, "--budget"))
    given = scoring.settings_of(score, min_valid, min_accuracy, min_f1)
    plan = plan_evaluation(program, data, given, None, max_rows, decimal, sheet)
    kept = store or flags.DEFAULT_STORE
    # The workflow may well `use` the file that gets the profile.
    require_writable({"--out": out}, kept, file, Path(plan.examples.path), eval_file_of(program))
    require_writable(
        {"--report": report}, kept, *scoring.files_read(program, plan.examples), *filter(None, [out])
    )
    if not name.strip():
        raise UsageError("--name takes the name of a profile.")
    target = out and ProfileFile(out, name)
    for warning in target.check(program, contenders[0].values) if target else ():
        warn(warning)
    scoring.introduce(plan.examples, quiet)
    with ExitStack() as stack:
        if no_store:
            # Contenders reuse each other's calls through a store, and learn there which tools have run.
            store = str(Path(stack.enter_context(TemporaryDirectory()), "runs.db"))
        host = stack.enter_context(open_host(store, None, create=True))
        bar = stack.enter_context(progress_bar(quiet))
        task = bar.add_task("")
        stack.enter_context(tools_aside())

        def on_round(round: Round) -> None:
            standing = _standing(round, allowed)
            bar.reset(task, total=round.runs, description=standing)
            if bar.disable and not quiet:
                stderr.print(standing, style="dim")

        runner = RowRunner(
            plan.examples,
            options,
            host,
            fresh=fresh,
            concurrency=concurrency,
            requests_per_minute=rpm,
            guard=allowed.guard,
        )
        tuner = Tuner(
            contenders, plan, options, runner, allowed, rewriter, seed, on_round, lambda: bar.advance(task)
        )
        try:
            tuning, winner = asyncio.run(tuner.tune())
        except KeyboardInterrupt:
            how = "" if no_store else f" Run the same command again{', without --fresh,' * fresh} to go on."
            stderr.print(f"\nInterrupted.{how}", style="yellow")
            _write_report(report, tuner.so_far())
            raise typer.Exit(INTERRUPTED) from None
    if target and tuning.is_adopted:
        target.write(winner.program, winner.values)
        tuning = tuning.model_copy(update={"profile": name})
    print(tuning.model_dump_json(indent=2) if as_json else tuning_as_text(tuning), flush=True)
    if out:
        is_used = out.resolve() in map(Path.resolve, sources_of(program))
        how = "Give" if is_used else f"List `{_as_used(out, file)}` under `use` in {file}, and give"
        done = f"The profile `{name}` is in {out}. {how} --profile {name}."
        stderr.print(printable(done if tuning.profile else f"Nothing was written to {out}."), style="dim")
    _write_report(report, tuning)
    scoring.finish(tuning.warnings[len(plan.examples.warnings) :], tuning.unmet)


def _as_used(library: Path, workflow: Path) -> str:
    """A path in `use` starts from the workflow's folder."""
    return Path(relative_path(library, workflow.parent)).as_posix()


def _write_report(path: Path | None, tuning: Tuning | None) -> None:
    if path and tuning:
        from surestep.report.html import write_tuning_report

        write_tuning_report(path, tuning)
        announce_report(path)


def _tried(
    program: Program, pairs: list[str], rewrite: str | None, model: str | None
) -> dict[str, list[Json]]:
    given = [flags.split_pair("--try", pair) for pair in pairs]
    tried: dict[str, list[Json]] = {name: [] for name in (*dict(given), *filter(None, [rewrite]))}
    require_known([program], "", tried)
    for name, text in given:
        tried[name] += read_values(name, text, program.flow.constants.defaults[name])
    if rewrite and not all(isinstance(one, str) for one in (values_of(program)[rewrite], *tried[rewrite])):
        raise UsageError(f"--rewrite takes a var that is text, which `{rewrite}` is not.")
    for step in program.steps.values() if model else ():
        if isinstance(step, PromptStep) and (named := step.models[0].model):
            for name in tried.keys() & named.read_from(named.constants).get("vars", {}).keys():
                raise UsageError(
                    f"--model would replace every value of `{name}` in `{step.name}`. Leave it out."
                )
    return tried


def _standing(round: Round, budget: Budget) -> str:
    stage = "Testing" if round.is_held_out else "Searching:"
    rows = counted(round.rows, "held-out row" if round.is_held_out else "row")
    spent = f" · {budget.spent:.0%} of the budget is spent" if budget.limits else ""
    return f"{stage} {counted(round.contenders, 'contender')} on {rows}{spent}"
