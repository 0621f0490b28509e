"""`bad-shot` and `partial-shots`: labelled rows that a step can't show, or can show only in part."""

from surestep.check.infer.log import Log
from surestep.position import Position
from surestep.spec.compiled import Program, PromptStep, Shots


def check_shots(program: Program, log: Log) -> None:
    for step in program.steps.values():
        if isinstance(step, PromptStep) and step.shots and not (step.output and step.output.is_unknown):
            _check(program, step, step.shots, log)


def _check(program: Program, step: PromptStep, shots: Shots, log: Log) -> None:
    from surestep.spec.shot_columns import ANSWER, NOT_COLUMNS, row_sources, shown_sources
    from surestep.spec.shot_rows import read_shots, reading_of

    if not all(source.ast for source in row_sources(step)):
        return
    if all(source.names <= NOT_COLUMNS for source in shown_sources(step)):
        message = (
            "The prompt reads nothing of a row, so every shot would ask the same. "
            "Put what varies in `prompt` or in the step's `message`."
        )
        log.report(shots.position, "bad-shot", message)
        return
    found = read_shots(reading_of(program, step))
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
