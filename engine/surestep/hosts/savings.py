"""What a command tells of reuse: what it saved, and the rows that it held back."""

from dataclasses import dataclass

from surestep.interpreter.result import Result
from surestep.interpreter.tool_use import HOW_TO_REPEAT
from surestep.model import ModelReply
from surestep.wording import counted, dollars


@dataclass(slots=True)
class Savings:
    """What the reused replies had cost."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = 0
    """Null unless each had a known price."""

    def add(self, reply: ModelReply) -> None:
        self.calls += 1
        self.tokens += reply.input_tokens + reply.output_tokens
        self.cost = None if self.cost is None or reply.cost is None else round(self.cost + reply.cost, 12)

    @property
    def amount(self) -> str:
        return f"{self.tokens:,} tokens" + (f" and {dollars(self.cost)}" if self.cost else "")

    def __str__(self) -> str:
        return f"Reused {counted(self.calls, 'model call')}, which saved {self.amount}."


def was_held_back(result: Result) -> bool:
    """Whether it stopped before a tool that an earlier run had started."""
    return result.error_kind == "repeat"


def held_back_message(rows: int) -> str:
    return (
        f"{counted(rows, 'row')} stopped before a tool with side effects, which may have "
        f"run for the same input before. {HOW_TO_REPEAT}"
    )
