"""Python's dates and times against the schemas that are made from their hints."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

import pytest
from pydantic import AwareDatetime, BaseModel, NaiveDatetime

import surestep

NOON = datetime(2030, 5, 1, 12)


@dataclass
class Slot:
    opens: time


class Day(BaseModel):
    slots: list[Slot]
    by: dict[datetime, datetime | None]


@pytest.fixture
def run(write):
    def run(hint, value, declared="{}"):
        def give() -> hint:
            return value

        def take(given: hint) -> hint:
            assert given == value
            return given

        second = "{call: take, args: {given: '{{ steps.a.output }}'}, routes: [end: ['{{ output }}']]}"
        steps = f"{{a: {{call: give, routes: [goto: b]}}, b: {second}}}"
        path = write("flow.yaml", f"version: 1\ntools: {{give: {declared}, take: {{}}}}\nsteps: {steps}")
        return surestep.load(path).run(tools={"give": give, "take": take})

    return run


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (datetime, NOON, "2030-05-01T12:00:00"),
        (datetime, NOON.replace(tzinfo=UTC), "2030-05-01T12:00:00Z"),
        (NaiveDatetime, NOON.replace(microsecond=5), "2030-05-01T12:00:00.000005"),
        (time, time(9, 30), "09:30:00"),
        (list[timedelta], [timedelta(seconds=-1.5), timedelta(seconds=3601)], ["-PT1.5S", "PT1H1S"]),
        (
            Day,
            Day(slots=[Slot(time(9))], by={NOON: NOON}),
            {"slots": [{"opens": "09:00:00"}], "by": {"2030-05-01T12:00:00": "2030-05-01T12:00:00"}},
        ),
    ],
)
def test_a_value_passes_its_own_hint_as_a_result_and_as_an_argument(run, hint, value, expected):
    result = run(hint, value)
    assert (result.status, result.structured) == ("completed", [expected]), result


@pytest.mark.parametrize(
    ("hint", "value", "declared"),
    [
        (datetime, NOON, "{output: {type: string, format: date-time}}"),
        (AwareDatetime, NOON, "{}"),
        (datetime, "noon", "{}"),
    ],
)
def test_an_offset_that_is_asked_for_is_needed_and_other_text_is_no_time(run, hint, value, declared):
    result = run(hint, value, declared)
    assert (result.status, result.stopped_at) == ("degraded", "a")
