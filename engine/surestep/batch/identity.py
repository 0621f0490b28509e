"""A row's run id says what was run, so that an output file alone shows which of its rows still hold.

It is PLACE-SETUP-ROW-N: digests of the output's path, of the workflow with its models, and of the row's
input, and then which of the equal rows this is. Ids are stored, so this is a format.
"""

import hashlib
import json
import os
import re
import sqlite3
from contextlib import suppress
from pathlib import Path

from surestep.rows.reader import Row
from surestep.run.model import Model
from surestep.spec.compiled import ModelSettings, Program, PromptStep, PythonSource
from surestep.values import Json

RUN_ID = re.compile(r"[0-9a-f]{8}-(?P<key>(?P<setup>[0-9a-f]{12})-[0-9a-f]{20}-\d+)")


def scratch_database() -> sqlite3.Connection:
    """It spills to a temporary file that has no name, so memory stays flat and nothing is left behind."""
    database = sqlite3.connect("", check_same_thread=False)
    database.execute("PRAGMA journal_mode = OFF")
    return database


class RunIds:
    def __init__(self, program: Program, model: str | Model | None, place: str, scratch: sqlite3.Connection):
        self.setup = _digest(_setup(program, model))[:12]
        self._place = _digest(place)[:8]
        self._scratch = scratch
        scratch.execute("CREATE TABLE seen (digest TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def next_for(self, row: Row) -> str:
        """It does not depend on the row's number, so a row that has only moved is not run again."""
        digest = _digest([row.value, row.error is not None])[:20]
        [(times,)] = self._scratch.execute(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times",
            (digest,),
        )
        return f"{self._place}-{self.setup}-{digest}-{times}"


def _digest(value: Json) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _setup(program: Program, model: str | Model | None) -> Json:
    models = {
        step.id: [
            _model_name(settings, None if choice else model) for choice, settings in enumerate(step.models)
        ]
        for step in program.steps.values()
        if isinstance(step, PromptStep)
    }
    code = {}
    for tool in program.tools.values():
        if isinstance(tool.source, PythonSource) and isinstance(tool.source.module, Path):
            with suppress(OSError):
                code[tool.id] = hashlib.sha256(tool.source.module.read_bytes()).hexdigest()
    return [program.bundle.root, dict(program.bundle.texts), models, code]


def _model_name(settings: ModelSettings, given: str | Model | None) -> Json:
    if given is not None:
        return given if isinstance(given, str) else str(getattr(given, "name", type(given).__name__))
    if settings.model is None:
        return os.environ.get("SURESTEP_MODEL")
    return settings.model.constant or {name: os.environ.get(name) for name in settings.model.env_names}
