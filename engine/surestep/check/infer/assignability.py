"""Whether a value can pass a schema. What only a run can judge, such as a text's pattern, is let by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.infer.templates import type_of_value
from surestep.check.types.atoms import (
    Absent,
    Array,
    Atom,
    Gap,
    Null,
    Object,
    Type,
    Unknown,
    Word,
    bounds,
    value_of,
)
from surestep.check.types.display import describe, kind_of
from surestep.check.types.narrowing import overlap
from surestep.check.types.schemas import type_for_schema
from surestep.diagnostics import Code
from surestep.expr import ConstantValue, ListValue, ObjectValue, Value
from surestep.position import Position
from surestep.spec.schema import Schema
from surestep.spelling import Correction, correction, did_you_mean
from surestep.structured.gate import gate
from surestep.values import format_path
from surestep.wording import listed

_DEEPEST = 30
"""What lies deeper than this is left to the gate."""

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class _Mismatch:
    path: Path
    code: Code
    text: str
    key: str | None = None
    """Set where a key is at fault, and not its value."""
    fix: Correction | None = None


def check_value(value: Value, scope: Scope, log: Log, schema: Schema | None, whose: str) -> Type:
    """`whose` names the schema, as in "the workflow's `output`"."""
    found = type_of_value(value, scope, log)
    if schema is None or scope.is_dead:
        return found
    if (
        not check_type(found, value.position, log, type_for_schema(schema), whose, value)
        and value.is_constant
    ):
        for problem in gate(value.evaluate({}), schema).problems[:1]:
            positions = {format_path(path): part.position for path, part in _parts(value, ())}
            position = positions.get(problem.path, value.position)
            log.report(position, "bad-value", f"This does not fit {whose}: {str(problem).rstrip('.')}.")
    return found


def check_type(
    found: Type,
    position: Position,
    log: Log,
    wanted: Type,
    whose: str,
    value: Value | None = None,
    lead: str = "This",
) -> bool:
    """Whether anything was reported."""
    mismatches = list(_Assignability().mismatches(found, wanted, ()))
    for mismatch in mismatches:
        part, is_exact = _part_at(value, mismatch.path)
        place = part.position if part else position
        if is_exact and isinstance(part, ObjectValue) and mismatch.key:
            place = part.key_positions[mismatch.key]
        subject = f"`{format_path(mismatch.path)}`" if mismatch.path else "it"
        code = "bad-value" if part and part.is_constant else mismatch.code
        is_written = is_exact and isinstance(part, ObjectValue if mismatch.key else ConstantValue)
        message = f"{lead} does not fit {whose}: {subject} {mismatch.text}"
        log.report(place, code, message, fix=mismatch.fix if is_written else None)
    return bool(mismatches)


def _parts(value: Value, path: Path) -> Iterator[tuple[Path, Value]]:
    yield path, value
    if isinstance(value, ListValue | ObjectValue):
        for key, part in enumerate(value.items) if isinstance(value, ListValue) else value.members.items():
            yield from _parts(part, (*path, key))


def _part_at(value: Value | None, path: Path) -> tuple[Value | None, bool]:
    for key in path:
        if isinstance(value, ObjectValue) and isinstance(key, str) and key in value.members:
            value = value.members[key]
        elif isinstance(value, ListValue) and isinstance(key, int) and key < len(value.items):
            value = value.items[key]
        else:
            return value, False
    return value, True


class _Assignability:
    def __init__(self) -> None:
        self._results: dict[tuple[Type, Type], Sequence[_Mismatch]] = {}
        self._depth = 0

    def mismatches(self, found: Type, wanted: Type, path: Path) -> Iterator[_Mismatch]:
        if self._depth > _DEEPEST:
            return iter(())
        if (found, wanted) not in self._results:
            self._depth += 1
            # A recursive type meets itself again on the way down, and is then taken to fit.
            self._results[found, wanted] = ()
            of_atoms = (self._of_atom(atom, found, wanted) for atom in found)
            self._results[found, wanted] = next(filter(None, of_atoms), ())
            self._depth -= 1
        return (replace(each, path=path + each.path) for each in self._results[found, wanted])

    def _of_atom(self, atom: Atom, found: Type, wanted: Type) -> Sequence[_Mismatch]:
        if isinstance(atom, Unknown) or (isinstance(atom, Gap) and atom.excused):
            return ()
        if isinstance(atom, Absent):
            if wanted.has(Absent) or wanted.is_faulty:
                return ()
            why = f", because {atom.why}" if atom.why else ""
            return [_Mismatch((), "maybe-missing", f"is required, but may be absent{why}.")]
        if wanted.has(Unknown):
            return ()
        options = overlap(wanted, Type([atom]))
        verb = "is" if len(found.atoms) == 1 else "may be"
        if not options:
            return [_refusal(atom, wanted, verb)]
        if isinstance(atom, Array):
            return min((self._of_array(atom, option) for option in options.each(Array)), key=len)
        if isinstance(atom, Object):
            return self._of_forms(atom, options.each(Object))
        if (one := value_of(atom)) and wanted.admits and not wanted.admits(one[0]):
            return [
                _Mismatch((), "type-mismatch", f"{verb} {describe(Type([atom]))}, which the schema refuses.")
            ]
        return ()

    def _of_array(self, array: Array, wanted: Array) -> Sequence[_Mismatch]:
        longest = bounds(array.length)[1]
        found: list[_Mismatch] = []
        for index in range(int(min(longest, max(len(array.prefix) + 1, len(wanted.prefix) + 1)))):
            item = array.prefix[index] if index < len(array.prefix) else array.item
            found += self.mismatches(
                item, wanted.prefix[index] if index < len(wanted.prefix) else wanted.item, (index,)
            )
        return found

    def _of_forms(self, form: Object, options: Sequence[Object]) -> Sequence[_Mismatch]:
        tags = [
            key
            for key in form.fields
            if len(options) > 1 and all(_is_listed(each.field(key)) for each in options)
        ]
        results = [self._of_object(form, option) for option in options]
        best = min(
            results,
            key=lambda mismatches: (
                any(key in tags for each in mismatches for key in each.path[:1]),
                len(mismatches),
            ),
        )
        for tag in tags if best else ():
            held = form.fields[tag]
            if len(held.atoms) > 1 and _is_listed(held):
                each_value = (replace(form, fields={**form.fields, tag: Type([atom])}) for atom in held)
                return next(filter(None, (self._of_forms(each, options) for each in each_value)), ())
        return best

    def _of_object(self, form: Object, wanted: Object) -> Sequence[_Mismatch]:
        lacking = [
            key for key, held in wanted.fields.items() if key not in form.fields and not held.has(Absent)
        ]
        lacking = [] if form.rest is not None else lacking
        found: list[_Mismatch] = []
        for key, held in form.fields.items():
            if key in wanted.fields or wanted.rest is not None:
                found += self.mismatches(held, wanted.field(key), (key,))
                continue
            meant = next((each for each in lacking if did_you_mean(key, [each])), None)
            if held.without(Absent) and (wanted.closed or meant):
                advice = did_you_mean(key, [meant] if meant else wanted.fields)
                fix = correction(key, lacking if meant else wanted.fields)
                fix = fix if fix and meant in (None, fix.meant) and fix.meant not in form.fields else None
                text = f"has `{key}`, which the schema does not.{advice}"
                found.append(_Mismatch((), "unknown-field", text, key, fix))
                lacking = [each for each in lacking if each != meant]
        if lacking:
            names = listed(lacking, "and")
            found.append(_Mismatch((), "maybe-missing", f"lacks {names}, which the schema requires."))
        return found


def _refusal(atom: Atom, wanted: Type, verb: str) -> _Mismatch:
    found = describe(Type([atom])) if kind_of(atom) in map(kind_of, wanted) else kind_of(atom)
    text = f"must be {describe(wanted.without(Absent))}, but {verb} {found}."
    if isinstance(atom, Null):
        advice = "" if verb == "is" else " Test it first, or give it a `| default(…)`."
        return _Mismatch((), "maybe-missing", text + advice)
    if not isinstance(atom, Word):
        return _Mismatch((), "type-mismatch", text)
    known = [each.value for each in wanted.each(Word)]
    return _Mismatch(
        (), "type-mismatch", text + did_you_mean(atom.value, known), fix=correction(atom.value, known)
    )


def _is_listed(type_: Type) -> bool:
    return all(map(value_of, type_))
