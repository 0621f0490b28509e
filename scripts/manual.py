"""Rewrites the parts of the manual that follow from the code. With --check, fails if one is out of date."""

import inspect
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import typer

from surestep.cli.app import build_app
from surestep.cli.main import COMMANDS
from surestep.expr.filters import FILTERS, TESTS, Builtin
from surestep.spec import format as spec
from surestep.spec.keys import Key, Keys, fields_of
from surestep.testing import format as cases

ROOT = Path(__file__).parents[1]
PAGES = ("docs/format.md", "docs/commands.md", "engine/surestep/cli/template/AGENTS.md")
PART = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(head: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
    lines = [head, ("---", "---"), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def meaning(key: Key) -> str:
    if key.is_required:
        return f"{key.description} Required."
    if key.default in (None, "") or key.default is False:
        return key.description
    default = key.default if isinstance(key.default, str) else json.dumps(key.default)
    return f"{key.description} Default: `{default}`."


def keys(title: str, kind: type[Keys], without: type[Keys] = Keys) -> str:
    own = {name: key for name, key in fields_of(kind).items() if name not in fields_of(without)}
    names = sorted(own, key=lambda name: not own[name].is_required)
    rows = ((f"`{name}`", meaning(own[name])) for name in names)
    return f"### {title}\n\n{inspect.getdoc(kind)}\n\n{table(('Key', 'Meaning'), rows)}"


def workflow_keys() -> Iterator[str]:
    yield keys("The top level", spec.Workflow)
    yield keys("Every step", spec.AnyStep)
    for name, kind in spec.STEP_KINDS.items():
        yield keys(f"`{name}` steps", kind, without=spec.AnyStep)
    yield keys("A route", spec.Route)
    yield keys("A rule", spec.Rule)
    yield keys("`degrade` and `on_error`", spec.Policy, without=spec.Route)
    shared = (f"`{name}`" for name in fields_of(spec.Policy) if name in fields_of(spec.Route))
    yield f"It shares these keys with a route: {', '.join(shared)}."
    yield keys("`repair`", spec.Repair)
    yield keys("`retry`", spec.Retry)
    yield keys("`shots`", spec.Shots)
    yield keys("A tool", spec.Tool)
    yield keys("`http`", spec.Http)
    yield keys("`mcp`", spec.Mcp)
    yield keys("`limits`", spec.Limits)
    yield keys("A profile", spec.Profile)
    yield "### Other mappings"
    others = {
        "`defaults`": spec.Defaults,
        "A library": spec.Library,
        "An entry of `data`, if not a path": spec.TypedData,
        "An entry of `fallback`, if not an id": spec.Fallback,
        "`embed`, if not an id": spec.Embedder,
    }
    rows = ((title, ", ".join(f"`{name}`" for name in fields_of(kind))) for title, kind in others.items())
    yield table(("Mapping", "Keys"), rows)


def case_keys() -> Iterator[str]:
    yield keys("A test file", cases.CaseFile)
    yield keys("A case", cases.Case)
    yield keys("`expect`", cases.Expect)
    yield keys("A scripted reply", cases.ReplyForm)
    yield keys("A scripted answer", cases.AnswerForm)


def argument(parameter: inspect.Parameter) -> str:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return "…"
    if parameter.default is parameter.empty:
        return parameter.name
    if isinstance(parameter.default, str | int | float):
        return f"{parameter.name}={json.dumps(parameter.default)}"
    return f"{parameter.name}?"


def signatures(builtins: Mapping[str, Builtin]) -> Iterator[str]:
    for name, builtin in sorted(builtins.items()):
        arguments = ", ".join(dict.fromkeys(map(argument, builtin.parameters[1:])))
        yield f"`{name}({arguments})`" if arguments else f"`{name}`"


def filters() -> Iterator[str]:
    yield f"Filters: {', '.join(signatures(FILTERS))}."
    yield f"Tests: {', '.join(signatures(TESTS))}."


def flag_row(flag: str, text: str) -> tuple[str, str]:
    """The notes that `--help` puts in brackets, as sentences. A range is left to the error that names it."""
    name, _, kind = flag.partition(" <")
    words, _, notes = " ".join(text.split()).removesuffix("]").partition("[")
    sentences = [words.strip()]
    if "|" in kind:
        sentences.append("One of " + ", ".join(f"`{each}`" for each in kind.rstrip(">").split("|")) + ".")
    for label, _, value in (note.partition(": ") for note in notes.split("; ")):
        if label == "required" and name.startswith("-"):
            sentences.append("Required.")
        elif label == "env var":
            sentences.append(f"Or set {value}.")
        elif label == "default":
            value = value.strip("()")
            sentences.append(f"Default: {value}." if " " in value else f"Default: `{value}`.")
    return f"`{name}`", " ".join(filter(None, sentences))


def commands() -> Iterator[str]:
    """A flag that several commands describe in the same words is explained once."""
    parsers = typer.main.get_command(build_app(COMMANDS)).commands
    records, users = {}, defaultdict(list)
    for name, parser in parsers.items():
        context = typer.Context(parser, info_name=name)
        records[name] = list(filter(None, (each.get_help_record(context) for each in parser.params)))
        for record in records[name]:
            users[record].append(name)
    shared = [record for record, names in users.items() if len(names) > 2 and record[0].startswith("-")]

    def explained(listed: Iterable[tuple[str, str]]) -> str:
        return table(("Argument", "Meaning"), (flag_row(*record) for record in listed))

    for name, parser in parsers.items():
        usage = " ".join(parser.collect_usage_pieces(typer.Context(parser))[1:])
        yield f"## {name}"
        yield f"`{f'surestep {name} {usage}'.strip()}`"
        yield parser.help
        if own := [record for record in records[name] if record not in shared]:
            yield explained(own)
        if common := [
            f"`{record[0].split(', ')[-1].split()[0]}`" for record in records[name] if record in shared
        ]:
            yield f"It takes these [shared flags](#shared-flags): {', '.join(common)}."
    yield "## Shared flags"
    yield explained(shared)


PARTS = {"workflow keys": workflow_keys, "case keys": case_keys, "filters": filters, "commands": commands}


def regenerated(text: str) -> str:
    return PART.sub(lambda part: "\n".join([part[1], "\n\n".join(PARTS[part[2]]()), "", part[3]]), text)


def main() -> None:
    for page in PAGES:
        old = (ROOT / page).read_text(encoding="utf-8")
        new = regenerated(old)
        if new != old and "--check" in sys.argv:
            sys.exit(f"{page} is out of date. Run `make manual`.")
        if new != old:
            (ROOT / page).write_text(new, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
