"""A function's type hints as JSON Schemas, and JSON arguments as the hinted types."""

import functools
import inspect
import json
import operator
import re
import sys
import typing
from collections.abc import Callable
from types import SimpleNamespace, UnionType
from typing import Annotated, Any

import typing_extensions
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import core_schema

from surestep.adapters.tools.context import ToolContext
from surestep.adapters.tools.results import with_detail
from surestep.adapters.tools.runner import Signature
from surestep.errors import ToolError
from surestep.problems import Problem
from surestep.values import Json, format_path

_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?"
_WITHOUT_OFFSET = {"date-time": rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}T{_CLOCK}$", "time": rf"^{_CLOCK}$"}


class Hints:
    """Holds no reference to the function, so that it can be cached for as long as the function lives."""

    def __init__(self, function: Callable[..., object]) -> None:
        bound = function.keywords if isinstance(function, functools.partial) else {}
        inner = inspect.unwrap(function.func if isinstance(function, functools.partial) else function)
        signature = inspect.signature(function)
        # What a partial has bound is the program's business: a model must not be able to replace it.
        parameters = [parameter for name, parameter in signature.parameters.items() if name not in bound]
        self._contexts = [parameter for parameter in parameters if _takes_context(parameter, inner)]
        self._places = {parameter.name: place for place, parameter in enumerate(parameters)}
        self._bound = frozenset({*bound, *(parameter.name for parameter in self._contexts)})
        parameters = [parameter for parameter in parameters if parameter.name not in self._bound]
        self._parameters: dict[str, inspect.Parameter] = {}
        self._model = self._arguments_model(parameters, inner)
        arguments = self._model.model_json_schema(schema_generator=_Generator)
        del arguments["title"]
        result = _schema(_resolve(signature.return_annotation, inner), "serialization")
        self.signature = Signature(inspect.getdoc(inner) or None, arguments, result or None)

    def bind(self, args: Json, call: ToolContext) -> tuple[list[object], dict[str, object]]:
        try:
            # From JSON text, so that even a strict model reads its dates and enums.
            model = self._model.model_validate_json(json.dumps(args))
        except ValidationError as error:
            problems = (Problem(format_path(item["loc"]), item["msg"]) for item in error.errors())
            raise ToolError(
                with_detail("the arguments don't fit the function", "; ".join(map(str, problems)))
            ) from None
        positional = []
        keywords = {
            name: value for name, value in (model.model_extra or {}).items() if name not in self._bound
        }
        for field, parameter in self._parameters.items():
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(getattr(model, field))
            elif field in model.model_fields_set or _lacks_default(parameter):
                keywords[parameter.name] = getattr(model, field)
        for parameter in self._contexts:
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.insert(self._places[parameter.name], call)
            else:
                keywords[parameter.name] = call
        return positional, keywords

    def _arguments_model(self, parameters: list[inspect.Parameter], function: object) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        for parameter in parameters:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            hint = _resolve(parameter.annotation, function)
            if _schema(hint, "validation") is None:
                if _lacks_default(parameter):
                    raise ToolError(
                        f"JSON can't give the parameter `{parameter.name}` its type, "
                        f"{inspect.formatannotation(hint)}. Change the hint, or give it a default"
                    )
                continue
            # Under an alias, because `schema`, `json` and `_id` are fine parameters but poor fields.
            field = f"parameter_{len(fields)}"
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[field] = (Annotated[_described(hint), Field(alias=parameter.name)], default)
            self._parameters[field] = parameter
        is_open = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        return create_model(
            "Arguments", __config__=ConfigDict(extra="allow" if is_open else "forbid"), **fields
        )


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012 - as in the base

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        # A bare Decimal becomes a number, and one inside a Pydantic model a string.
        return (
            {"type": ["number", "string"]} if self.mode == "serialization" else super().decimal_schema(schema)
        )

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        return _allowing_naive(super().datetime_schema(schema), schema.get("tz_constraint"))

    def time_schema(self, schema: core_schema.TimeSchema) -> JsonSchemaValue:
        return _allowing_naive(super().time_schema(schema), schema.get("tz_constraint"))

    def timedelta_schema(self, schema: core_schema.TimedeltaSchema) -> JsonSchemaValue:
        # `format: duration` has no sign and no fraction, and refuses an hour and a second as PT1H1S.
        described = super().timedelta_schema(schema)
        if described.get("format") != "duration":
            return described
        return {"anyOf": [described, {"type": "string", "pattern": "^-?P[0-9YMWDTHS.]+$"}]}


