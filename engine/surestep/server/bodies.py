"""Request bodies: JSON, up to a size."""

import json

from fastapi import Request
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect

from surestep.problems import Problem
from surestep.server.refusals import Refusal
from surestep.spelling import did_you_mean
from surestep.values import MAX_DEPTH, MAX_INTEGER, Json, RepeatedKeyError, unique_members

_LONGEST_INTEGER = len(str(MAX_INTEGER))


async def read_json(request: Request, limit: int, optional: bool = False) -> Json:
    """An empty body is `{}`. NaN and the like are left for the gate, which gives their paths."""
    body = await _read(request, limit)
    # A page of another origin can send a form or plain text unasked, but not this.
    if not is_json(request.headers) and (body or not optional):
        raise Refusal(415, "Send JSON, with the header `Content-Type: application/json`.")
    try:
        return json.loads(
            body.decode("utf-8-sig") or "{}", object_pairs_hook=unique_members, parse_int=_integer
        )
    except UnicodeDecodeError:
        fault = "is not UTF-8"
    except RepeatedKeyError as error:
        fault = str(error)
    except RecursionError:
        fault = f"is nested more than {MAX_DEPTH} levels deep"
    except json.JSONDecodeError as error:
        fault = f"is not JSON at line {error.lineno}, column {error.colno}: {error.msg}"
    raise Refusal.invalid("The body", [Problem("", fault)])


def is_json(headers: Headers) -> bool:
    return headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"


def check_members(
    body: Json, required: tuple[str, ...], optional: tuple[str, ...], switches: tuple[str, ...] = ()
) -> None:
    """The optional members are text, or null. The switches are true or false, or are left out."""
    if not isinstance(body, dict):
        keys = "".join(f" with the key `{key}`" for key in required)
        raise Refusal.invalid("The body", [Problem("", f"must be an object{keys}")])
    known = (*required, *optional, *switches)
    unknown = [key[:100] for key in body if key not in known]
    problems = [
        *(Problem(key, "is missing") for key in required if key not in body),
        *(Problem(key, "must be text") for key in optional if not isinstance(body.get(key), str | None)),
        *(
            Problem(key, "must be true or false")
            for key in switches
            if type(body.get(key, False)) is not bool
        ),
        *(Problem(key, f"is not a key of this body.{did_you_mean(key, known)}") for key in unknown[:10]),
    ]
    if problems:
        raise Refusal.invalid("The body", problems)


async def _read(request: Request, limit: int) -> bytearray:
    too_large = Refusal(413, f"The body is larger than the limit of {limit:,} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise Refusal.invalid("The body", [Problem("", "was cut off")]) from None
    return body


def _integer(digits: str) -> int:
    """Python will not convert a very long one, and the gate refuses this stand-in at the same path."""
    return int(digits) if len(digits) <= _LONGEST_INTEGER else MAX_INTEGER
