"""Asking the person at the terminal."""

import shlex

from surestep.cli.console import printable, stderr
from surestep.cli.inputs import read_typed
from surestep.hosts.answers import Reply
from surestep.interpreter.result import Waiting
from surestep.rows.fields import Field
from surestep.spec.schema import Schema
from surestep.values import Json, as_text, dump_json

DECLINE = "/decline"
_TRUTH = "BOOLEAN"
_MOST_CHOICES = 5
_PLACEHOLDERS = {
    _TRUTH: {"boolean"},
    "NUMBER": {"integer", "number"},
    '"TEXT"': {"string"},
    "[ITEMS]": {"array"},
    "{FIELDS}": {"object"},
}


class _Declined(Exception):
    pass


def ask(waiting: Waiting, already_shown: bool) -> Reply | None:
    """None if the person leaves it for later."""
    if waiting.kind != "chat":
        stderr.print(f"  (type {DECLINE} to decline, or Ctrl-D to answer later)", style="dim")
    if not already_shown:
        stderr.print(printable(waiting.text), style="bold cyan")
    try:
        return Reply(_answer(waiting), wait=waiting.id)
    except _Declined:
        return Reply(decline=True, wait=waiting.id)
    except EOFError:
        stderr.print()
        return None


def answer_form(waiting: Waiting) -> str:
    """What to write after --answer, with capitals for what the person must fill in."""
    if waiting.kind in ("confirm", "interrupted"):
        return _TRUTH
    if waiting.schema is None:
        return shlex.quote('"TEXT"')
    whole = Field(Schema.from_json(waiting.schema))
    if not whole.members:
        return shlex.quote(_placeholder(whole))
    names = [name for name in whole.required if name in whole.members] or whole.members
    return shlex.quote(
        "{" + ", ".join(f"{dump_json(n)}: {_placeholder(whole.members[n])}" for n in names) + "}"
    )


def _placeholder(field: Field) -> str:
    types = field.types - {"null"}
    if 0 < len(field.choices) <= _MOST_CHOICES:
        return "|".join(map(dump_json, field.choices))
    if field.choices:
        return '"CHOICE"' if types == {"string"} else "CHOICE"
    return next((word for word, kinds in _PLACEHOLDERS.items() if types <= kinds), "JSON")


def _answer(waiting: Waiting) -> Json:
    if waiting.schema is None:
        return _line("> ")
    schema = Schema.from_json(waiting.schema)
    whole = Field(schema)
    fields = whole.members if waiting.kind == "ask" else {}
    if not fields:
        return read_typed(_line(f"{_hint(whole)}> ".lstrip()), schema, [])
    answer = {}
    for name, field in fields.items():
        if text := _line(f"{printable(name)}{_hint(field)}: "):
            answer[name] = read_typed(text, schema, [name])
    return answer


def _hint(field: Field) -> str:
    if field.choices:
        return printable(f" ({', '.join(as_text(o) for o in field.choices)})")
    types = field.types - {"null"}
    return " (y/n)" if types == {"boolean"} else " (JSON)" if types <= {"array", "object"} else ""


def _line(prompt: str) -> str:
    text = stderr.input(prompt, markup=False, emoji=False).strip()
    if text == DECLINE:
        raise _Declined
    return text
