"""`test --suggest`."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from surestep.api.loading import load
from surestep.api.variants import Overrides, with_settings
from surestep.cli.console import one_line, printable
from surestep.errors import UsageError
from surestep.spec.compiled import Program
from surestep.spec.discovery import files_within
from surestep.spec.suffixes import TEST_SUFFIXES
from surestep.testing.case_file import CaseWriter
from surestep.testing.cases import Case
from surestep.testing.coverage import measure
from surestep.testing.reading import files_that_test, read_cases, workflow_of
from surestep.testing.running import run_case
from surestep.testing.suggest.suggestions import suggest
from surestep.wording import counted


def suggest_cases(file: Path, tests: Sequence[Path], profile: str | None, vars: Overrides) -> None:
    """`file` is a workflow, or its test file. What the cases in `tests`, or beside it, take is left out."""
    beside = (
        [Path(path) for path in files_within(str(file.parent), TEST_SUFFIXES)] if file.parent.is_dir() else []
    )
    tests = list({path.resolve(): path for path in (*tests, *beside)}.values())
    workflow, target = _workflow_and_test_file(file, tests)
    program = with_settings(load(workflow).program, profile, vars)
    asyncio.run(_suggest(program, CaseWriter(target, workflow), target, tests))


def _workflow_and_test_file(file: Path, tests: Sequence[Path]) -> tuple[Path, Path]:
    if file.name.lower().endswith(TEST_SUFFIXES):
        namesake = file.with_name(file.name[: file.name.lower().rindex(".test.")] + file.suffix)
        workflow = workflow_of(file) if file.exists() else namesake if namesake.exists() else None
        if workflow is None:
            raise UsageError(f"`{file}` names no `workflow`. Give --suggest the workflow's own file.")
        return workflow, file
    own = files_that_test(file, tests)
    name = f"{file.stem}.test.yaml"
    folder = Path("tests") if any(path.parent == Path("tests") for path in tests) else file.parent
    new = next((path for path in (folder / name, file.parent / name) if not path.exists()), folder / name)
    return file, min(own, key=lambda path: path.name != name, default=new)


async def _suggest(program: Program, file: CaseWriter, target: Path, tests: Sequence[Path]) -> None:
    cases = [case for path in tests for case in read_cases(path) if _bears_on(case, program)]
    # A case with `live` tools would call them.
    runs = [(case.program, (await run_case(case)).events) for case in cases if case.program and not case.live]
    edges = measure([(program, ()), *runs]).workflows[0].edges
    missed = sorted((edge for edge in edges if not edge.runs), key=lambda edge: edge.position)
    if not missed:
        print("The tests already take every route, rule and policy." if edges else "It has no route to take.")
        return
    found = await suggest(program, missed, file, target)
    if found.cases:
        file.check()
        file.write(file.text_with(found.cases))
        print(printable(f"Added {counted(len(found.cases), 'case')} to {target}:"))
        print(*(f"  {one_line(case['name'])}" for case in found.cases), sep="\n")
        print("Each expects what the workflow does today. Read them to see that this is right.")
    if found.left:
        print("No case was found for:")
    for edge, reason in found.left.items():
        print(printable(f"  {edge.position}: {edge.step}: {edge.kind}: {one_line(edge.label)}"))
        print(f"    {one_line(reason, 400)}")
    print(f"The tests take {len(edges) - len(found.left)} of {len(edges)} routes, rules and policies.")


def _bears_on(case: Case, program: Program) -> bool:
    def files(of: Program) -> set[str]:
        return {
            os.path.realpath(os.path.join(of.bundle.base, flow.position.file)) for flow in of.flows.values()
        }

    return case.program is not None and not files(case.program).isdisjoint(files(program))
