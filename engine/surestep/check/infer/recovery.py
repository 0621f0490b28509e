"""A guard with a fault in it was meant to protect something. Reporting that too would be an echo."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from surestep.check.infer.cases import Case, Visits
from surestep.check.infer.syntax import Place
from surestep.check.types.atoms import FAULTY, Object, Type
from surestep.check.types.members import excuse, keys_of

PATH_IN_DOUBT = "path in doubt"
"""Marks, until the step is left, a case under a faulty test of the way that the run took."""


def suppress_cascades(case: Case, places: Iterable[Place | None]) -> Case:
    """Excuses what a working test of these places, or of their nearest names, might have ruled out."""
    for root, keys in filter(None, places):
        if root == "state" or (isinstance(root, Visits) and (keys[:1] != ("output",) or len(keys) == 1)):
            case = case.narrow(PATH_IN_DOUBT, FAULTY)
        if isinstance(root, Visits) or root in case.known:
            case = case.narrow(root, _relaxed(case.get(root), keys))
    return case


def _relaxed(type_: Type, keys: Sequence[str]) -> Type:
    type_ = excuse(type_)
    if not keys:
        return type_
    known, forms = keys_of(type_), type_.each(Object)
    tested = next(iter(get_close_matches(keys[0], known, n=1)), None)
    varying = [
        key for key in known if key != tested and len({form.field(key).declared for form in forms}) > 1
    ]

    def relaxed(form: Object) -> Object:
        fields = {**form.fields, **{key: _either_way(form, key) for key in varying}}
        if form.origin in ("unvisited", "diverted"):
            fields = {key: excuse(held) for key, held in form.fields.items()}
        if tested is not None:
            fields[tested] = _relaxed(form.field(tested), keys[1:])
        return replace(form, fields=fields)

    return type_.narrowed(relaxed(atom) if isinstance(atom, Object) else atom for atom in type_)


def _either_way(form: Object, key: str) -> Type:
    return form.field(key) if form.origin == "finished" else FAULTY
