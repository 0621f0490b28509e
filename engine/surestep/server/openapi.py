"""The OpenAPI document: each workflow with its own schemas, and every status that a route can send."""

import re
from collections.abc import Container, Iterable
from importlib.metadata import version
from urllib.parse import quote

from surestep.hosts.answers import MAX_NAME_LENGTH
from surestep.interpreter.result import Result
from surestep.server.catalog import RUN_ID, Catalog, Served
from surestep.server.listing import RunPage, RunQuery
from surestep.server.routes import MAX_KEY_LENGTH
from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import map_refs
from surestep.values import Json

_COMPONENT = "#/components/schemas/"
_TEXT = {"type": "string"}
_REFUSALS = {
    401: "The token is missing or wrong.",
    403: "The request is not local, or comes from a page of another origin.",
    404: "There is no such run.",
    409: "The run is not in a state for this, or the Idempotency-Key was used with another body.",
    413: "The body is too large.",
    415: "The body is not declared as JSON.",
    422: "The request is not valid: `problems` has each fault, by its path.",
    429: "The queue is full.",
    503: "The server is stopping, or cannot reach its store.",
}
_RUN_ID = {
    "name": "run_id",
    "in": "path",
    "required": True,
    "schema": {**_TEXT, "pattern": f"^{RUN_ID.pattern}$"},
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "The same key and body give the same run again.",
    "schema": {**_TEXT, "minLength": 1, "maxLength": MAX_KEY_LENGTH},
}
_WAIT_ID = {
    "type": ["string", "null"],
    "description": "An `id` from `waiting`. Needed where there are several.",
}
_BY = {
    "type": ["string", "null"],
    "maxLength": MAX_NAME_LENGTH,
    "description": "Who answers. Not used if the server takes that from a proxy's header.",
}
_RERUN = {
    "from_step": {"type": ["string", "null"], "description": "Nothing is reused from this step on."},
    "fresh": {"type": "boolean", "description": "Nothing is reused."},
    "repeat_tools": {"type": "boolean", "description": "A tool with side effects may run again."},
    "profile": {"type": ["string", "null"], "description": "In place of the earlier run's."},
}
_FOLLOW_UPS = [f"{verb}_run" for verb in ("read", "follow", "answer", "decline", "resume", "rerun", "cancel")]


def openapi_document(catalog: Catalog, guard_status: int | None) -> Json:
    """`guard_status` is what a caller who is not let in gets."""
    schemas = _shared_schemas()
    paths = {"/workflows": {"get": _listing()}, "/runs": {"get": _run_listing()}}
    stems: set[str] = set()
    for served in catalog:
        stems.add(stem := _identifier(served.name, stems))
        paths[f"/workflows/{quote(served.name, safe='')}/runs"] = {"post": _start(served, stem, schemas)}
    paths |= _run_paths()
    document: Json = {
        "openapi": "3.1.0",
        "info": {"title": "Surestep", "version": version("surestep")},
        "paths": paths,
        "components": {"schemas": schemas},
    }
    if guard_status:
        for methods in paths.values():
            for operation in methods.values():
                operation["responses"] |= _refusals([guard_status])
    paths["/health"] = {"get": _health()}
    if guard_status == 401:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


def _shared_schemas() -> dict[str, Json]:
    result = Result.model_json_schema(mode="serialization", ref_template=_COMPONENT + "{model}")
    described = {name: result["$defs"][name] for name in ("Usage", "StepUsage", "Waiting")}
    del result["$defs"]
    problems = {"type": "array", "items": _record(path=_TEXT, message=_TEXT)}
    page = RunPage.model_json_schema(mode="serialization", ref_template=_COMPONENT + "{model}")
    described["ListedRun"] = page.pop("$defs")["ListedRun"]
    return {"Result": result, "RunPage": page, **described, "Error": _record(error=_TEXT, problems=problems)}


def _health() -> Json:
    well = {
        "description": "It takes work, and reaches its runs.",
        **_content(_record(status={"const": "ok"})),
    }
    responses = {"200": well, **_refusals([503])}
    return {
        "operationId": "check_health",
        "summary": "Check the server",
        "security": [],
        "responses": responses,
    }


def _run_listing() -> Json:
    parameters = []
    for name, held in RunQuery.model_json_schema()["properties"].items():
        # A query has no null: a parameter is left out.
        schema = {key: value for key, value in held.get("anyOf", [held])[0].items() if key != "description"}
        parameters.append({"name": name, "in": "query", "description": held["description"], "schema": schema})
    listed = {"description": "A page of runs, the newest first.", **_content(_ref("RunPage"))}
    return {
        "operationId": "list_runs",
        "summary": "List the runs",
        "parameters": parameters,
        "responses": {"200": listed, **_refusals([422, 503])},
    }


def _listing() -> Json:
    schema = {"type": ["object", "boolean", "null"], "description": "A JSON Schema, or null for any value."}
    names = {"type": "array", "items": _TEXT}
    one = _record(
        name=_TEXT, description={"type": ["string", "null"]}, input=schema, output=schema, profiles=names
    )
    listed = {"description": "The workflows that are served.", **_content({"type": "array", "items": one})}
    return {"operationId": "list_workflows", "summary": "List the workflows", "responses": {"200": listed}}


