"""Why a value is refused."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

PROBLEMS_SHOWN = 20

ProblemKind: TypeAlias = Literal["missing", "not_allowed", "not_in_enum", "too_long", "echo", "other"]
_NOT_IN_JSON = {"exclude": True}


@dataclass(frozen=True, slots=True)
class Problem:
    """One reason why a value is refused. `path` is like `lines[2].price`, and empty for the whole value."""

    path: str
    message: str
    rule: str | None = None
    """The id of the rule that failed, if a rule did."""
    kind: ProblemKind = field(default="other", compare=False, repr=False, metadata=_NOT_IN_JSON)
    """For code to decide by. `message` is for reading."""
    bound: int | None = field(default=None, compare=False, repr=False, metadata=_NOT_IN_JSON)
    """The most characters that a text may have, if it is `too_long`."""

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


def as_lines(problems: Sequence[Problem]) -> list[str]:
    lines = [str(problem) for problem in problems[:PROBLEMS_SHOWN]]
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - PROBLEMS_SHOWN} more")
    return lines
