"""All that an evaluation needs, read and checked before anything is paid for."""

from dataclasses import dataclass
from os import PathLike

from surestep.errors import UsageError
from surestep.evaluation.baseline import Baseline, read_baseline
from surestep.evaluation.eval_file import eval_file_of, read_eval_file
from surestep.evaluation.examples import Examples, read_examples
from surestep.evaluation.judges import Judge
from surestep.evaluation.origins import refuse
from surestep.evaluation.results import Evaluation
from surestep.evaluation.scorers import Scorer, read_scorer
from surestep.evaluation.settings import EVERY_FIELD, Settings, read_share
from surestep.evaluation.thresholds import Thresholds
from surestep.evaluation.unaided import measured_step, require_scored_step
from surestep.rows.fields import Field
from surestep.rows.numbers import DecimalMark
from surestep.spec.compiled import Program, PromptStep
from surestep.text_files import UnreadableError, require_file
from surestep.values import dump_json, shorten


@dataclass(frozen=True, slots=True)
class SureTarget:
    step: PromptStep
    accuracy: float


@dataclass(frozen=True, slots=True)
class Plan:
    examples: Examples
    thresholds: Thresholds
    baseline: Baseline | None
    sure: SureTarget | None


def plan_evaluation(
    program: Program,
    rows: object,
    given: Settings,
    baseline: Evaluation | str | PathLike[str] | None = None,
    max_rows: int | None = None,
    decimal: DecimalMark | None = None,
    sheet: str | None = None,
) -> Plan:
    """`rows` and `given` win over the workflow's eval file."""
    eval_file = eval_file_of(program)
    settings = given.over(read_eval_file(eval_file))
    scorers, thresholds = check_settings(program, settings)
    if rows is None:
        if settings.data is None:
            raise UsageError(f"There are no rows to run. Name a data file, here or as `data` in {eval_file}.")
        rows = settings.data.value
        try:
            require_file(settings.data.value)
        except UnreadableError as error:
            refuse(settings.data.origin, f"`{rows}` {error.reason}")
    examples = read_examples(program.flow, rows, max_rows, decimal, scorers, sheet)
    labelled = {label.field.path for example in examples.rows for label in example.labels}
    for field, (_, origin) in settings.scored_fields(program).items():
        if not any(path[: len(field.path)] == field.path for path in labelled):
            refuse(origin, f"No row of {examples.path} has a label `{field.name or 'result'}` to score.")
    _require_judgeable(examples)
    thresholds.require_measurable(examples)
    earlier = None if baseline is None else read_baseline(baseline)
    return Plan(examples, thresholds, earlier, _sure_target(program, settings, examples))


def check_settings(program: Program, settings: Settings) -> tuple[dict[Field, Scorer], Thresholds]:
    """Refuses what is wrong whatever the rows are."""
    scored, thresholds = settings.scored_fields(program), settings.thresholds(program)
    profile = program.bundle.variant.profile
    scorers = {
        field: read_scorer(str(how), field, origin, profile) for field, (how, origin) in scored.items()
    }
    for name, setting in settings.sure.items():
        if len(settings.sure) > 1:
            refuse(setting.origin, "Name one step: each has a level of its own.")
        require_scored_step(program.flow, None if name == EVERY_FIELD else name, setting.origin)
        read_share(setting)
    return scorers, thresholds


def _sure_target(program: Program, settings: Settings, examples: Examples) -> SureTarget | None:
    for name, setting in settings.sure.items():
        step = measured_step(program.flow, None if name == EVERY_FIELD else name, examples, setting.origin)
        return SureTarget(step, read_share(setting))
    return None


def _require_judgeable(examples: Examples) -> None:
    for example in examples.rows:
        for label in example.labels:
            if not isinstance(judge := label.scorer, Judge):
                continue
            given = {"input": example.input, "field": label.name}
            if label.value is not None and (not label.text or judge.refuses("expected", label.text)):
                given["expected"] = label.value
            for name, value in given.items():
                if judge.refuses(name, value):
                    refuse(
                        judge.origin,
                        f"The `input` schema of the judge `{judge.program.flow.name}` does not take the "
                        f"`{name}` of row {example.row}, which is {shorten(dump_json(value))}.",
                    )
