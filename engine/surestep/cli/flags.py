"""Flags that several commands share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from surestep.errors import UsageError
from surestep.wording import listed

if TYPE_CHECKING:
    from surestep.hosts.options import Options

_Choice = TypeVar("_Choice", bound=str)

DEFAULT_STORE = Path(".surestep/runs.db")

WorkflowFile = Annotated[Path, typer.Argument(metavar="FILE", help="The workflow file.")]
RunId = Annotated[str, typer.Argument(metavar="ID", help="The run's id.")]
Input = Annotated[
    str | None,
    typer.Option("--input", metavar="JSON", help="The input: JSON, @FILE, or - for standard input."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Sets a field of the input, such as a.b. @FILE reads a file."
    ),
]
ModelId = Annotated[
    str | None, typer.Option("--model", metavar="ID", help="Replaces every step's first model.")
]
ApiBase = Annotated[str | None, typer.Option("--api-base", metavar="URL", help="Where that model is served.")]
ApiKey = Annotated[
    str | None,
    typer.Option("--api-key", metavar="KEY", help="That server's key. With --api-base: SURESTEP_API_KEY."),
]
Limits = Annotated[
    list[str] | None,
    typer.Option(
        "--limit", metavar="KEY=VALUE", help="Replaces a limit: steps, model_calls, tokens, cost, seconds."
    ),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Reuses nothing, and pays for every call anew.")]
RepeatTools = Annotated[
    bool,
    typer.Option("--repeat-tools", help="Lets a tool with side effects run again for the same input."),
]
Profile = Annotated[
    str | None,
    typer.Option(
        "--profile", metavar="NAME", help="One of the workflow's profiles. Or set SURESTEP_PROFILE."
    ),
]
Vars = Annotated[
    list[str] | None, typer.Option("--var", metavar="KEY=VALUE", help="Gives a var another value.")
]
EventsFile = Annotated[
    Path | None, typer.Option("--events", metavar="FILE", help="Writes the events there, as JSON Lines.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Prints JSON.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Shows no progress.")]
StorePath = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="PATH|URL",
        envvar="SURESTEP_STORE",
        help="The SQLite file, or the postgresql:// URL, where runs are kept.",
        show_default=str(DEFAULT_STORE),
    ),
]
NoStore = Annotated[bool, typer.Option("--no-store", help="Keeps nothing on disk.")]
ReportFile = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Writes an HTML report there.")
]
ListenAddress = Annotated[
    str, typer.Option("--host", metavar="ADDRESS", help="Any but a loopback address needs SURESTEP_TOKEN.")
]
TemporalAddress = Annotated[
    str | None, typer.Option("--temporal", metavar="ADDRESS", help="Uses this Temporal server, not a store.")
]
DataFile = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="The rows: CSV, TSV, .xlsx, JSON Lines, a JSON array, or a folder of files."
    ),
]
Concurrency = Annotated[int, typer.Option("--concurrency", metavar="N", help="How many rows run at a time.")]
RequestsPerMinute = Annotated[
    float | None, typer.Option("--rpm", metavar="N", help="At most this many model requests a minute.")
]
MaxRows = Annotated[
    int | None, typer.Option("--max-rows", metavar="N", min=1, help="Runs only the first N rows.")
]
Decimal = Annotated[
    Literal[".", ","] | None,
    typer.Option("--decimal", metavar="MARK", help="The decimal mark of a table's numbers: . or ,"),
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="Which sheet of a workbook has the rows.")
]


def run_options(
    model: str | None, api_base: str | None, api_key: str | None, limits: list[str] | None, **others: Any
) -> "Options":
    """From --model, --api-base, --api-key and --limit. `others` are further fields of `Options`."""
    # Here, so that `validate` loads nothing of what runs a workflow.
    from surestep.hosts.options import Options

    # The environment's key is for an address that the caller names, never for one from a workflow.
    key = api_key or (api_base and os.environ.get("SURESTEP_API_KEY")) or None
    return Options(model=model, api_base=api_base, api_key=key, limits=parse_limits(limits), **others)


def one_of(flag: str, given: str, choices: Sequence[_Choice]) -> _Choice:
    for choice in choices:
        if choice == given.strip().lower():
            return choice
    raise UsageError(f"{flag} takes {listed(choices)}, not {given[:100]!r}.")


def split_pair(flag: str, pair: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"{flag} takes KEY=VALUE, not {pair[:100]!r}.")
    return key.strip(), value


def parse_limits(pairs: list[str] | None, flag: str = "--limit") -> dict[str, float]:
    limits = {}
    for pair in pairs or ():
        name, value = split_pair(flag, pair)
        try:
            limits[name] = float(value)
        except ValueError:
            raise UsageError(f"{flag} {name} takes a number, not {value!r}.") from None
    return limits
