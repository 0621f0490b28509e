"""`shots` in an evaluation: no row sees its twin, and a mere look-up is scored beside the model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from surestep.evaluation.breakdowns import set_score
from surestep.evaluation.judges import Judge
from surestep.evaluation.labels import Label
from surestep.evaluation.matching import member_at
from surestep.evaluation.results import NearestRow, Share
from surestep.evaluation.scorers import SET
from surestep.interpreter.effects import Effect, Outcome, Port, ShotPick
from surestep.rows.fields import Field
from surestep.spec.compiled import Program, PromptStep
from surestep.spec.names import steps_by_name
from surestep.values import Json

Seen = tuple[Sequence[Label], Mapping[str, Json]]
"""A row's labels, and by step the output of the shot that was nearest to it."""


@dataclass(slots=True)
class WithoutTwins:
    port: Port
    input: Json
    """That of the row which is being scored."""

    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, ShotPick):
            effect = replace(effect, hides_twins=True, scored_input=self.input)
        return await self.port.perform(effect)


def nearest_row_scores(program: Program, rows: Sequence[Seen]) -> Iterator[NearestRow]:
    """For each labelled field that a step's output has too, over the rows that came to that step."""
    for name, step in steps_by_name(program.flow).items():
        if not (isinstance(step, PromptStep) and step.shots and step.shots.by) or step.each:
            continue
        output = Field(step.output)
        pairs: dict[str, list[tuple[Label, Json]]] = {}
        for labels, nearest in rows:
            for label in labels if name in nearest else ():
                path = label.field.path
                is_shared = path[0] in output.members if path else not output.members
                if is_shared and not isinstance(label.scorer, Judge):
                    pairs.setdefault(label.name, []).append((label, member_at(nearest[name], path)))
        for field, some in pairs.items():
            scorer = some[0][0].scorer
            assert not isinstance(scorer, Judge)
            right = sum(label.is_met_by(actual, scorer) for label, actual in some)
            sets = set_score((label.value, actual) for label, actual in some) if scorer is SET else None
            accuracy = Share(count=right, total=len(some))
            yield NearestRow(step=name, field=field, accuracy=accuracy, f1=sets.f1 if sets else None)
