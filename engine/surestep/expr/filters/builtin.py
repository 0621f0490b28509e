"""A filter, test or function. Its annotations are its argument types, and every call is held to them."""

import inspect
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin

from surestep.expr.data import KINDS, excerpt, is_whole, kind_of
from surestep.expr.errors import Fault
from surestep.expr.limits import CHARACTERS_PER_UNIT, Budget, require_text_size
from surestep.spelling import did_you_mean
from surestep.values import Json

Function = TypeVar("Function", bound=Callable[..., Any])

_CALL_COST = 10


@dataclass(frozen=True)
class Builtin:
    name: str
    function: Callable[..., Json]
    """A call pays for the length of its arguments and its result. A function that does more, such as going
    into the items or repeating one, takes the Budget first, as `budget`, and pays for that itself."""
    has_subject: bool = True
    takes_absent: bool = False
    is_cheap: bool = False
    """It takes the same time on any value, or pays for its own work."""
    applies: tuple[Literal["filter", "test"], int] | None = None
    """What it applies to each item, and which of its arguments names that."""

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """The subject, if it has one, and then the arguments."""
        return [
            each for each in inspect.signature(self.function).parameters.values() if each.name != "budget"
        ]

    @cached_property
    def _takes_budget(self) -> bool:
        return "budget" in inspect.signature(self.function).parameters

    @cached_property
    def _types(self) -> dict[str, tuple[type, ...]]:
        """What each named parameter accepts; nothing stands for anything."""
        named = (each for each in self.parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
        return {each.name: _accepted(each.annotation) for each in named}

    @cached_property
    def _typed(self) -> list[tuple[int, str, tuple[type, ...]]]:
        """With the index of each among the arguments, which is past them all if it is given only by name."""
        return [
            (sys.maxsize if each.kind is each.KEYWORD_ONLY else index, each.name, types)
            for index, each in enumerate(self.parameters)
            if (types := self._types.get(each.name))
        ]

    def check_arguments(self, count: int, keywords: Collection[str]) -> None:
        parameters = self.parameters[self.has_subject :]
        named = [each for each in parameters if each.name in self._types]
        names = [each.name for each in named]
        if len(named) == len(parameters) and count > len(names):
            takes = f"at most {len(names)}: {', '.join(names)}" if names else "none"
            raise Fault(f"`{self.name}` has too many arguments. It takes {takes}.")
        count = min(count, sum(each.kind is not each.KEYWORD_ONLY for each in named))
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            for keyword in keywords:
                if keyword not in names:
                    raise Fault(f"`{self.name}` has no argument `{keyword}`.{did_you_mean(keyword, names)}")
                if keyword in names[:count]:
                    raise Fault(f"`{self.name}` is given `{keyword}` twice.")
        for each in named[count:]:
            if each.default is each.empty and each.name not in keywords:
                raise Fault(f"`{self.name}` needs the argument `{each.name}`.")

    def call(self, budget: Budget, arguments: list[Json], keywords: dict[str, Json]) -> Json:
        for index, name, types in self._typed:
            if index < len(arguments):
                if type(arguments[index]) not in types:
                    arguments[index] = self._fit(name, arguments[index])
            elif name in keywords and type(keywords[name]) not in types:
                keywords[name] = self._fit(name, keywords[name])
        if self._takes_budget:
            result = self.function(budget, *arguments, **keywords)
        else:
            result = self.function(*arguments, **keywords)
        cost = _CALL_COST
        if not self.is_cheap:
            for value in (result, *arguments, *keywords.values()):
                if type(value) is str:
                    cost += len(value) // CHARACTERS_PER_UNIT
                elif type(value) is list or type(value) is dict:
                    cost += len(value)
            if type(result) is str:
                require_text_size(len(result))
        budget.spend(cost)
        return result

    def _fit(self, name: str, value: Json) -> int:
        types = self._types[name]
        if int in types and is_whole(value):
            return int(value)
        wanted = [
            KINDS[each] for each in types if each is not type(None) and not (each is int and float in types)
        ]
        found = excerpt(value) if int in types and type(value) is float else kind_of(value)
        role = "" if self.has_subject and name == self.parameters[0].name else f" for `{name}`"
        raise Fault(f"`{self.name}` needs {' or '.join(wanted)}{role}, not {found}.")


def _accepted(annotation: Any) -> tuple[type, ...]:
    if annotation is Any:
        return ()
    options = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    types = tuple(get_origin(option) or option for option in options)
    return (*types, int) if float in types else types


FILTERS: dict[str, Builtin] = {}
TESTS: dict[str, Builtin] = {}
FUNCTIONS: dict[str, Builtin] = {}


def register(table: dict[str, Builtin], *names: str, **traits: Any) -> Callable[[Function], Function]:
    """Lists a function under the given names, or else under its own."""

    def add(function: Function) -> Function:
        for name in names or (function.__name__,):
            table[name] = Builtin(name, function, **traits)
        return function

    return add


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise Fault(f"`{name}` must be one of {', '.join(choices)}, not {excerpt(value)}.")
