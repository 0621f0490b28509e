"""The type of one object laid over another, whose keys win."""

from dataclasses import dataclass, replace
from functools import lru_cache

from surestep.check.types.atoms import (
    NEVER,
    UNLISTED,
    Absent,
    Array,
    Object,
    Type,
    Unknown,
    Word,
    constant,
    list_of,
    unknown,
)
from surestep.check.types.lattice import DEEPEST, union

_TOO_DEEP = unknown("it is combined from objects that are nested too deeply")


@dataclass(frozen=True)
class Overlay:
    origin: int
    is_deep: bool = False
    """Whether two objects under one key may be combined in their turn."""
    joins_lists: bool = False
    """Whether two lists under one key may give anything but the later one."""

    @property
    def empty(self) -> Type:
        return Type([Object({}, None, self.origin, closed=True)])

    def apply(self, under: Type, over: Type) -> Type:
        forms = (self._form(old, new, 0) for old in under.each(Object) for new in over.each(Object))
        return union(*(Type([self._tagged(form)]) for form in forms))

    def repeat(self, under: Type, over: Type, at_least_once: bool) -> Type:
        """With any number of objects of the type `over`."""
        one = self._as_one(over)
        return self.apply(under, union(self._forms(one, one, 0), NEVER if at_least_once else self.empty))

    def _tagged(self, form: Object) -> Object:
        """Forms that a key tells apart stay apart. There are only so many, so that a loop settles."""
        tags = frozenset((key, constant(held)) for key, held in form.fields.items() if held.has(Word))
        return replace(form, origin=hash((self.origin, tags)))

    def _as_one(self, type_: Type) -> Type:
        return union(*(Type([replace(form, origin=self.origin)]) for form in type_.each(Object)))

    def _forms(self, under: Type, over: Type, depth: int) -> Type:
        return Type(self._form(old, new, depth) for old in under.each(Object) for new in over.each(Object))

    def _form(self, old: Object, new: Object, depth: int) -> Object:
        fields = {
            key: _held(self, old.field(key), new.field(key), depth) for key in {**old.fields, **new.fields}
        }
        rest = None
        if old.rest is not None or new.rest is not None:
            rest = _held(self, old.rest or UNLISTED, new.rest or UNLISTED, depth)
        closed, least = old.closed and new.closed, max(old.least, new.least)
        return Object(fields, rest, self.origin, closed, old.doubt or new.doubt, least)

    def held(self, old: Type, new: Type, depth: int) -> Type:
        """What one key holds afterwards."""
        if not new.without(Absent):
            return old
        found = [new.without(Absent), old if new.has(Absent) else NEVER]
        if (self.is_deep and new.has(Object)) or (self.joins_lists and new.has(Array)):
            found.append(old.only(Unknown))
        if self.is_deep and old.has(Object) and new.has(Object):
            if depth > DEEPEST // 2:
                return union(*found, _TOO_DEEP)
            found[0] = found[0] if old.without(Object) else found[0].without(Object)
            found.append(self._forms(self._as_one(old), self._as_one(new), depth + 1))
        if self.joins_lists and old.has(Array) and new.has(Array):
            found.append(list_of(union(*(each.item for side in (old, new) for each in side.each(Array)))))
        return union(*found)


_held = lru_cache(maxsize=4096)(Overlay.held)
