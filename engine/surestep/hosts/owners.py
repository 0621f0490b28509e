"""Whose run it is, so that one tenant is never handed what another's run has stored."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time, timedelta
from hashlib import blake2b
from numbers import Number
from uuid import UUID

from surestep.adapters.environment import BASICS
from surestep.errors import RunConflictError, UnknownRunError
from surestep.hosts.options import Options
from surestep.values import Json

_DEPTH = 3
_ID = re.compile(r"(id|pk|key|number|tenant|account|customer|org|organi[sz]ation|team|user)$", re.IGNORECASE)


def owner_of(options: Options) -> str:
    """Empty for a run that has no `tenant`, `env` or `context`. Unsalted, so it is not for storing."""
    if options.tenant is not None:
        return _digest(["tenant", options.tenant])
    if options.env is None and options.context is None:
        return ""
    # The basics differ from one replica to the next.
    variables = sorted(item for item in (options.env or {}).items() if item[0] not in BASICS)
    return _digest([variables, _marks(options.context, _DEPTH)])


def saved_owner(options: Options) -> Json:
    owner = owner_of(options)
    return {"owner": _digest([options.salt, owner]), "named": options.tenant is not None} if owner else {}


def is_owner(saved: Json, given: Options) -> bool:
    """`saved` are a stored run's settings."""
    owner = owner_of(given)
    return bool(saved.get("owner", "") == (owner and _digest([saved.get("salt", ""), owner])))


def require_owner(run_id: str, saved: Json, given: Options) -> None:
    if not is_owner(saved, given):
        advice = (
            "Pass the same `tenant=` that it began with, if any."
            if saved.get("named") or given.tenant is not None
            else "It has another `env` or `context`. If these change for one tenant, name it with `tenant=`."
        )
        raise RunConflictError(f"The id `{run_id}` belongs to another tenant's run. {advice}")


def require_same_tenant(run_id: str, saved: Json, given: Options) -> None:
    """To go on with a run, which may need a new key. Only a name tells that from another tenant's key."""
    if saved.get("named") or given.tenant is not None:
        require_owner(run_id, saved, given)


@contextmanager
def naming_no_other_run(run_id: str, given: Options) -> Iterator[None]:
    """The store would suggest a similar id, which may be another tenant's."""
    try:
        yield
    except UnknownRunError:
        if not owner_of(given):
            raise
        raise UnknownRunError(f"There is no run `{run_id}`.") from None


def _marks(value: object, depth: int) -> Json:
    """The names and ids in a context. Its lists, counters and private parts change as it is used."""
    if value is None or isinstance(value, str | bytes | int | UUID):
        return repr(value)
    if isinstance(value, tuple | frozenset):
        marks = [_marks(member, depth - 1) for member in value] if depth else []
        return marks if isinstance(value, tuple) else sorted(marks, key=repr)
    if not isinstance(value, Mapping):
        slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()))
        names = [name for name in (*getattr(value, "__dict__", ()), *slots) if not name.startswith("_")]
        if not names and _is_opaque_id(value):
            return str(value)
        value = {name: getattr(value, name, None) for name in names}
    members = ((str(name), held) for name, held in value.items() if depth)
    kept = (member for member in members if not isinstance(member[1], int) or _ID.search(member[0]))
    return sorted(([name, _marks(held, depth - 1)] for name, held in kept), key=repr)


def _is_opaque_id(value: object) -> bool:
    """Like an enum or a path, it is hashed and printed by a value that is no amount or time."""
    kind = type(value)
    is_value = kind.__hash__ not in (None, object.__hash__) and kind.__str__ is not object.__str__
    return is_value and not isinstance(value, Number | date | time | timedelta)


def _digest(parts: Json) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
