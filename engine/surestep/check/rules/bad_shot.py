"""`bad-shot` and `partial-shots`: labelled rows that a step can't show, or can show only in part."""

from collections.abc import Sequence

from surestep.check.flow.dataflow import Analysis
from surestep.check.infer.log import Log
from surestep.position import Position
from surestep.spec.compiled import Flow, PromptStep, Shots, with_branches
from surestep.spec.shot_reads import ANSWER, NOT_COLUMNS, row_sources, shown_sources


def check_shots(analyses: Sequence[Analysis], log: Log) -> None:
    for analysis in analyses:
        flow = analysis.graph.flow
        for step in (step for top in flow.steps.values() for step in with_branches(top)):
            if isinstance(step, PromptStep) and step.shots and not (step.output and step.output.is_unknown):
                _check(flow, step, step.shots, _errors_in(analysis), log)


def _errors_in(analysis: Analysis) -> list[Position]:
    found = (finding for each in analysis.all_logs for finding, _ in each.findings)
    return [one.position for one in found if one.severity == "error"]


def _check(flow: Flow, step: PromptStep, shots: Shots, errors: list[Position], log: Log) -> None:
    from surestep.spec.shot_rows import read_shots, reading_in  # It loads the readers of rows.

    # A fault of the prompt is no fault of the rows.
    for source in row_sources(step):
        if not source.ast or any(error in place for place in source.positions for error in errors):
            return
    if all(source.names <= NOT_COLUMNS for source in shown_sources(step)):
        message = (
            "The prompt reads nothing of a row, so every shot would ask the same. "
            "Put what varies in `prompt` or in the step's `message`."
        )
        log.report(shots.position, "bad-shot", message)
        return
    found = read_shots(reading_in(flow, step))
    for position, message in found.faults:
        log.report(position or shots.position, "bad-shot", message)
    if found.faults:
        return
    if lines := found.unlabelled:
        more = f" So are {len(lines) - 1:,} more." if lines[1:] else ""
        message = f"This row has no label, so it is never shown.{more} For an empty list, write []."
        log.report(Position(shots.name, lines[0]), "partial-shots", message)
    if step.answer and not all(ANSWER in row.columns for row in found.rows):
        message = (
            f"Not every row has a column `{ANSWER}` with the text for people, "
            "so the model may learn to leave that out."
        )
        log.report(shots.position, "partial-shots", message)
