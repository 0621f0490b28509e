"""The places in a value that a column can stand for."""

import re
import unicodedata
from collections.abc import Collection
from functools import cached_property

from surestep.rows import dates
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import ALL_TYPES, Shape, Slot, member_slots, root_slot
from surestep.values import Json

_SPACING = re.compile(r"[\s_-]+")


def folded(name: str) -> str:
    """Equal for `Order ID`, `order_id` and `orderId`, and for every Unicode form of a name."""
    return unicodedata.normalize("NFC", _SPACING.sub("", name).casefold())


def meant_by(name: str, names: Collection[str]) -> str | None:
    """The name itself, or else the only one that is the same when `folded`."""
    if name and name in names:
        return name
    alike = [other for other in names if other and folded(other) == folded(name)]
    return alike[0] if len(set(alike)) == 1 else None


class Field:
    """What any branch of a schema allows at one path. With no schema, that is anything."""

    def __init__(
        self, schema: Schema | None, path: tuple[str, ...] = (), slots: list[Slot] | None = None
    ) -> None:
        self.schema = schema
        self.path = path
        self._slots = slots if slots is not None else [root_slot(schema)] if schema else []

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset().union(*(slot.types for slot in self._slots)) if self._slots else ALL_TYPES

    @cached_property
    def date_format(self) -> str | None:
        """`date`, `date-time` or `time`, if text here has just one of them."""
        shapes = [shape for slot in self._slots for shape in slot.shapes_of("string")]
        formats = {name for shape in shapes for name in shape.stated("format") if name in dates.EXAMPLES}
        return formats.pop() if len(formats) == 1 else None

    @cached_property
    def choices(self) -> list[Json]:
        """The values that the schema lists here."""
        return [choice for slot in self._slots for shape in slot.shapes for choice in shape.choices or ()]

    @cached_property
    def members(self) -> dict[str, "Field"]:
        """The declared properties."""
        return {name: self._member(name) for shape in self._objects for name in shape.properties}

    @cached_property
    def required(self) -> list[str]:
        return [
            name
            for shape in self._objects[:1]
            for name in shape.required
            if all(name in other.required for other in self._objects)
        ]

    def accepts(self, value: Json) -> bool:
        return not self._slots or any(slot.accepts(value) for slot in self._slots)

    def member(self, key: str) -> "Field | None":
        """None if the schema allows no such key."""
        if key in self.members:
            return self.members[key]
        member = self._member(key)
        return member if "object" in self.types and member.types else None

    def declared(self, name: str) -> "Field | None":
        """The property that a name means, however it is spaced and capitalized."""
        if name in self.members:
            return self.members[name]
        alike = self._by_folded_name.get(folded(name), [])
        return alike[0] if len(alike) == 1 else None

    def declares(self, header: str) -> bool:
        return bool(self.declared(header) or self.declared(header.partition(".")[0]))

    def find(self, header: str) -> "Field | None":
        """Dots reach into objects, unless a property has them in its own name."""
        field: Field | None = self
        while field and not (whole := field.declared(header)):
            first, _, rest = header.partition(".")
            if not first.strip() or not rest.strip():
                return field.member(header.strip())
            field, header = field.declared(first) or field.member(first.strip()), rest
        return field and whole

    @cached_property
    def _by_folded_name(self) -> dict[str, list["Field"]]:
        alike: dict[str, list[Field]] = {}
        for key, member in self.members.items():
            alike.setdefault(folded(key), []).append(member)
        return alike

    @cached_property
    def _objects(self) -> list[Shape]:
        return [shape for slot in self._slots for shape in slot.shapes_of("object")]

    def _member(self, key: str) -> "Field":
        return Field(self.schema, (*self.path, key), member_slots(self._slots, key))
