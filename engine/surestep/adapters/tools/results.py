"""From what a tool gave back to a JSON value of a bounded size."""

import json
import string

from surestep.errors import ToolError
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot
from surestep.values import Json, NotJsonError, to_json

MAX_RESULT_BYTES = 1024 * 1024
MAX_DETAIL = 1000
"""How many characters of a tool's own complaint go into an error."""
WORD = string.ascii_letters + string.digits + "-_.+/=%~"
"""A complaint is cut between such words: half of a secret would no longer be recognised, and redacted."""


class UnusableResultError(ToolError):
    """The tool has run and reported no failure, but what came back can't serve as its result."""


def too_big() -> UnusableResultError:
    return UnusableResultError(
        f"the result is over the limit of {MAX_RESULT_BYTES:,} bytes: ask the tool for less"
    )


def checked_result(value: object) -> Json:
    try:
        result = to_json(value)
    except NotJsonError as error:
        raise UnusableResultError(
            f"the result is not JSON: {error.problem.path or 'it'} {error.message}"
        ) from None
    text = (
        result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    )
    if len(text.encode()) > MAX_RESULT_BYTES:
        raise too_big()
    return result


def decode(data: bytes | bytearray, charset: str | None = None) -> str:
    try:
        return data.decode(charset or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise UnusableResultError(f"the result is not text in {charset or 'UTF-8'}") from None


def parse_json(text: str) -> Json:
    """Raises ValueError, also for what Python alone reads as JSON, such as NaN."""
    try:
        return to_json(json.loads(text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def text_or_json(text: str, output: Schema | None) -> Json:
    """The declared `output` decides. Where it doesn't, only an object or a list counts as JSON."""
    try:
        value = parse_json(text)
    except ValueError:
        return text
    if output is not None:
        fits_text, fits_value = output.is_valid(text), output.is_valid(value)
        if fits_text != fits_value:
            return text if fits_text else value
        if not fits_text:
            # The gate will refuse either: give it the one whose faults are worth reading.
            return text if root_slot(output).types - {"null"} == {"string"} else value
    return value if isinstance(value, dict | list) else text


def with_detail(message: str, detail: str) -> str:
    detail = detail.strip()
    if len(detail) > MAX_DETAIL:
        detail = detail[:MAX_DETAIL].rstrip(WORD) + "…"
    return f"{message}: {detail}" if detail else message
