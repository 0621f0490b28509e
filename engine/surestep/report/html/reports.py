"""The kinds of report."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from os import PathLike

from surestep.evaluation.results import Evaluation
from surestep.hosts.memory import MemoryRun, continuation_of
from surestep.hosts.replay import RunRecord
from surestep.interpreter.result import Result
from surestep.report.html.drawing import describe_edge, drawing
from surestep.report.html.history import History, history_of
from surestep.report.html.page import data_that_fits, write_page
from surestep.report.html.scores import scores, tuning_scores
from surestep.report.html.texts import Texts
from surestep.report.html.trace import trace
from surestep.spec.bundles import root_of
from surestep.spec.compiled import Program
from surestep.testing.coverage import WorkflowCoverage, measure
from surestep.testing.running import CaseResult
from surestep.testing.suite import Suite
from surestep.tuning.results import Tuning
from surestep.values import Json


async def run_data(record: RunRecord, redact: Callable[[History], History] | None = None) -> Json:
    """What `RunView` shows."""
    history = await history_of(record)
    return data_that_fits(_describing(redact(history) if redact else history))[0]


async def write_run_report(path: str | PathLike[str], record: RunRecord) -> None:
    write_page(path, record.program.flow.name, "reports/run.js", _describing(await history_of(record)))


def _describing(history: History) -> Callable[[Texts], Json]:
    graph = drawing(measure([(history.record.program, ())]).workflows[0])
    return lambda texts: {"graph": graph, "run": trace(history, texts)}


async def write_test_report(path: str | PathLike[str], suite: Suite) -> None:
    coverage = suite.coverage
    covered = {_file_of(workflow.program): workflow for workflow in coverage.workflows}
    by_file: dict[str, list[tuple[CaseResult, History | None]]] = {file: [] for file in covered}
    for one in suite.results:
        if program := one.case.program:
            history = await history_of(_record_of(one.result)) if one.result else None
            by_file[_file_of(program)].append((one, history))

    ids = list(_ids(workflow.program.flow.name for workflow in covered.values()))

    def describe(texts: Texts) -> Json:
        return {
            "passed": suite.passed,
            "interrupted": suite.not_run > 0,
            "cases": len(suite.results),
            "failed": suite.failed,
            "unmet": suite.unmet,
            "keyword": suite.keyword,
            "notSelected": suite.not_selected,
            "brokenFiles": [
                {"file": one.case.position.file, "notes": texts.lines(one.notes)}
                for one in suite.results
                if one.case.program is None
            ],
            "edges": len(coverage.edges),
            "missed": len(coverage.missed),
            "workflows": [
                {"id": id, **_workflow(workflow, by_file[file], texts)}
                for id, (file, workflow) in zip(ids, covered.items(), strict=True)
            ],
        }

    write_page(path, "Tests", "reports/test.js", describe)


def write_eval_report(path: str | PathLike[str], evaluation: Evaluation) -> None:
    write_page(path, evaluation.workflow, "reports/eval.js", lambda texts: scores(evaluation, texts))


def write_tuning_report(path: str | PathLike[str], tuning: Tuning) -> None:
    write_page(path, tuning.workflow, "reports/eval.js", lambda texts: tuning_scores(tuning, texts))


def _workflow(
    workflow: WorkflowCoverage, cases: list[tuple[CaseResult, History | None]], texts: Texts
) -> Json:
    return {
        "graph": drawing(workflow),
        "edges": [describe_edge(edge) for edge in sorted(workflow.edges, key=lambda edge: edge.position)],
        "cases": [
            {
                "id": id,
                "title": one.case.name,
                "passed": one.passed,
                "notes": texts.lines(one.notes),
                "run": history and trace(history, texts),
            }
            for id, (one, history) in zip(_ids(one.case.name for one, _ in cases), cases, strict=True)
        ],
    }


def _record_of(result: Result) -> RunRecord:
    kept = continuation_of(result)
    assert kept and isinstance(kept.home, MemoryRun)
    return kept.home.record(result, kept.options)


def _ids(names: Iterable[str]) -> Iterator[str]:
    """For links, which should outlast a change to the other cases. A name that repeats gets a number."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}~{seen[name]}"


def _file_of(program: Program) -> str:
    return os.path.realpath(root_of(program))
