import asyncio
import contextvars
import datetime
import enum
import functools
import itertools
import subprocess
import sys
import threading
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, NotRequired, TypedDict
from unittest.mock import AsyncMock, Mock

import pytest
from jsonschema import validate
from pydantic import BaseModel, ConfigDict, Field

from surestep.adapters.tools.results import MAX_RESULT_BYTES
from surestep.errors import ToolError


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Guest(BaseModel):
    model_config = ConfigDict(strict=True)
    name: str
    born: datetime.date


@dataclass
class Room:
    number: int
    size: Size


class Line(TypedDict):
    day: datetime.date
    note: NotRequired[str]


def test_arguments_arrive_as_the_hinted_types_and_results_leave_as_json(bench):
    def book(guest: Guest, rooms: list[Room], day: datetime.date, lines: list[Line] | None, /):
        assert (guest.born.year, rooms[0].size, day.month, lines[0]["day"].day) == (1990, Size.LARGE, 3, 5)
        return {"guest": guest, "rooms": tuple(rooms), "day": day, "lines": lines}

    args = {
        "guest": {"name": "Ann", "born": "1990-01-02"},
        "rooms": [{"number": 7, "size": "large"}],
        "day": "2026-03-04",
        "lines": [{"day": "2026-03-05"}],
    }
    assert bench.call(bench.function(book), **args) == args


def test_the_signature_comes_from_hints_defaults_and_the_docstring(bench):
    def find(
        query: Annotated[str, Field(description="What to look for")],
        schema: Annotated[str, "Where to look"] = "public",
        _limit: int = Field(5, ge=1),
    ) -> list[str]:
        """Finds notes."""
        return [query, schema, str(_limit)]

    tool = bench.function(find)
    signature = bench.describe(tool)
    assert signature.description == "Finds notes."
    assert signature.output == {"type": "array", "items": {"type": "string"}}
    assert signature.input == {
        "type": "object",
        "additionalProperties": False,
        "required": ["query"],
        "properties": {
            "query": {"type": "string", "description": "What to look for"},
            "schema": {"type": "string", "description": "Where to look", "default": "public"},
            "_limit": {"type": "integer", "minimum": 1, "default": 5},
        },
    }
    assert bench.call(tool, query="a") == ["a", "public", "5"]


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (Decimal, Decimal("10.10"), 10.1),
        (dict[int, str], {1: "a"}, {"1": "a"}),
        (set[Size], {Size.SMALL}, ["small"]),
        (Line, {"day": datetime.date(2026, 1, 2)}, {"day": "2026-01-02"}),
        (None, None, None),
    ],
)
def test_a_result_fits_the_schema_of_its_own_hint(bench, hint, value, expected):
    def give() -> hint:
        return value

    tool = bench.function(give)
    assert bench.call(tool) == expected
    validate(expected, bench.describe(tool).output)


def test_every_kind_of_callable_works(bench):
    async def double(n: int):
        return 2 * n

    class Doubler:
        async def __call__(self, n: int):
            return 2 * n

        def method(self, n: int):
            return 2 * n

    wrapper = functools.wraps(double)(lambda **args: double(**args))
    for function in (double, Doubler(), Doubler().method, wrapper, lambda **args: 2 * args["n"]):
        assert bench.call(bench.function(function), n=4) == 8


def test_what_a_partial_binds_is_neither_offered_nor_replaceable(bench):
    def charge(amount: int, account: str, **notes):
        return [amount, account]

    tool = bench.function(functools.partial(charge, account="ours"))
    assert list(bench.describe(tool).input["properties"]) == ["amount"]
    assert bench.call(tool, amount=1, account="theirs") == [1, "ours"]


def test_a_parameter_that_json_cannot_fill_needs_a_default(bench):
    def needs(event: threading.Event): ...

    def has(event: threading.Event | None = None): ...

    assert bench.describe(bench.function(has)).input["properties"] == {}
    with pytest.raises(ToolError, match=r"flow1.json:1:\d+: tool `it`: .*`event`"):
        bench.toolbox.check(bench.function(needs))


