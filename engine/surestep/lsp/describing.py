"""Words for types, fields and filters, for hovers and completions."""

from collections.abc import Iterator

from surestep.check.types.atoms import Absent, Object, Type
from surestep.check.types.display import describe
from surestep.check.types.members import gaps
from surestep.expr.filters import Builtin
from surestep.spec.schema.shapes import Shape
from surestep.values import dump_json


def type_text(type_: Type) -> str:
    """What it is where it is there."""
    return describe(type_.without(Absent) or type_)


def field_text(type_: Type) -> str:
    return type_text(type_) + (", if present" if gaps(type_, Absent) and type_.without(Absent) else "")


def shapes_of(type_: Type) -> list[Shape]:
    """The parts of schemas that its objects come from."""
    return [each.origin for each in type_.each(Object) if isinstance(each.origin, Shape)]


def descriptions(type_: Type, key: str | None = None) -> Iterator[str]:
    """What schemas say of an object, or of one of its fields."""
    for shape in shapes_of(type_):
        described = shape if key is None else shape.member(key).possible
        yield from map(str, described.stated("description")[:1])


def signature(builtin: Builtin) -> str:
    arguments = [
        {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")  # type: ignore[call-overload]
        + each.name
        + (f"={dump_json(each.default)}" if isinstance(each.default, str | int | float | None) else "")
        for each in builtin.parameters[builtin.has_subject :]
    ]
    return f"{builtin.name}({', '.join(arguments)})" if arguments else builtin.name
