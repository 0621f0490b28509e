"""The kinds of report."""

import os
from os import PathLike

from surestep.evaluation.results import Evaluation
from surestep.report.html.drawing import describe_edge, drawing
from surestep.report.html.page import write_page
from surestep.report.html.scores import scores, tuning_scores
from surestep.report.html.texts import Texts
from surestep.report.html.trace import TracedRun, trace
from surestep.spec.compiled import Program
from surestep.testing.coverage import measure
from surestep.testing.suite import Suite
from surestep.tuning.results import Tuning
from surestep.values import Json

_GRAPH_SCRIPTS = ("vendor/dagre.min.js.LEGAL.txt", "vendor/dagre.min.js", "graph.js", "panel.js")


def write_run_report(path: str | PathLike[str], run: TracedRun) -> None:
    graph = drawing(measure([(run.program, ())]).workflows[0])
    scripts = (*_GRAPH_SCRIPTS, "run.js")
    write_page(path, run.title, scripts, lambda texts: {"graph": graph, "run": trace(run, texts)})


def write_test_report(path: str | PathLike[str], suite: Suite) -> None:
    coverage = suite.coverage
    covered = {_file_of(workflow.program): workflow for workflow in coverage.workflows}
    by_file: dict[str, list[TracedRun]] = {file: [] for file in covered}
    for one in suite.results:
        if program := one.case.program:
            run = TracedRun(one.case.name, program, one.events, one.passed, one.notes)
            by_file[_file_of(program)].append(run)

    def describe(texts: Texts) -> Json:
        return {
            "passed": suite.passed,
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
                {
                    "graph": drawing(workflow),
                    "edges": [
                        describe_edge(edge) for edge in sorted(workflow.edges, key=lambda e: e.position)
                    ],
                    "cases": [trace(case, texts) for case in by_file[file]],
                }
                for file, workflow in covered.items()
            ],
        }

    write_page(path, "Tests", (*_GRAPH_SCRIPTS, "test.js"), describe)


def write_eval_report(path: str | PathLike[str], evaluation: Evaluation) -> None:
    write_page(path, evaluation.workflow, ("eval.js",), lambda texts: scores(evaluation, texts))


def write_tuning_report(path: str | PathLike[str], tuning: Tuning) -> None:
    write_page(path, tuning.workflow, ("eval.js",), lambda texts: tuning_scores(tuning, texts))


def _file_of(program: Program) -> str:
    return os.path.realpath(os.path.join(program.bundle.base, program.bundle.root))
