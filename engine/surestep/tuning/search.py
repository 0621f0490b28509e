"""Races contenders over shuffled rows, and keeps a part of the rows and of the budget to test the winner."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, takewhile

from surestep.errors import UnknownRunError, UsageError
from surestep.evaluation.examples import Example, Examples
from surestep.evaluation.judges import Judge
from surestep.evaluation.row_runner import RowRunner
from surestep.evaluation.scoring import Scored, whole_verdict
from surestep.evaluation.splitting import Group, rows_of, shuffled_groups, split
from surestep.hosts.options import Options
from surestep.spec.compiled import Program, PromptStep
from surestep.tuning.budget import Budget, Calls
from surestep.tuning.contenders import Attempt, Contender
from surestep.tuning.ranking import best_buy, is_behind, ranked

_SEARCHED = 2 / 3
_FEWEST_ROWS = 6
_FIRST_ROUND = 8
_MOST_KEPT = 0.4
"""Of the budget, for the held-out rows."""
_SLACK = 0.05
"""Of the budget, for rows that cost more than the earlier ones did."""


@dataclass(frozen=True, slots=True)
class Round:
    is_held_out: bool
    contenders: int
    rows: int
    """That each will have had by its end."""
    runs: int


class HeldBackError(Exception):
    """Rows stop before a tool just where a contender differs, so no comparison would be fair."""

    def __init__(self, rows: int) -> None:
        self.rows = rows


class Search:
    def __init__(
        self,
        today: Contender,
        examples: Examples,
        options: Options,
        runner: RowRunner,
        budget: Budget,
        seed: int,
        on_round: Callable[[Round], object],
        on_run: Callable[[], object],
    ) -> None:
        groups = shuffled_groups((row for row in examples.rows if row.labels), seed)
        if not groups:
            raise UsageError(f"Tuning needs labels. {examples.warnings[-1]}")
        if len(groups) < _FEWEST_ROWS:
            raise UsageError(
                f"Tuning needs {_FEWEST_ROWS} or more labelled rows that differ, to search on some and "
                f"test on the others. {examples.path} has {len(groups)}."
            )
        self.searched, self.held_out = split(groups, _SEARCHED)
        self.is_cut_short = False
        """Whether the budget, and not the rows, ended a race or dropped a contender."""
        self._today, self._options, self._runner, self._budget = today, options, runner, budget
        self._on_round, self._on_run = on_round, on_run

    async def race(self, contenders: Sequence[Contender], portion: float) -> Contender:
        """With that portion of what is left for searching. Each round doubles the rows.

        A contender drops out once it is behind by more than chance. Where the budget can't take all the
        others to the last row, it is shared among halvings, and the worse half goes at each.
        """
        alive, done, began = list(contenders), 0, self._budget.spent
        halve_at: int | None = None
        while len(alive) > 1 and (rest := self.searched[done:]):
            end = self._limit(alive, began, portion)
            affordable = self._affordable(alive, rest, end) if done else 1
            if done and halve_at is None and affordable < len(rest):
                halve_at = done + affordable // math.ceil(math.log2(len(alive)))
            count = min(affordable, max(done, _FIRST_ROUND), (halve_at or len(self.searched)) - done)
            if not await self._play(alive, self.searched[: done + count], is_held_out=False):
                self.is_cut_short = True
                break
            done += count
            rows = rows_of(self.searched[:done])
            order = ranked(alive, rows)
            kept = [one for one in order if not is_behind(one, order[0], rows)]
            if len(kept) == len(alive) and (done == halve_at or not count):
                kept, self.is_cut_short = order[: math.ceil(len(order) / 2)], True
            if len(kept) < len(alive):
                alive, halve_at = [one for one in alive if one in kept], None
        if not done and len(alive) > 1 and not any(one.is_rewritten for one in alive):
            raise UsageError(f"The budget is too small to try {len(alive)} sets of values on one row each.")
        return best_buy(alive, rows_of(self.searched[:done]))

    async def mistakes_of(self, leader: Contender, wanted: int, portion: float) -> list[Scored]:
        """Its first wrong rows among those for searching. It runs on more until there are enough."""
        began = self._budget.spent
        while True:
            seen = [
                leader.attempts[row.row].scored
                for row in rows_of(self.searched)
                if row.row in leader.attempts
            ]
            wrong = [row for row in seen if row.has_result and whole_verdict(row.marks) is False]
            done = len(list(takewhile(lambda group: group[0].row in leader.attempts, self.searched)))
            end = self._limit([leader], began, portion)
            count = min(self._affordable([leader], self.searched[done:], end), _FIRST_ROUND) if done else 1
            if len(wrong) >= wanted or not count:
                return wrong[:wanted]
            if not await self._play([leader], self.searched[: done + count], is_held_out=False):
                return wrong

    async def test(self, finalists: Sequence[Contender]) -> list[Example]:
        """Runs them on as many of the held-out rows as the budget allows, and gives those."""
        done = 0
        while count := self._affordable(finalists, self.held_out[done:], 1 - _SLACK * bool(done)):
            # Half at a time, since what the rest will cost is only an estimate.
            if self._affordable(finalists, self.held_out[done:], (1 + self._budget.spent) / 2) < count:
                count = math.ceil(count / 2)
            if not await self._play(finalists, self.held_out[: done + count], is_held_out=True):
                break
            done += count
        return rows_of(self.held_out[:done])

    async def calls_of(self, program: Program, run_id: str) -> Calls:
        host, budget = self._runner.host, self._budget
        assert host
        calls = budget.settle(program, await host.record(run_id))
        if any(
            isinstance(step, PromptStep) and step.shots and step.shots.embed
            for step in program.steps.values()
        ):
            for earlier in {origin.partition(" ")[0] for origin in calls} - {run_id}:
                with suppress(UnknownRunError):
                    budget.settle_embeddings(program, await host.record(earlier), is_new=False)
        return calls

    async def _play(
        self, contenders: Sequence[Contender], groups: Sequence[Group], is_held_out: bool
    ) -> bool:
        """False if the budget cut it short. They run in turn, so that each can reuse the others' calls."""
        rows, refusals = rows_of(groups), self._budget.refusals
        lacking = {one: [row for row in rows if row.row not in one.attempts] for one in contenders}
        if not any(lacking.values()):
            return True
        self._budget.ceiling = 1 if is_held_out else 1 - self._kept(contenders) + _SLACK
        self._on_round(Round(is_held_out, len(contenders), len(rows), sum(map(len, lacking.values()))))
        for one in filter(lacking.get, contenders):
            ran = await self._runner.run(one.program, self._options, lacking[one], lambda _: self._on_run())
            attempts = {row.example.row: await self._attempt(one, row) for row in ran.rows}
            if self._budget.refusals > refusals:
                return False
            if ran.held_back:
                raise HeldBackError(ran.held_back)
            one.attempts |= attempts
        scored = [one.attempts[row.row].scored for one in contenders for row in rows]
        if len(rows) >= _FIRST_ROUND and all(row.validity == "failed" for row in scored) and scored[0].wrong:
            raise UsageError(f"Every row fails, with every value. {scored[0].wrong.error}")
        return True

    async def _attempt(self, contender: Contender, row: Scored) -> Attempt:
        judge_calls: Calls = {}
        for mark in (*row.marks, *row.unaided):
            if mark.judge_run and isinstance(judge := mark.label.scorer, Judge):
                judge_calls |= await self.calls_of(judge.program, mark.judge_run)
        return Attempt(row, await self.calls_of(contender.program, row.run_id), judge_calls)

    def _limit(self, alive: Sequence[Contender], began: float, portion: float) -> float:
        return began + portion * (1 - self._kept(alive) - began)

    def _kept(self, alive: Sequence[Contender]) -> float:
        """The share of the budget that searching must leave: enough for today's values and any winner."""
        if not all(one.attempts for one in alive):
            return _MOST_KEPT + _SLACK
        dearest = max(_share_per_row([self._today, one]) for one in alive)
        return min(dearest * sum(map(len, self.held_out)), _MOST_KEPT) + 2 * _SLACK

    def _affordable(self, contenders: Sequence[Contender], groups: Sequence[Group], end: float) -> int:
        """How many of the groups they can all run on before the spending comes to `end`."""
        per_row, room = _share_per_row(contenders), max(end - self._budget.spent, 0)
        return sum(rows * per_row <= room for rows in accumulate(map(len, groups)))


def _share_per_row(contenders: Sequence[Contender]) -> float:
    """Of them all together: a call that several have in common is made once."""
    shares: dict[str, float] = {}
    for one in sorted(contenders, key=lambda one: len(one.attempts), reverse=True):
        for attempt in one.attempts.values():
            for origin, call in (attempt.calls | attempt.judge_calls).items():
                shares.setdefault(origin, call.share / len(one.attempts))
    return round(math.fsum(shares.values()), 15)