def _start(served: Served, stem: str, schemas: dict[str, Json]) -> Json:
    flow, result = served.program.flow, schemas["Result"]
    structured = {"anyOf": [_add(f"{stem}.Output", served.output, schemas), {"type": "null"}]}
    schemas[f"{stem}.Result"] = {
        **result,
        "title": f"{stem}.Result",
        "properties": {**result["properties"], "structured": structured},
    }
    links = {
        name: {"operationId": name, "parameters": {"run_id": "$response.body#/run_id"}}
        for name in _FOLLOW_UPS
    }
    profile = {"name": "profile", "in": "query", "schema": {**_TEXT, "enum": served.profiles}}
    outcomes = {status: {**held, "links": links} for status, held in _outcomes(f"{stem}.Result").items()}
    return {
        "operationId": f"start_{stem}",
        "summary": f"Start a run of {served.name}",
        "description": flow.description or "",
        "parameters": [_wait(True), _KEY, *([profile] if served.profiles else [])],
        "requestBody": {"required": True, **_content(_add(f"{stem}.Input", flow.input, schemas))},
        "responses": outcomes | _refusals([409, 413, 415, 422, 429, 503]),
    }


def _run_paths() -> dict[str, Json]:
    current = {"200": {"description": "The run as it stands.", **_content(_ref("Result"))}}
    stream = {
        "200": {
            "description": "The run's events from its start, until `run_finished`.",
            "content": {"text/event-stream": {"schema": _TEXT}},
        },
        "204": {"description": "The caller already has the run's last event."},
    }
    last_event = {"name": "Last-Event-ID", "in": "header", "schema": _TEXT}
    outcomes = _outcomes("Result") | _refusals([409, 422, 429])
    replied = outcomes | _refusals([413, 415])
    closed = {"type": "object", "additionalProperties": False}
    answer = {**closed, "properties": {"answer": {}, "wait_id": _WAIT_ID, "by": _BY}, "required": ["answer"]}
    decline = {**closed, "properties": {"wait_id": _WAIT_ID, "by": _BY}}
    return {
        "/runs/{run_id}": {"get": _on_run("read", "Read a run", current | _refusals([422]), _wait(False))},
        "/runs/{run_id}/events": {"get": _on_run("follow", "Stream a run's events", stream, last_event)},
        "/runs/{run_id}/answer": {
            "post": _on_run("answer", "Answer a wait", replied, _wait(True))
            | {"requestBody": {"required": True, **_content(answer)}}
        },
        "/runs/{run_id}/decline": {
            "post": _on_run("decline", "Decline a wait", replied, _wait(True))
            | {"requestBody": _content(decline)}
        },
        "/runs/{run_id}/resume": {"post": _on_run("resume", "Resume a failed run", outcomes, _wait(True))},
        "/runs/{run_id}/rerun": {
            "post": _on_run("rerun", "Start a new run on a run's input", replied, _wait(True))
            | {"requestBody": _content({**closed, "properties": _RERUN})}
        },
        "/runs/{run_id}/cancel": {"post": _on_run("cancel", "Cancel a run", current | _refusals([409]))},
    }


def _on_run(verb: str, summary: str, responses: Json, *parameters: Json) -> Json:
    return {
        "operationId": f"{verb}_run",
        "summary": summary,
        "parameters": [_RUN_ID, *parameters],
        "responses": dict(sorted((responses | _refusals([404, 503])).items())),
    }


def _outcomes(name: str) -> dict[str, Json]:
    shared = {"headers": {"Location": {"description": "Where to read the run.", "schema": _TEXT}}}
    shared |= _content(_ref(name))
    return {
        "200": {"description": "The run has ended, or waits for a person: see `status`.", **shared},
        "202": {"description": "The run is saved, and is going on.", **shared},
    }


def _refusals(statuses: Iterable[int]) -> dict[str, Json]:
    retry = {"headers": {"Retry-After": {"required": True, "schema": {"type": "integer"}}}}
    return {
        str(status): {
            "description": _REFUSALS[status],
            **_content(_ref("Error")),
            **(retry if status in (429, 503) else {}),
        }
        for status in statuses
    }


def _add(name: str, schema: Schema | None, schemas: dict[str, Json]) -> Json:
    """Makes a component of a schema and of each of its `$defs`: in OpenAPI, `#` is the whole document."""
    document = schema.document if schema else {}
    if isinstance(document, bool):
        document = {} if document else {"not": {}}
    parts = {"#": (name, {key: held for key, held in document.items() if key not in ("$defs", "$schema")})}
    own: set[str] = set()
    for key, node in document.get("$defs", {}).items():
        own.add(word := _identifier(key, own))
        parts[f"#/$defs/{key}"] = f"{name}.{word}", node
    for part, node in parts.values():
        schemas[part] = map_refs(node, lambda ref: _COMPONENT + parts[ref][0])
    return _ref(name)


def _identifier(name: str, taken: Container[str]) -> str:
    word = re.sub(r"[^A-Za-z0-9]+", "_", name)
    while word in taken:
        word += "_"
    return word


def _wait(default: bool) -> Json:
    description = "Whether to respond only once the run has ended or waits for a person."
    schema = {"type": "boolean", "default": default}
    return {"name": "wait", "in": "query", "description": description, "schema": schema}


def _record(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _ref(name: str) -> Json:
    return {"$ref": _COMPONENT + name}
