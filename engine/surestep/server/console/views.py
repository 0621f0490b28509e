"""What each screen shows. A caller is told no more here than the API tells, unless the operator allows it."""

import hashlib
from collections import OrderedDict
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from surestep.errors import StoreError, UnknownRunError
from surestep.hosts.listing import RunFilter, RunSummary
from surestep.hosts.protocol import QueueingHost
from surestep.hosts.replay import RunRecord, retell
from surestep.hosts.reruns import first_of
from surestep.report.html import run_data
from surestep.server.catalog import Catalog, Served, WorkflowFile
from surestep.server.console.comparison import Sections, add_event, add_value, compare
from surestep.server.console.forms import form_of
from surestep.server.console.redaction import public_event, public_run_data
from surestep.server.console.waits import Waits
from surestep.server.listing import RunQuery, list_runs
from surestep.server.refusals import log
from surestep.server.runs import Runs
from surestep.server.tracked import Tracked
from surestep.spec.names import steps_by_name
from surestep.values import Json, dump_json, shorten

_WAITS_OF_A_RUN = 20
_RUNS_REMEMBERED = 2_000


class Views:
    def __init__(self, host: QueueingHost, catalog: Catalog, runs: Runs, reveal: bool) -> None:
        self._host = host
        self._catalog = catalog
        self._runs = runs
        self._reveal = reveal
        self._previews = OrderedDict[tuple[str, datetime], Json]()
        """Each takes a replay, and an inbox is read again and again."""

    async def workflows(self) -> Json:
        await self._catalog.refresh()
        return [self._workflow(file) for file in self._catalog.files]

    async def listing(self, query: RunQuery) -> Json:
        page = await list_runs(self._host, self._catalog, query)
        runs = [
            {
                "run_id": run.run_id,
                "workflow": run.workflow,
                "status": await self._status(run),
                "created": run.created.isoformat(),
                "updated": run.updated.isoformat(),
            }
            for run in page.runs
        ]
        return {"runs": runs, "next": page.next}

    async def inbox(self, query: RunQuery) -> Json:
        page = await list_runs(self._host, self._catalog, query, "longest_waiting")
        runs = [preview for run in page.runs if (preview := await self._preview(run))]
        return {"runs": runs, "next": page.next}

    async def wait(self, run_id: str, wait_id: str, known: str) -> Json:
        """None if the caller's version is still the latest. So it is with `run`."""
        run, record = await self._read(run_id)
        if (version := _version(record)) == known:
            return None
        result = run.served.public(record.result)
        return (await Waits.of(record)).describe(wait_id) | {
            "version": version,
            "workflow": record.program.flow.name,
            "status": result.status,
            "said": result.raw_answer,
            "error": result.error,
        }

    async def run(self, run_id: str, known: str) -> Json:
        run, record = await self._read(run_id)
        status: str = record.result.status
        family = await self._host.page(RunFilter(prefixes=[first_of(run_id)]), "newest", None, 50)
        kin = [one for one in family.runs if first_of(one.run_id) == first_of(run_id)]
        if own := next((one for one in kin if one.run_id == run_id), None):
            status = await self._status(replace(own, status=record.result.status))
        is_overdue = bool(own and own.deadline and own.deadline <= datetime.now(UTC))
        others = [one.run_id for one in kin if one is not own]
        if (version := _version(record, status, is_overdue, others)) == known:
            return None
        waits = await Waits.of(record) if record.result.waiting else None
        can_resume = status in ("failed", "unattended") or (is_overdue and self._catalog.is_local)
        return {
            "version": version,
            "workflow": record.program.flow.name,
            "status": status,
            "created": own and own.created.isoformat(),
            "profile": record.program.bundle.variant.profile,
            "profiles": run.served.profiles,
            "steps": list(steps_by_name(record.program.flow)),
            "canResume": can_resume,
            "canCancel": not record.result.has_ended,
            "waits": [waits.preview(wait) for wait in waits.open] if waits else [],
            "family": others,
            "view": await (run_data(record) if self._reveal else public_run_data(run.served, record)),
        }

    async def comparison(self, left: str, right: str, known: str) -> Json:
        pair = [await self._read(left), await self._read(right)]
        if (version := "".join(_version(record) for _, record in pair)) == known:
            return None
        sides = [
            {
                "workflow": record.program.flow.name,
                "status": record.result.status,
                "profile": record.program.bundle.variant.profile,
                "usage": record.result.usage.model_dump(),
            }
            for _, record in pair
        ]
        sections = [await self._sections(run.served, record) for run, record in pair]
        return {"version": version, "sides": sides, **compare(*sections)}

    async def _read(self, run_id: str) -> tuple[Tracked, RunRecord]:
        return await self._runs.find(run_id), await self._host.record(run_id)

    async def _sections(self, served: Served, record: RunRecord) -> Sections:
        sections: Sections = {}
        if self._reveal:
            await retell(
                record, partial(add_event, sections), lambda visit, _, made: add_value(sections, visit, made)
            )
        else:
            await retell(record, lambda event: add_event(sections, public_event(served, event)))
        return sections

    async def _status(self, run: RunSummary) -> str:
        """A server takes an unattended run up by itself."""
        if self._catalog.is_local and run.status == "running" and run.is_unattended:
            return "running" if (await self._runs.find(run.run_id)).job else "unattended"
        return run.status

    async def _preview(self, run: RunSummary) -> Json:
        key = run.run_id, run.updated
        if key not in self._previews:
            try:
                waits = await Waits.of(record := await self._host.record(run.run_id))
            except (UnknownRunError, StoreError) as error:
                log.error("The run %s is left out of the inbox: %s", run.run_id, error)
                return None
            previews = sorted(map(waits.preview, waits.open), key=lambda one: one["asked"])
            self._previews[key] = {
                "run_id": run.run_id,
                "workflow": run.workflow,
                "input": shorten(dump_json(record.input), 120) if record.input else None,
                "waits": previews[:_WAITS_OF_A_RUN],
                "more": len(previews[_WAITS_OF_A_RUN:]),
            }
            if len(self._previews) > _RUNS_REMEMBERED:
                self._previews.popitem(last=False)
        return self._previews[key]

    def _workflow(self, file: WorkflowFile) -> Json:
        described: dict[str, Json] = {"key": file.path, "name": None, "findings": []}
        if served := file.served:
            flow = served.program.flow
            described |= {
                "key": file.path if self._catalog.is_local else served.name,
                "name": served.name,
                "description": flow.description,
                "form": form_of(flow.input) if flow.input else None,
                "profiles": served.profiles,
                "profile": served.program.bundle.variant.profile,
            }
        described["findings"] = [
            {
                "place": f"{one.file}:{one.line}:{one.column}",
                "severity": one.severity,
                "message": one.message,
            }
            for one in file.findings
        ]
        if file.error:
            described["findings"].append({"place": file.path, "severity": "error", "message": file.error})
        return described


def _version(record: RunRecord, *more: object) -> str:
    """It changes whenever what is shown of the run may have."""
    result, latest = record.result, max((entry.ended for entry in record.entries.values()), default=0)
    standing = result.status, len(result.warnings), len(record.entries), latest, more
    return hashlib.sha256(repr(standing).encode(errors="replace")).hexdigest()[:16]
