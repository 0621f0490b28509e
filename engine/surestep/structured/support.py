"""How far the labelled rows around a text speak for each label."""

import math
from collections.abc import Iterable, Mapping

from surestep.spec.compiled import PromptStep
from surestep.spec.labels import WHOLE, label_fields
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Slot, root_slot
from surestep.values import Json, dump_json, same

Support = Mapping[str, list[Json]]
"""By field, pairs of a label and its support, the strongest first. It is near 1 where the rows agree."""

_LEAST = 0.01
_DECISIVE = 0.2
"""With less, the strongest label is mostly wrong, or the text is about something else altogether."""
_IN_A_LIST = 0.35
"""The support at which a label is as likely to belong in a list as not."""
_STEEPNESS = 8


def _labels_in(output: Json, field: str) -> list[Json]:
    """A field that is left out counts as null, and so does an empty list."""
    value = _member(output, field)
    return (value or [None]) if isinstance(value, list) else [value]


def _member(output: Json, field: str) -> Json:
    return output if field == WHOLE else output.get(field) if isinstance(output, dict) else None


def _slot(schema: Schema, field: str) -> Slot:
    root = root_slot(schema)
    return root if field == WHOLE else root.common.member(field)


def support_of(schema: Schema, weighted: Iterable[tuple[Json, float]]) -> Support:
    """From the rows' outputs, each with its weight."""
    totals: dict[str, dict[str, list[Json]]] = {field: {} for field in label_fields(schema)}
    for output, weight in weighted:
        for field, pairs in totals.items():
            for text, label in {dump_json(label): label for label in _labels_in(output, field)}.items():
                pairs.setdefault(text, [label, 0.0])[1] += weight
    return {
        field: sorted(
            ([label, round(total, 4)] for label, total in pairs.values() if total >= _LEAST),
            key=lambda pair: -pair[1],
        )
        for field, pairs in totals.items()
    }


def narrowing_of(step: PromptStep, support: Support) -> dict[str, Json]:
    """What the step's `narrow` leaves, as members of a pick's outcome.

    `shortlists` has the labels of each field that is not left open. `settled` is the output, and is there
    only if the rows leave no doubt about any field.
    """
    schema, share = step.output, step.shots.narrow if step.shots else 0
    if not (schema and share):
        return {}
    shortlists, certain = {}, {}
    for field, pairs in support.items():
        if not pairs or pairs[0][1] < _DECISIVE:
            continue
        # A label vies with the strongest one, and a list's item with its own absence.
        is_list = "array" in _slot(schema, field).types
        to_win = _IN_A_LIST if is_list else pairs[0][1]
        contenders = [label for label, total in pairs if total >= share * to_win]
        labels = [label for label in contenders if label is not None]
        if labels:
            shortlists[field] = contenders
        if is_list and all(share * total >= _IN_A_LIST for label, total in pairs if label in labels):
            certain[field] = labels
        elif not is_list and len(labels) == len(contenders) == 1:
            certain[field] = labels[0]
    return {"shortlists": shortlists, **_settled(schema, certain)}


def _settled(schema: Schema, certain: Mapping[str, Json]) -> dict[str, Json]:
    if WHOLE in certain:
        return {"settled": certain[WHOLE]}
    root = root_slot(schema)
    fields = root.common.keys
    if len(root.shapes) > 1 or not fields or any(field not in certain for field in fields):
        return {}
    return {"settled": {field: certain[field] for field in fields}}


def is_shortlisted(output: Json, shortlists: Mapping[str, list[Json]]) -> bool:
    return all(
        label is None or any(same(label, kept) for kept in labels)
        for field, labels in shortlists.items()
        for label in _labels_in(output, field)
    )


def agreement(output: Json, support: Support) -> float:
    """From 0 to 1, for the field on which the rows are least with `output`. A half where they can't say."""
    leads = [_lead(output, field, pairs) for field, pairs in support.items()]
    return (1 + math.tanh(_STEEPNESS * min(leads) / 2)) / 2 if leads else 1


def _lead(output: Json, field: str, pairs: list[Json]) -> float:
    value = _member(output, field)
    is_list = isinstance(value, list)
    chosen = value if is_list else [value]
    own = [next((total for label, total in pairs if same(label, one)), 0) for one in chosen]
    no_rivals = [*chosen, None] if is_list else chosen
    rival: float = next((total for label, total in pairs if not any(same(label, o) for o in no_rivals)), 0)
    if is_list:
        return min([_IN_A_LIST - rival, *(total - _IN_A_LIST for total in own)])
    return float(own[0] - rival)
