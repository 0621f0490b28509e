"""What a search found. `tune --json` prints it as it is, so the names are a format."""

from pydantic import Field

from surestep.evaluation.results import Change, Evaluation, Share
from surestep.interpreter.result import Frozen
from surestep.values import Json, dump_json, shorten


class Score(Frozen):
    """Of one set of values on some rows. Reused calls count as they first did, and a judge's don't count."""

    accuracy: Share
    """The rows with every field right."""
    failed: int
    tokens_per_row: float
    cost_per_row: float | None


class Candidate(Frozen):
    vars: dict[str, Json]
    is_today: bool
    is_rewritten: bool
    search: Score | None
    """On the rows that it had before it dropped out."""
    held_out: Score | None
    """Only for today's values and the winner."""

    @property
    def title(self) -> str:
        values = " ".join(f"{name}={shorten(dump_json(value), 50)}" for name, value in self.vars.items())
        return values + " (today)" * self.is_today + " (rewritten)" * self.is_rewritten


class Spent(Frozen):
    calls: int
    tokens: int
    cost: float | None


class Tuning(Frozen):
    workflow: str
    data: str
    seed: int
    search_rows: list[int]
    """The numbers of the rows that were searched on."""
    held_out_rows: list[int]
    """And of those on which the winner was then tested."""
    candidates: list[Candidate]
    """The winner first, and then by how far each came."""
    winner: dict[str, Json] | None
    """None if the search stopped before it had tested one."""
    change: Change | None = None
    """From today's values to the winner, on the held-out rows. None if today's won."""
    evaluation: Evaluation | None = Field(default=None, repr=False)
    """All figures on the held-out rows: a trial for today's values, and one for another winner."""
    budget: dict[str, float]
    spent: Spent
    """All that the search rests on, as the budget counts it."""
    paid: Spent
    """The part of that which was not reused from before."""
    held_back: int = 0
    profile: str | None = None
    """The name of the profile that was written."""
    warnings: list[str]
    unmet: list[str]

    @property
    def is_adopted(self) -> bool:
        """Whether the winner stood its test."""
        return self.winner is not None and not (self.change and self.change.verdict == "loss")

    @property
    def verdict(self) -> str:
        if self.winner is None:
            return "No winner was tested."
        if self.change is None:
            return "Today's values won the search: nothing that was tried was worth a change."
        return f"From today's values to the winner, on the held-out rows, {self.change.summary}."
