"""`choices`: the allowed values of an output's fields, which are known only at run time."""

import re
from collections.abc import Iterator, Sequence

from surestep.spec.compiled import Choice
from surestep.spec.compiler import Compiler
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Slot, root_slot
from surestep.spec.section import Section
from surestep.spelling import did_you_mean

ITEMS = "[]"
"""In a path, every item of a list."""
_PART = re.compile(r"\[\]|[^.\[\]]+")


def choices_in(compiler: Compiler, section: Section, output: Schema | None) -> Iterator[Choice]:
    table = section.mapping("choices", "a mapping of the output's fields to expressions")
    if table is None or (output and output.is_unknown):
        return
    if output is None:
        message = "`choices` narrows the fields of an `output`. Add one, or remove `choices`."
        compiler.files.fail(section.key_position("choices"), "format", message)
        return
    for name, key in table.keys.items():
        options = compiler.expression(table.members[name], f"choices.{name}")
        try:
            yield Choice(field=name, path=_path_to(name, output), options=options, position=key.position)
        except LookupError as error:
            compiler.files.fail(key.position, "unknown-field", error.args[0])


def slots_at(schema: Schema, path: Sequence[str]) -> list[Slot]:
    """One for each form of a union that has this place."""
    slots = [root_slot(schema)]
    for part in path:
        if part == ITEMS:
            slots = [shape.item(shape.positions) for slot in slots for shape in slot.shapes_of("array")]
        else:
            slots = [s.member(part) for slot in slots for s in slot.shapes_of("object") if part in s.keys]
    return slots


def path_of_values(schema: Schema, path: tuple[str, ...]) -> tuple[str, ...]:
    """The choices of a list are those of its items."""
    is_list = all(slot.types - {"null"} == {"array"} for slot in slots_at(schema, path))
    return (*path, ITEMS) if is_list else path


def _path_to(name: str, schema: Schema) -> tuple[str, ...]:
    """`output` is the whole value."""
    path: tuple[str, ...] = ()
    is_whole = name == "output" and not slots_at(schema, [name])
    for part in () if is_whole else [name] if slots_at(schema, [name]) else _PART.findall(name):
        slots = slots_at(schema, path)
        if not slots_at(schema, (*path, part)):
            raise LookupError(f"`{name}` is not in the step's `output`.{_advice(path, part, slots)}")
        path += (part,)
    path = path_of_values(schema, path)
    if any(
        shape.stated("default") not in ([], [None])
        for slot in slots_at(schema, path)
        for shape in slot.shapes
    ):
        raise LookupError(f"`{name}` has a `default`, which may not be among its choices. Remove that.")
    return path


def _advice(path: tuple[str, ...], part: str, slots: list[Slot]) -> str:
    if part == ITEMS:
        return " What comes before `[]` is not a list."
    if not path and part == "output":
        return " A path starts inside it: leave out `output.`."
    keys = [key for slot in slots for shape in slot.shapes_of("object") for key in shape.keys]
    if not keys and any(slot.shapes_of("array") for slot in slots):
        return f" To reach into a list, write `{'.'.join(path)}[].{part}`."
    return did_you_mean(part, keys) or ("" if keys else " For the whole value, write `output`.")
