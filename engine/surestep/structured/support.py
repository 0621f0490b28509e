"""How far the labelled rows around a text speak for each label."""

import math
from collections.abc import Iterable, Mapping

from surestep.spec.labels import WHOLE, label_fields
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Slot, root_slot, same
from surestep.values import Json, dump_json

Support = Mapping[str, list[Json]]
"""By field, pairs of a label and its support, the strongest first. It is near 1 where the rows agree."""

_LEAST = 0.01
_DECISIVE = 0.2
"""With less, the strongest label is mostly wrong, or the text is about something else altogether."""
_IN_A_LIST = 0.35
"""The support at which a label is as likely to belong in a list as not."""
_STEEPNESS = 8


def labels_in(output: Json, field: str) -> list[Json]:
    """A field that is left out counts as null."""
    value = _member(output, field)
    return value if isinstance(value, list) else [value]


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
            for text, label in {dump_json(label): label for label in labels_in(output, field)}.items():
                pairs.setdefault(text, [label, 0.0])[1] += weight
    return {
        field: sorted(
            ([label, round(total, 4)] for label, total in pairs.values() if total >= _LEAST),
            key=lambda pair: -pair[1],
        )
        for field, pairs in totals.items()
    }


def shortlists(schema: Schema, support: Support, share: float) -> dict[str, list[Json]]:
    """The labels with that share of the strongest one's support. A field with too little is left open.

    Not so a list, for which little support speaks for few items.
    """
    kept = {
        field: [label for label, total in pairs if total >= share * pairs[0][1]]
        for field, pairs in support.items()
        if pairs and (pairs[0][1] >= _DECISIVE or "array" in _slot(schema, field).types)
    }
    return {field: labels for field, labels in kept.items() if any(label is not None for label in labels)}


def is_shortlisted(output: Json, lists: Mapping[str, list[Json]]) -> bool:
    return all(
        label is None or any(same(label, kept) for kept in labels)
        for field, labels in lists.items()
        for label in labels_in(output, field)
    )


def only_output(schema: Schema, lists: Mapping[str, list[Json]]) -> tuple[Json, ...]:
    """The one output that the shortlists leave, if they do. In a tuple, because it may be false."""
    root = root_slot(schema)
    slots = {field: _slot(schema, field) for field in ([WHOLE] if WHOLE in lists else root.common.keys)}
    if not lists or (WHOLE not in lists and len(root.shapes) > 1):
        return ()
    if any(len(lists.get(field, ())) != 1 or "array" in slot.types for field, slot in slots.items()):
        return ()
    return (lists[WHOLE][0] if WHOLE in lists else {field: lists[field][0] for field in slots},)


def agreement(output: Json, support: Support) -> float:
    """From 0 to 1, for the field on which the rows are least with `output`. A half where they can't say."""
    leads = [_lead(output, field, pairs) for field, pairs in support.items()]
    return (1 + math.tanh(_STEEPNESS * min(leads) / 2)) / 2 if leads else 1


def _lead(output: Json, field: str, pairs: list[Json]) -> float:
    chosen = labels_in(output, field)
    own = [next((total for label, total in pairs if same(label, one)), 0) for one in chosen]
    rival: float = max(
        (total for label, total in pairs if not any(same(label, o) for o in chosen)), default=0
    )
    if isinstance(_member(output, field), list):
        return min([_IN_A_LIST - rival, *(total - _IN_A_LIST for total in own)])
    return float(own[0] - rival)
