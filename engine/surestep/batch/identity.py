"""A row's run id says what was run, so that an output file alone shows which of its rows still hold.

It is PLACE-SETUP-ROW-N: digests of the output's path, of the workflow with all that it runs on, and of the
row's input, and then which of the equal rows this is. Where they apply, -FILES follows for the row's own
files, .TIME for a second run of the same work, and +READ for the row without the columns that nothing reads.
Ids are stored, so this is a format. In format 1, SETUP covered less, and depended on how the workflow's path
was written, and all batches from Python had one PLACE.
"""

import hashlib
import json
import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from surestep.adapters.tools.code import code_of
from surestep.batch.dependencies import UsedFiles, settings_of
from surestep.batch.fingerprints import Fingerprint
from surestep.hosts.listing import TRIAL_PREFIX
from surestep.hosts.options import Options
from surestep.hosts.owners import owner_of
from surestep.rows.reader import Row
from surestep.spec.bundles import root_of
from surestep.spec.compiled import ModelSettings, Program, PromptStep, PythonSource, Variant
from surestep.spec.paths import relative_path
from surestep.values import Json

RUN_ID = re.compile(
    rf"(?P<place>(?:{TRIAL_PREFIX})?[0-9a-f]{{8}})-"
    r"(?P<work>(?P<setup>[0-9a-f]{12})-(?P<row>(?P<input>[0-9a-f]{20})-\d+)(?:-(?P<files>[0-9a-f]{12}))?)"
    r"(?:\.(?P<time>\d+))?(?:\+(?P<read>[0-9a-f]+))?"
)

_log = logging.getLogger("surestep")
_sorted_json = json.JSONEncoder(sort_keys=True).encode


class RunIds:
    def __init__(
        self,
        program: Program,
        options: Options,
        place: str,
        scratch: sqlite3.Connection,
        kept: bool = True,
        prefix: str = "",
    ):
        """Unless results are `kept`, no Python object needs to be recognised later."""
        self._attached = UsedFiles(program, place)
        self._objects = _fingerprint(options) if kept else None
        answering = (
            (options.model, *options.models.values(), *options.tools.values()) if self._objects else ()
        )
        self._responders = {id(one): Fingerprint(one) for one in answering if not isinstance(one, str | None)}
        setup = _setup(program, options), self._attached.shared, self._objects and self._objects.digest
        owner = owner_of(options)
        self.setup = _digest([setup, owner] if owner else setup)[:12]
        is_untold = not kept or self._objects or self._attached.shared or owner or options.models
        self.format_1_setups = set() if is_untold else _format_1(program, options)
        """What SETUP was for the same work. Objects and attached files could not be told apart then."""
        self._place = prefix + _digest(place + owner)[:8]
        self._scratch = scratch
        scratch.execute("CREATE TABLE seen (digest TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def next_for(self, row: Row) -> str:
        """It does not depend on the row's number, so a row that has only moved is not run again."""
        digest, files = _digest([row.value, row.error is not None])[:20], self._attached.of_row(row.value)
        [(times,)] = self._scratch.execute(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times",
            (digest,),
        )
        return f"{self._place}-{self.setup}-{digest}-{times}" + (f"-{_digest(files)[:12]}" if files else "")

    def in_format_1(self, run_id: str) -> list[str]:
        """For a batch from Python."""
        row = run_id.split("-", 2)[2]
        return [f"{_digest('')[:8]}-{setup}-{row}" for setup in self.format_1_setups]

    @property
    def fingerprints(self) -> dict[int, str]:
        return {identity: fingerprint.digest for identity, fingerprint in self._responders.items()}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with ExitStack() as stack:
            for fingerprint in filter(None, (self._objects, *self._responders.values())):
                stack.enter_context(fingerprint.in_use())
            yield


def parts_of(run_id: str) -> re.Match[str]:
    if found := RUN_ID.fullmatch(run_id):
        return found
    raise ValueError("not a row's id")


def content_of(run_id: str) -> str:
    """The same for rows that are equal in all that the workflow reads."""
    parts = parts_of(run_id)
    return parts["read"] or parts["input"] + (parts["files"] or "")


def _digest(value: Json) -> str:
    return hashlib.sha256(_sorted_json(value).encode()).hexdigest()


def _fingerprint(options: Options) -> Fingerprint | None:
    model = None if isinstance(options.model, str) else options.model
    named: list[object] = [
        sorted(given.items()) for given in (options.tools, options.on_response, options.output_models)
    ]
    if objects := sorted(item for item in options.models.items() if not isinstance(item[1], str)):
        named.append(objects)
    if model is None and not any(named):
        return None
    fingerprint = Fingerprint([model, *named])
    if fingerprint.opaque:
        _log.warning(
            "The batch's model, tools or hooks hold a %s, which can't be compared with another. "
            "So another process will not take this batch's results from the store.",
            fingerprint.opaque,
        )
    return fingerprint


def _setup(program: Program, options: Options) -> Json:
    bundle, root = program.bundle, root_of(program)
    texts = {relative_path(Path(bundle.base, name), root.parent): text for name, text in bundle.texts.items()}
    code = {tool.id: code_of(tool) for tool in program.tools.values() if tool.name not in options.tools}
    variant = [] if bundle.variant == Variant() else [bundle.variant.profile, bundle.variant.vars]
    return [root.name, texts, code, settings_of(program, options), *variant]


def _format_1(program: Program, options: Options) -> set[str]:
    models = {
        step.id: [
            _model_name(settings, None if choice else options.model)
            for choice, settings in enumerate(step.models)
        ]
        for step in program.steps.values()
        if isinstance(step, PromptStep)
    }
    code = {}
    for tool in program.tools.values():
        if isinstance(tool.source, PythonSource) and isinstance(tool.source.module, Path):
            with suppress(OSError):
                code[tool.id] = hashlib.sha256(tool.source.module.read_bytes()).hexdigest()
    bundle, setups = program.bundle, set()
    for spell in (os.path.abspath, relative_path):
        texts = {spell(Path(bundle.base, name)): text for name, text in bundle.texts.items()}
        setups.add(_digest([spell(root_of(program)), texts, models, code])[:12])
    return setups


def _model_name(settings: ModelSettings, given: object) -> Json:
    if given is not None:
        return given
    if settings.model is None:
        return os.environ.get("SURESTEP_MODEL")
    return settings.model.constant or {name: os.environ.get(name) for name in settings.model.env_names}
