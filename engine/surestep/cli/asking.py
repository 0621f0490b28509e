"""Asking the person at the terminal."""

from surestep.cli.console import printable, stderr
from surestep.cli.inputs import read_typed
from surestep.hosts.answers import Reply
from surestep.interpreter.result import Waiting
from surestep.spec.schema import Schema
from surestep.structured.cells import fields_of
from surestep.values import Json, dump_json

DECLINE = "/decline"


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


def _answer(waiting: Waiting) -> Json:
    if waiting.schema is None:
        return _line("> ")
    schema = Schema.from_json(waiting.schema)
    fields = fields_of(schema) if waiting.kind == "ask" else {}
    if not fields:
        return read_typed(_line(f"{_hint(waiting.schema)}> ".lstrip()), schema, [])
    answer = {}
    for name, node in fields.items():
        if text := _line(f"{printable(name)}{_hint(node)}: "):
            answer[name] = read_typed(text, schema, [name])
    return answer


def _hint(node: Json) -> str:
    if not isinstance(node, dict):
        return ""
    if "enum" in node:
        return printable(f" ({', '.join(o if isinstance(o, str) else dump_json(o) for o in node['enum'])})")
    return {"boolean": " (y/n)", "array": " (JSON)", "object": " (JSON)"}.get(str(node.get("type")), "")


def _line(prompt: str) -> str:
    text = stderr.input(prompt, markup=False, emoji=False).strip()
    if text == DECLINE:
        raise _Declined
    return text
