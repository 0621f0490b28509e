"""Where in a run an entry of the journal belongs. Keys are stored, so they are a format.

A visit's id is its step and its number, as in `review.0`. An item or a branch adds `.3` or `.NAME`, and a
called workflow's visits follow a `/`. A key is that id and then what is kept, as in `review.0.3:model.1`.
Each sample of `votes` has keys of its own, as in `review.0:vote.2:model.1`.
"""

from typing import Literal, NamedTuple

WaitKey = Literal["ask", "message", "confirm", "decision"]
Kind = Literal[
    # Calls to the world.
    "preflight", "model", "tool", "file", "lookup", "clock", "asked", "pause", "start", "shots",
    # Questions to people.
    WaitKey,
    # Verdicts, which another release or another program might not give again.
    "reading", "response", "verdict", "error", "output_model", "hook",
    # What depended on timing.
    "run", "visit", "seconds", "timeout", "items", "branches", "tools", "votes",
    # For reports alone.
    "failure", "refusal", "trace",
]  # fmt: skip


class Key(NamedTuple):
    kind: Kind
    text: str
    """Unique within a run. For a question it is the id that people answer by."""

    @property
    def visit(self) -> str:
        return self.text.partition(":")[0]

    def then(self, kind: Kind, label: str | int | None = None) -> "Key":
        """Something that belongs to this entry, such as a tool call's approval."""
        return key_of(self.text, kind, label)

    def attempt(self, number: int) -> "Key":
        return Key(self.kind, f"{self.text}~{number}") if number else self

    def call(self, index: int) -> "Key":
        """One of a turn's tool calls."""
        return Key("tool", f"{self.text}.{index}")


def steps_around(key: str) -> list[str]:
    """The full names of the step that a key belongs to and of those that hold it, the outermost first."""
    names = [part for part in key.partition(":")[0].replace("/", ".").split(".") if not part.isdigit()]
    return [".".join(names[:depth]) for depth in range(1, len(names) + 1)]


def key_of(owner: str, kind: Kind, label: str | int | None = None) -> Key:
    return Key(kind, f"{owner}:{kind}" if label is None else f"{owner}:{kind}.{label}")


RUN = Key("run", "run")
TRACE = Key("trace", "trace")
PREFLIGHT = Key("preflight", "preflight")