def _allowing_naive(described: JsonSchemaValue, tz_constraint: str | int | None) -> JsonSchemaValue:
    """JSON Schema's formats need an offset, where Python's `datetime` and `time` may have none."""
    if described.get("format") not in _WITHOUT_OFFSET or tz_constraint not in (None, "naive"):
        return described
    naive = {"type": "string", "pattern": _WITHOUT_OFFSET[described["format"]]}
    return naive if tz_constraint else {"anyOf": [described, naive]}


def _takes_context(parameter: inspect.Parameter, function: object) -> bool:
    """By its name too, since one imported under TYPE_CHECKING would otherwise be left to the model."""
    hint = _resolve(parameter.annotation, function)
    if hint is Any and isinstance(parameter.annotation, str):
        return bool(re.search(r"\bToolContext\b", parameter.annotation))
    return _is_context(hint)


def _is_context(hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin in (Annotated, typing.Union, UnionType):
        return any(map(_is_context, typing.get_args(hint)))
    return (origin or hint) is ToolContext


def _lacks_default(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty or isinstance(parameter.default, FieldInfo)


def _described(hint: Any) -> Any:
    """`Annotated[str, "A city"]` describes a parameter as `Field(description=...)` does."""
    texts = [note for note in getattr(hint, "__metadata__", ()) if isinstance(note, str)]
    return Annotated[hint, Field(description=" ".join(texts))] if texts else hint


def _schema(hint: Any, mode: JsonSchemaMode) -> Json | None:
    try:
        return TypeAdapter(hint).json_schema(mode=mode, schema_generator=_Generator)
    except PydanticUserError:
        return None


def _resolve(hint: Any, function: Any) -> Any:
    """One hint at a time, so that a name imported under TYPE_CHECKING costs only its own type."""
    if hint is inspect.Parameter.empty:
        return Any
    module = sys.modules.get(getattr(function, "__module__", ""))
    names = getattr(function, "__globals__", None) or getattr(module, "__dict__", {})
    holder = SimpleNamespace(__annotations__={"hint": hint})
    try:
        return _with_readable_typed_dicts(typing.get_type_hints(holder, names, include_extras=True)["hint"])
    except (NameError, AttributeError, TypeError, SyntaxError):
        return Any


def _with_readable_typed_dicts(hint: Any, within: tuple[object, ...] = ()) -> Any:
    """Before Python 3.12, Pydantic reads a TypedDict only if it comes from `typing_extensions`."""
    if sys.version_info >= (3, 12):
        return hint
    if typing.is_typeddict(hint):
        if hint in within:
            return dict[str, Any]
        members = typing.get_type_hints(hint, include_extras=True)
        members = {
            name: _with_readable_typed_dicts(member, (*within, hint)) for name, member in members.items()
        }
        optional = {name: typing.NotRequired[members[name]] for name in hint.__optional_keys__}
        return typing_extensions.TypedDict(hint.__name__, members | optional)  # type: ignore[operator]
    arguments = typing.get_args(hint)
    readable = tuple(_with_readable_typed_dicts(argument, within) for argument in arguments)
    if readable == arguments:
        return hint
    if isinstance(hint, UnionType):
        return functools.reduce(operator.or_, readable)
    return typing.get_origin(hint)[readable if len(readable) > 1 else readable[0]]
