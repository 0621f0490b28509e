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
    """The labels with that share of what it takes to win. A field with too little support is left open."""
    kept = {field: _contenders(schema, field, pairs, share) for field, pairs in support.items()}
    return {field: labels for field, labels in kept.items() if any(label is not None for label in labels)}


def _contenders(schema: Schema, field: str, pairs: list[Json], share: float) -> list[Json]:
    """A label vies with the strongest one, and a list's item with its own absence."""
    if not _is_decisive(pairs):
        return []
    to_win = _IN_A_LIST if "array" in _slot(schema, field).types else pairs[0][1]
    return [label for label, total in pairs if total >= share * to_win]


def _is_decisive(pairs: list[Json]) -> bool:
    return bool(pairs) and pairs[0][1] >= _DECISIVE


def is_shortlisted(output: Json, lists: Mapping[str, list[Json]]) -> bool:
    return all(
        label is None or any(same(label, kept) for kept in labels)
        for field, labels in lists.items()
        for label in labels_in(output, field)
    )


def only_output(schema: Schema, support: Support, share: float) -> tuple[Json, ...]:
    """The output, if the rows leave no doubt about any field. In a tuple, because it may be false."""
    root = root_slot(schema)
    if WHOLE in support:
        return _only_value(schema, WHOLE, support[WHOLE], share)
    found = {field: _only_value(schema, field, support.get(field, []), share) for field in root.common.keys}
    if len(root.shapes) > 1 or not found or not all(found.values()):
        return ()
    return ({field: value for field, (value,) in found.items()},)


def _only_value(schema: Schema, field: str, pairs: list[Json], share: float) -> tuple[Json, ...]:
    if not _is_decisive(pairs):
        return ()
    labels = _contenders(schema, field, pairs, share)
    if "array" not in _slot(schema, field).types:
        return (labels[0],) if len(labels) == 1 and labels[0] is not None else ()
    items = [label for label in labels if label is not None]
    is_clear = all(share * total >= _IN_A_LIST for label, total in pairs if label in items)
    return (items,) if is_clear else ()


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
