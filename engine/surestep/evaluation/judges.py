"""A workflow that says whether a field is right: what it is given, and what it must give back."""

from dataclasses import dataclass, replace

from surestep.batch.endings import result_field
from surestep.check import check_file, check_variant
from surestep.errors import WorkflowError
from surestep.evaluation.origins import Origin, refuse
from surestep.hosts.options import Options
from surestep.interpreter.result import Result
from surestep.rows.fields import Field
from surestep.spec.compiled import Program, PromptStep, Variant
from surestep.text_files import UnreadableError, require_file
from surestep.values import Json
from surestep.wording import listed

_GIVEN = ("input", "field", "expected", "actual")
_ADVICE = (
    f"A judge is given those of {listed(_GIVEN, 'and')} that its `input` declares, and ends with `correct`, "
    "which is true or false."
)


@dataclass(frozen=True, slots=True)
class Verdict:
    is_right: bool | None
    """None if a judge gave no verdict."""
    reason: str | None = None


@dataclass(frozen=True, eq=False)
class Judge:
    program: Program
    takes: Field
    origin: Origin

    @property
    def how(self) -> str:
        return f"judge:{self.program.flow.name}"

    @property
    def needs_label(self) -> bool:
        return self._is_given("expected")

    def borrows_model(self, first: Options) -> bool:
        steps = [step for step in self.program.steps.values() if isinstance(step, PromptStep)]
        is_named = any(step.models[0].model for step in steps) or first.environment.get("SURESTEP_MODEL")
        return bool(steps) and not is_named

    def options(self, first: Options) -> Options:
        """The same for every trial, so that one yardstick measures all. `first` is the first trial's."""
        shared = Options(
            models=first.models, env=first.env, context=first.context, tenant=first.tenant, tools=first.tools
        )
        if first.model is None or self.borrows_model(first):
            return replace(shared, model=first.model, api_base=first.api_base, api_key=first.api_key)
        return shared

    def question(self, input: Json, field: str, expected: Json, actual: Json) -> Json:
        given = zip(_GIVEN, (input, field, expected, actual), strict=True)
        return {name: value for name, value in given if self._is_given(name)}

    def refuses(self, name: str, value: Json) -> bool:
        return name in self.takes.members and not self.takes.members[name].accepts(value)

    def _is_given(self, name: str) -> bool:
        return name in self.takes.members or name in self.takes.required or not self.takes.members


def load_judge(path: str, field: Field, profile: str | None, origin: Origin) -> Judge:
    """Like a sub-workflow, it gets the `profile` if it has one of that name."""
    try:
        require_file(path)
    except UnreadableError as error:
        refuse(origin, f"The judge `{path}` {error.reason}")
    checked = check_file(path)
    if checked.program and not checked.has_errors and profile in checked.program.profiles:
        checked = check_variant(checked.program, Variant(profile))
    if checked.program is None or checked.has_errors:
        raise WorkflowError(checked.diagnostics)
    judge = Judge(checked.program, Field(checked.program.flow.input), origin)
    if fault := _misfit(judge, field):
        refuse(origin, f"The judge `{path}` {fault}. {_ADVICE}")
    return judge


def _misfit(judge: Judge, field: Field) -> str | None:
    takes = judge.takes
    if "object" not in takes.types:
        return "takes no object as its input"
    if unknown := [name for name in takes.required if name not in _GIVEN]:
        return f"requires {listed(unknown, 'and')}"
    actual = takes.member("actual")
    if actual is None or "actual" not in judge.question(None, "", None, None):
        return "does not take `actual`, the value to be judged"
    if not (actual.types & field.types) - {"null"}:
        kinds = " or ".join(sorted(field.types - {"null"}))
        return f"takes no {kinds} as `actual`, which `{field.name or 'result'}` is"
    correct = result_field(judge.program.flow).members.get("correct")
    if correct is None or "boolean" not in correct.types:
        return "has no boolean `correct` in its result"
    return None


def verdict_of(result: Result, has_degraded: bool) -> Verdict:
    """A value that stood in for a failed step is nobody's verdict."""
    if result.waiting:
        return Verdict(None, "The judge waits for a person.")
    if result.status != "completed" or has_degraded:
        return Verdict(None, result.error or next(reversed(result.warnings), "The judge degraded."))
    answer = result.structured if isinstance(result.structured, dict) else {}
    if not isinstance(answer.get("correct"), bool):
        return Verdict(None, "The judge ended without `correct`.")
    reason = answer.get("reason")
    return Verdict(answer["correct"], reason if isinstance(reason, str) else None)
