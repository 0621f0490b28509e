"""A step's schema with its `choices` written in, for the model, the wire and the gate alike."""

import json
from dataclasses import replace
from functools import lru_cache

from surestep.expr import ExpressionError, Scope
from surestep.interpreter.stops import Degraded
from surestep.spec.choices import ITEMS, path_of_values, slots_at
from surestep.spec.compiled import Choice, Narrowed, Step
from surestep.spec.schema import Schema
from surestep.structured.wire import has_object_root
from surestep.values import Json, dump_json

MAX_CHOICES = 10_000


def with_choices(step: Step, scope: Scope) -> Step:
    """Raises `Degraded` if a field has nothing to choose from."""
    return with_options(step, dump_json([_options(choice, scope) for choice in step.choices]))


def _options(choice: Choice, scope: Scope) -> list[tuple[Json, Json]]:
    """Each value, with its description or None."""
    listed = choice.options.evaluate(scope)
    if not isinstance(listed, list) or len(listed) > MAX_CHOICES:
        found = f"{len(listed):,}" if isinstance(listed, list) else dump_json(listed)[:200]
        message = f"the choices of `{choice.field}` must be a list of at most {MAX_CHOICES:,}, not {found}"
        raise ExpressionError(message, choice.options.position)
    return [
        (one["value"], one.get("description")) if isinstance(one, dict) and "value" in one else (one, None)
        for one in listed
    ]


@lru_cache(maxsize=256)
def with_options(step: Step, options: str) -> Step:
    assert step.output
    limits = {
        choice: _limit(step.output, choice.field, choice.path, listed)
        for choice, listed in zip(step.choices, json.loads(options), strict=True)
    }
    constant = {
        choice.path: limit
        for choice, limit in limits.items()
        if choice.options.names <= choice.options.constants.keys()
    }
    varying = {choice.field: limit for choice, limit in limits.items() if choice.path not in constant}
    whole = _held_to(step, {choice.path: limit for choice, limit in limits.items()})
    return replace(whole, narrowed=Narrowed(options, _held_to(step, constant) if varying else whole, varying))


@lru_cache(maxsize=256)
def with_shortlists(step: Step, shortlists: str) -> Step:
    """For a step whose `choices` are already written in."""
    assert step.output
    by_path, so_far = {}, step.narrowed or Narrowed(None, step, {})
    varying = dict(so_far.varying)
    for field, labels in json.loads(shortlists).items():
        name, path = field or "output", path_of_values(step.output, (field,) if field else ())
        by_path[path] = _limit(step.output, name, path, [(label, None) for label in labels])
        varying[name] = varying.get(name, {}) | by_path[path]
    return replace(_held_to(step, by_path), narrowed=replace(so_far, varying=varying, shortlists=shortlists))


def _held_to(step: Step, limits: dict[tuple[str, ...], Json]) -> Step:
    assert step.output
    if not limits:
        return step
    nested = []
    for path, limit in limits.items():
        for part in reversed(path):
            limit = {"items": limit} if part == ITEMS else {"properties": {part: limit}}
        nested.append(limit)
    root = {"type": "object"} if has_object_root(step.output) else {}
    return replace(step, output=Schema.compose({**root, "allOf": [step.output, *nested]}))


def _limit(schema: Schema, field: str, path: tuple[str, ...], options: list[Json]) -> Json:
    slots = slots_at(schema, path)
    allowed = {
        dump_json(value): (value, description)
        for value, description in options
        if value is not None and any(slot.accepts(value) for slot in slots)
    }
    if not allowed:
        why = "none of them fits its schema" if options else "the list is empty"
        raise Degraded("invalid_output", f"There are no choices for `{field}`: {why}.")
    null = [None] if any(slot.accepts(None) for slot in slots) else []
    limit: Json = {"enum": [value for value, _ in allowed.values()] + null}
    if meanings := [f"{name}: {description}" for name, (_, description) in allowed.items() if description]:
        limit["description"] = "; ".join(meanings)
    return limit
