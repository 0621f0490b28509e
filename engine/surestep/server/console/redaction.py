"""A run with no more in it than its events and its result tell a caller of the API."""

from dataclasses import replace
from functools import partial

from surestep.events import Event, ModelCalled, Shot, ShotsPicked
from surestep.hosts.replay import RunRecord
from surestep.model import ModelRequest
from surestep.report.html import run_data
from surestep.report.html.history import History, Stop
from surestep.server.catalog import Served
from surestep.values import Json

_POSITIONS = ("file", "position", "where", "note")
"""The keys of the viewer's data that name a workflow's file."""


async def public_run_data(served: Served, record: RunRecord) -> Json:
    return _without_folders(served, await run_data(record, partial(_public_history, served)))


def public_event(served: Served, event: Event) -> Event:
    if isinstance(event, ModelCalled):
        event = event.model_copy(update={"request": ModelRequest(())})
    elif isinstance(event, ShotsPicked):
        shots = tuple(
            Shot(row=shot.row, similarity=shot.similarity, text="", output=None) for shot in event.shots
        )
        event = event.model_copy(update={"shots": shots, "nearest": None})
    return served.public(event)


def _public_history(served: Served, history: History) -> History:
    """It names what is kept, so that a part which a history gains later stays hidden."""
    events = {id(event): public_event(served, event) for event in history.events}
    return History(
        record=replace(history.record, result=served.public(history.record.result)),
        events=list(events.values()),
        # A `set` step, or a sub-workflow's input, may hold the text of a prompt.
        endings={visit: replace(ending, produced=None) for visit, ending in history.endings.items()},
        stops=[
            Stop(
                replace(stop.failure, error=served.public_error(stop.failure.error)),
                stop.resumed,
                [events[id(event)] for event in stop.lost],
            )
            for stop in history.stops
        ],
        refusals=history.refusals,
    )


def _without_folders(served: Served, data: Json, key: str = "") -> Json:
    if isinstance(data, dict):
        return {name: _without_folders(served, member, name) for name, member in data.items()}
    if isinstance(data, list):
        return [_without_folders(served, item) for item in data]
    return served.without_folders(data) if isinstance(data, str) and key in _POSITIONS else data