def test_arguments_that_do_not_fit_are_named(bench):
    def book(guest: Guest): ...

    message = str(bench.failure(bench.function(book), guest={"name": "Ann"}, extra=1))
    assert "guest.born: Field required" in message
    assert "extra: " in message


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (KeyError("id"), "tool", "KeyError: 'id'"),
        (SystemExit(2), "tool", "SystemExit: 2"),
        (StopIteration(), "tool", "StopIteration"),
        (asyncio.CancelledError(), "tool", "CancelledError"),
        (TimeoutError("slow"), "timeout", "TimeoutError: slow"),
        (ConnectionResetError("gone"), "outage", "ConnectionResetError: gone"),
        (ToolError("wait", "rate_limit"), "rate_limit", "wait"),
    ],
)
def test_exceptions_become_tool_errors(bench, is_async, error, kind, message):
    def fail():
        raise error

    async def fail_later():
        raise error

    failure = bench.failure(bench.function(fail_later if is_async else fail))
    assert failure.kind == kind
    assert str(failure).endswith(message)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"a": [object()]}, "a[0] is a object"),
        (float("nan"), "finite"),
        ("é" * (MAX_RESULT_BYTES // 2 + 1), "over the limit"),
        (["x" * 1024] * 1024, "over the limit"),
    ],
    ids=["object", "nan", "long text", "long list"],
)
def test_a_result_that_is_not_json_or_too_big_is_an_error(bench, result, message):
    assert message in str(bench.failure(bench.function(lambda: result)))


def test_a_generator_gives_a_list_and_an_endless_one_is_stopped(bench):
    assert bench.call(bench.function(lambda: (n for n in range(3)))) == [0, 1, 2]
    assert "over the limit" in str(bench.failure(bench.function(lambda: itertools.repeat(1))))


@pytest.mark.parametrize("kind", [Mock, AsyncMock])
def test_a_mock_can_stand_in(bench, kind):
    mock = kind(return_value=3)
    assert bench.call(bench.function(mock), a=1) == 3
    mock.assert_called_once_with(a=1)


def test_a_hundred_sync_calls_run_at_once(bench):
    barrier = threading.Barrier(100, timeout=100)
    assert sorted(bench.call_together(bench.function(lambda: barrier.wait()), [{}] * 100)) == list(range(100))


def test_a_sync_function_sees_the_context_variables(bench):
    user = contextvars.ContextVar("user")
    tool = bench.function(lambda: user.get())

    async def call():
        user.set("ann")
        return await bench.toolbox.call(tool, {}, None, None, bench.context)

    assert bench.run(call()) == "ann"


@pytest.mark.parametrize(("own", "passed", "used"), [(0.01, 9, 0.01), (None, 0.02, 0.02), (None, None, 0.03)])
def test_the_tools_own_timeout_comes_first(bench, monkeypatch, own, passed, used):
    monkeypatch.setattr("surestep.adapters.tools.toolbox.DEFAULT_TIMEOUT", 0.03)
    tool = bench.function(lambda: asyncio.sleep(30), **({"timeout": own} if own else {}))
    with pytest.raises(ToolError, match=f"timed out after {used} s") as raised:
        bench.run(bench.toolbox.call(tool, {}, None, passed, bench.context))
    assert raised.value.kind == "timeout"


def test_a_supplied_function_replaces_any_source(bench):
    assert bench.call(bench.function(lambda: "mine", command=["no-such-program"])) == "mine"


def test_a_tool_that_nobody_supplied_says_what_to_do(bench):
    with pytest.raises(ToolError, match=r'Pass tools=\{"it": function\}'):
        bench.toolbox.check(bench.tool(description="Charges"))


def test_a_hung_function_does_not_block_exit_and_nothing_heavy_is_imported(bench):
    bench.tool(timeout=0.05)
    program = """
import asyncio, sys, time
from surestep.spec.loader import compile_file
from surestep.adapters.tools import Toolbox
tool = compile_file("flow0.json").program.flow.tools["it"]
try:
    asyncio.run(Toolbox({"it": lambda: time.sleep(600)}, {}).call(tool, {}, None, None, None))
except Exception as error:
    print(error.kind, {"httpx", "mcp"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=bench.folder, capture_output=True, timeout=60)
    assert (done.stdout, done.stderr) == (b"timeout set()\n", b"")
