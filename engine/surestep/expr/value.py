"""A VALUE: JSON written in a workflow, in which every string is a template."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from surestep.expr.data import Scope
from surestep.expr.language import Template
from surestep.position import Position
from surestep.values import Json


@dataclass(frozen=True, slots=True, eq=False)
class ConstantValue:
    position: Position
    value: str | float | bool | None
    template: Template | None = None
    """For text with a brace in it, so that a finding can point into it."""

    @property
    def is_constant(self) -> bool:
        return True

    def evaluate(self, scope: Scope) -> Json:
        return self.value

    def templates(self) -> Iterator[Template]:
        return iter(())


@dataclass(frozen=True, slots=True, eq=False)
class TextValue:
    position: Position
    template: Template

    @property
    def is_constant(self) -> bool:
        return self.template.constant is not None

    def evaluate(self, scope: Scope) -> Json:
        return self.template.evaluate(scope)

    def templates(self) -> Iterator[Template]:
        yield self.template


@dataclass(frozen=True, slots=True, eq=False)
class ListValue:
    position: Position
    items: tuple["Value", ...]

    @property
    def is_constant(self) -> bool:
        return all(item.is_constant for item in self.items)

    def evaluate(self, scope: Scope) -> Json:
        return [item.evaluate(scope) for item in self.items]

    def templates(self) -> Iterator[Template]:
        for item in self.items:
            yield from item.templates()


@dataclass(frozen=True, slots=True, eq=False)
class ObjectValue:
    position: Position
    members: Mapping[str, "Value"]
    key_positions: Mapping[str, Position]

    @property
    def is_constant(self) -> bool:
        return all(member.is_constant for member in self.members.values())

    def evaluate(self, scope: Scope) -> Json:
        return {key: member.evaluate(scope) for key, member in self.members.items()}

    def templates(self) -> Iterator[Template]:
        for member in self.members.values():
            yield from member.templates()


Value: TypeAlias = ConstantValue | TextValue | ListValue | ObjectValue
