"""The types of the names that the engine provides."""

from collections.abc import Iterable, Mapping
from typing import get_args

from surestep.check.types.atoms import (
    NULL,
    TEXT,
    Absent,
    Object,
    Type,
    list_of,
    numbers,
    record,
    unknown,
    words,
)
from surestep.check.types.lattice import union
from surestep.check.types.schemas import type_of_schema
from surestep.errors import DegradeKind, ErrorKind
from surestep.spec.compiled import Flow, Tool

CONFIDENCE = numbers(0, 1)
RUN = record(id=TEXT, now=TEXT, today=TEXT)
CALL = record(key=TEXT)
NO_STATE = Type([Object({}, None, "no state", closed=True)])
ENV = Type([Object({}, Type([*TEXT, Absent(excused=True)]), "env")])
"""An unset name stops a run before its first call, unless it is tested for."""


def _error(kinds: Iterable[str], reply: Type) -> Type:
    problems = list_of(record(path=TEXT, message=TEXT))
    return record(kind=words(kinds), message=TEXT, problems=problems, reply=reply)


DEGRADE_ERROR = _error(get_args(DegradeKind), union(TEXT, NULL))
REPAIR_ERROR = _error(get_args(DegradeKind), TEXT)
CALL_ERROR = _error(get_args(ErrorKind), union(TEXT, NULL))


def input_of(flow: Flow) -> Type:
    if flow.input is not None:
        return type_of_schema(flow.input)
    return unknown(f"the workflow `{flow.name}` has no `input` schema. Add one", flow)


def args_of(tool: Tool) -> Type:
    if tool.input is not None:
        return type_of_schema(tool.input)
    return unknown(f"the tool `{tool.name}` declares no `input` schema. Add one", tool)


def result_of(tool: Tool) -> Type:
    if tool.output is not None:
        return type_of_schema(tool.output)
    return unknown(f"the tool `{tool.name}` declares no `output` schema. Add one", tool)


def calls_of(tools: Iterable[Tool], lengths: Mapping[str, Type] | None = None) -> Type:
    fields = {
        tool.name: list_of(record(args=args_of(tool), result=result_of(tool)), (lengths or {}).get(tool.name))
        for tool in tools
    }
    return Type([Object(fields, None, "calls", closed=True)])
