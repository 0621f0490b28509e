"""What a row's result would be if a step's own output stood, and no person or stronger model took over."""

from contextlib import suppress

from surestep.evaluation.examples import Example, Examples
from surestep.evaluation.labels import Label
from surestep.evaluation.origins import Origin, refuse
from surestep.expr import Expression, ExpressionError, Template
from surestep.expr.names import keys_read
from surestep.rows.fields import Field
from surestep.spec.compiled import End, Flow, PromptStep
from surestep.spelling import did_you_mean
from surestep.values import Json
from surestep.wording import listed

_KNOWN_NAMES = frozenset({"input", "output", "confidence", "steps", "vars", "data"})


class Unaided:
    def __init__(self, step: PromptStep) -> None:
        self.step = step
        self._output = Field(step.output)
        self._routes = [route for route in step.routes if route.after is None]

    def result(self, example: Example, output: Json) -> tuple[Json, list[Label]]:
        """With the labels that it can be held to. A null `output` stands for none."""
        if output is not None:
            with suppress(ExpressionError):
                if (ending := self._ending(example.input, output)) is not None:
                    return ending, example.labels
        own = [label for label in example.labels if self._declares(label)]
        return output, own or (example.labels if output is None else [])

    def can_be_judged(self, examples: Examples) -> bool:
        endings = [route.action.value for route in self._routes if isinstance(route.action, End)]
        return (
            not self._routes
            or any("output" in one.names or "steps" in one.names for e in endings for one in e.templates())
            or any(self._declares(label) for example in examples.rows for label in example.labels)
        )

    def _ending(self, input: Json, output: Json) -> Json:
        """The value that the step's routes end with when it is certain. None if they lead on."""
        own = {"output": output, "confidence": 1.0}
        scope = {"input": input, "steps": {self.step.name: own | {"degraded": False}}, **own}
        for route in self._routes:
            if route.when and not self._is_known(route.when):
                return None
            if not route.when or route.when.test(scope):
                if isinstance(route.action, End) and all(map(self._is_known, route.action.value.templates())):
                    return route.action.value.evaluate(scope)
                return None
        return None if self._routes else output

    def _is_known(self, source: Expression | Template) -> bool:
        steps = keys_read(source.ast).get("steps", [])
        return source.names <= _KNOWN_NAMES and steps is not None and set(steps) <= {self.step.name}

    def _declares(self, label: Label) -> bool:
        path = label.field.path
        return path[0] in self._output.members if path else bool(self._output.types & label.field.types)


def doubting_step(flow: Flow) -> PromptStep | None:
    """The first step whose `confidence` the workflow reads."""
    return next((step for step in _with_output(flow).values() if step.reads_confidence), None)


def require_scored_step(flow: Flow, name: str | None, origin: Origin) -> None:
    """Refuses unless the step of this name, or with none some step, can have a confidence."""
    steps = _with_output(flow)
    if not steps:
        refuse(origin, "A confidence is measured on a `prompt` step with an `output`, and without `each`.")
    if name is not None and name not in steps:
        hint = did_you_mean(name[:100], steps) or f" Choose from {listed(steps, 'and')}."
        refuse(origin, f"`{name}` is no `prompt` step with an `output`, and without `each`.{hint}")


def measured_step(flow: Flow, name: str | None, examples: Examples, origin: Origin) -> PromptStep:
    """The step whose confidence is to be measured. Unless it is named, the workflow shows which."""
    steps = _with_output(flow)
    if not examples.scorers:
        refuse(origin, f"A level of confidence needs labels. {examples.warnings[-1]}")
    chosen = steps[name] if name else doubting_step(flow)
    possible = [chosen] if chosen else sorted(steps.values(), key=lambda step: step.votes is None)
    judged = [step for step in possible if Unaided(step).can_be_judged(examples)]
    if not judged:
        refuse(
            origin,
            f"The labels, {listed(examples.scorers, 'and')}, say nothing of the output of "
            f"{listed((step.name for step in possible), 'and')}, so there is no telling when it is right.",
        )
    return judged[0]


def _with_output(flow: Flow) -> dict[str, PromptStep]:
    in_order = {flow.start: flow.steps[flow.start], **flow.steps}
    return {
        name: step
        for name, step in in_order.items()
        if isinstance(step, PromptStep) and step.output and not step.each
    }
