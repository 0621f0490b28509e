import asyncio
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from surestep.api.variants import require_known
from surestep.cli import flags
from surestep.cli.console import one_line, printable, stderr
from surestep.cli.findings import print_findings
from surestep.cli.loading import parse_vars
from surestep.cli.outputs import announce_report, require_writable
from surestep.cli.results import INTERRUPTED
from surestep.errors import UsageError
from surestep.spec.bundles import sources_of
from surestep.spec.discovery import files_within
from surestep.spec.suffixes import TEST_SUFFIXES
from surestep.testing.cases import Case, Failure
from surestep.testing.reading import files_that_test, read_cases
from surestep.testing.running import CaseResult, run_case
from surestep.testing.suite import Suite

_DIFF_STYLES = {"-": "red", "+": "green"}
_NEVER = {
    "route": "route never taken",
    "rule": "rule never failed",
    "degrade": "degrade never taken",
    "on_error": "on_error never taken",
}


def test(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH",
            help="Test files, folders to search, or workflows whose tests to find.",
            show_default=".",
        ),
    ] = None,
    keyword: Annotated[
        str | None,
        typer.Option(
            "-k", metavar="TEXT", help="Runs only the cases with this in their name or file's name."
        ),
    ] = None,
    junit: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", help="Writes a JUnit XML report there.")
    ] = None,
    coverage: Annotated[
        bool, typer.Option("--coverage", help="Lists the routes, rules and policies that no case took.")
    ] = False,
    fail_under: Annotated[
        float | None,
        typer.Option("--fail-under", metavar="PERCENT", help="Fails if the route coverage is lower."),
    ] = None,
    suggest: Annotated[
        Path | None,
        typer.Option(
            "--suggest",
            metavar="FILE",
            help="Writes cases for what no test takes, of a workflow or test file.",
        ),
    ] = None,
    report: flags.ReportFile = None,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
) -> None:
    """Run the cases in *.test.yaml files, offline. Exits 1 if any fails or there is none."""
    if fail_under is not None and not 0 <= fail_under <= 100:
        raise UsageError(f"--fail-under takes a percentage from 0 to 100, not {fail_under:g}.")
    overrides = parse_vars(vars)
    if suggest:
        from surestep.cli.suggesting import suggest_cases

        if keyword or junit or report or fail_under is not None:
            raise UsageError("--suggest does not combine with -k, --junit, --report or --fail-under.")
        return suggest_cases(suggest, _test_files(paths or [Path()]), profile, overrides)
    paths = paths or [Path()]
    files = _test_files(paths)
    found = [case for file in files for case in read_cases(file, profile, overrides)]
    if found and all(case.program for case in found):
        require_known([case.program for case in found if case.program], profile, overrides)
    sources = {
        path for program in {case.program for case in found} if program for path in sources_of(program)
    }
    require_writable({"--junit": junit, "--report": report}, *files, *sources)
    out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    selected = [case for case in found if _is_selected(case, keyword)]
    results: list[CaseResult] = []
    with suppress(KeyboardInterrupt):
        asyncio.run(_run_all(selected, results, out))
    not_selected, not_run = len(found) - len(selected), len(selected) - len(results)
    suite = Suite(results, list(map(str, paths)), keyword, not_selected, fail_under, not_run)
    if junit:
        from surestep.testing.junit import write_junit

        write_junit(junit, suite)
    if report:
        from surestep.report.html import write_test_report

        asyncio.run(write_test_report(report, suite))
        announce_report(report)
    if not_run:
        stderr.print(f"\n{suite.unmet}", style="yellow")
        raise typer.Exit(INTERRUPTED)
    if suite.coverage.workflows and (coverage or fail_under is not None):
        _print_coverage(suite, out)
    _print_summary(suite, out)
    raise typer.Exit(0 if suite.passed else 1)


def _test_files(paths: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"`{path}` does not exist.")
        if path.is_dir():
            found += map(Path, files_within(str(path), TEST_SUFFIXES))
        else:
            found += [path] if path.name.lower().endswith(TEST_SUFFIXES) else _tests_of(path)
    return list({path.resolve(): path for path in found}.values())


def _tests_of(workflow: Path) -> list[Path]:
    nearby = (
        Path(path) for folder in (".", str(workflow.parent)) for path in files_within(folder, TEST_SUFFIXES)
    )
    if own := files_that_test(workflow, nearby):
        return own
    command = shlex.join(["surestep", "test", "--suggest", str(workflow)])
    raise UsageError(
        f"`{workflow}` is not a test file, whose name ends in .test.yaml, and none here names it as its "
        f"`workflow`. To write one for a workflow: {command}"
    )


def _is_selected(case: Case, keyword: str | None) -> bool:
    """A file that can't be read may hold the case that is wanted."""
    names = (case.name, os.path.basename(case.position.file))
    return not keyword or case.program is None or any(keyword.casefold() in name.casefold() for name in names)


async def _run_all(cases: Sequence[Case], results: list[CaseResult], out: Console) -> None:
    for file, in_file in groupby(cases, lambda case: case.position.file):
        out.print(printable(file), style="bold")
        for case in in_file:
            results.append(result := await run_case(case))
            out.print(
                f"  {'ok  ' if result.passed else 'FAIL'} ", style="green" if result.passed else "red", end=""
            )
            out.print(one_line(case.name))
            print_findings(case.faults, out)
            for failure in result.failures:
                _print_failure(failure, out)


def _print_failure(failure: Failure, out: Console) -> None:
    out.print(printable(f"       {failure.position}: {failure.message}"))
    for line in printable(failure.detail).splitlines():
        out.print(f"         {line[:2_000]}", style=_DIFF_STYLES.get(line[:1]) if failure.is_diff else None)


def _print_summary(suite: Suite, out: Console) -> None:
    if suite.unmet and not suite.results:
        stderr.print(printable(suite.unmet), style="red")
        return
    passed = len(suite.results) - suite.failed
    counts = {"failed": suite.failed, "passed": passed, "not selected": suite.not_selected}
    summary = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    out.print(f"\n{summary}", style="green" if suite.passed else "red")


def _print_coverage(suite: Suite, out: Console) -> None:
    out.print(f"\n{suite.coverage_line}", style="bold")
    for edge in suite.coverage.missed:
        out.print(printable(f"  {edge.position}: {edge.step}: {_NEVER[edge.kind]}: {one_line(edge.label)}"))
