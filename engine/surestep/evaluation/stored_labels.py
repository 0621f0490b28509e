"""What a stored run says that its input's label is, and whether a person or a model said so."""

from dataclasses import dataclass, field
from typing import NamedTuple

from surestep import events
from surestep.batch.endings import result_field
from surestep.evaluation.scoring import value_of
from surestep.hosts.replay import RunRecord, retell
from surestep.rows.fields import Field
from surestep.spec.compiled import AskStep, Goto, Program, PromptStep, Step
from surestep.values import Json


class Labelled(NamedTuple):
    input: Json
    expect: Json
    is_answered: bool


@dataclass
class _History:
    """Listens to a run."""

    program: Program
    steps: dict[str | None, Step] = field(default_factory=dict)
    outputs: dict[str | None, Json] = field(default_factory=dict)
    """The models' own, by step."""
    answers: list[Json] = field(default_factory=list)
    corrections: dict[str, Json] = field(default_factory=dict)
    """The fields of answers, but for those that a model has written anew since."""
    is_reviewed: bool = False
    """Whether a person had the last word, after every model."""
    has_stand_in: bool = False
    is_troubled: bool = False
    """Whether a step has degraded or failed, and nobody has answered since."""

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.StepStarted):
            self.steps[event.step] = self.program.steps[event.definition]
        elif step := self.steps.get(event.step):
            self._hear(step, event)

    def _hear(self, step: Step, event: events.Event) -> None:
        match event:
            case events.WaitEnded(outcome="answered") if isinstance(step, AskStep):
                self.answers.append(event.answer)
                self.is_troubled, self.is_reviewed = False, True
            case events.StructuredValidated() if isinstance(step, AskStep) and not step.each:
                self.corrections |= _fields(event.value)
            case events.StructuredValidated() if isinstance(step, PromptStep):
                self.outputs[event.step] = event.value
                self.is_reviewed = False
                for name in _fields(event.value):
                    self.corrections.pop(name, None)
            case events.StructuredDegraded() | events.ErrorHandled():
                policy = step.degrade if isinstance(event, events.StructuredDegraded) else step.on_error
                self.has_stand_in |= policy is not None and not isinstance(policy.action, Goto)
                self.is_troubled = True
                self.outputs.pop(event.step, None)


async def labels_of(record: RunRecord, step_name: str | None) -> Labelled | None:
    """Of the run's result, or of that step's output. None if the run has no sound value for it."""
    history = _History(record.program)
    await retell(record, history)
    result = None if history.is_troubled or history.has_stand_in else value_of(record.result)
    guesses = list(history.outputs.values())
    if history.is_reviewed and history.answers[-1] is False and result in guesses and result is not False:
        return None  # A person said no to it.
    if step_name is not None:
        return _of_step(record, history, step_name, result)
    shape, fields = result_field(record.program.flow), _fields(result)
    corrected = {
        name: value
        for name, value in history.corrections.items()
        if name in shape.members
        and shape.members[name].accepts(value)
        # Any other value was worked out, perhaps from this very answer.
        and (
            result is None
            or (name in fields and fields[name] in (value, *(_fields(one).get(name) for one in guesses)))
        )
    }
    if corrected:
        return Labelled(record.input, fields | corrected, True)
    is_answered = history.is_reviewed or any(
        one in history.answers for one in fields.values() if isinstance(one, str)
    )
    return None if result is None else Labelled(record.input, result, is_answered)


def _of_step(record: RunRecord, history: _History, name: str, result: Json) -> Labelled | None:
    step = record.program.flow.steps.get(name)
    if step is None or step.output is None or name not in history.steps:
        return None
    shape, own = Field(step.output), history.outputs.get(name)
    value: Json
    if shape.members:
        fields = (_fields(result) if history.is_reviewed else {}) | history.corrections
        corrected = {key: value for key, value in fields.items() if key in shape.members}
        value, is_answered = _fields(own) | corrected, bool(corrected)
    else:
        fitting = [answer for answer in history.answers if shape.accepts(answer)]
        value, is_answered = (fitting[-1], True) if fitting else (own, False)
    is_sound = is_answered or (own is not None and result is not None)
    return Labelled(record.input, value, is_answered) if is_sound and step.output.is_valid(value) else None


def _fields(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}
