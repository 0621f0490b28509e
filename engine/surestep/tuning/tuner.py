"""A whole search: the race, the rewording, and the winner's test against today's values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from surestep.batch.readiness import require_ready
from surestep.errors import UsageError, WorkflowError
from surestep.evaluation.baseline import Baseline
from surestep.evaluation.examples import Example
from surestep.evaluation.plan import Plan
from surestep.evaluation.results import Evaluation, Share, Trial
from surestep.evaluation.row_runner import RowRunner
from surestep.evaluation.scoring import whole_verdict
from surestep.evaluation.splitting import rows_of
from surestep.evaluation.summary import summarize
from surestep.evaluation.trials import evaluation_of
from surestep.hosts.options import Options, check_options
from surestep.hosts.savings import held_back_message
from surestep.tuning.budget import Budget
from surestep.tuning.contenders import Contender, contender_with
from surestep.tuning.ranking import cost_of
from surestep.tuning.results import Candidate, Score, Spent, Tuning
from surestep.tuning.rewriting import MISTAKES_SHOWN, Rewriter, wordings_in
from surestep.tuning.search import HeldBackError, Round, Search
from surestep.values import identity

_REWRITES = 2
_FEW_ROWS = 20


@dataclass
class Tuner:
    contenders: list[Contender]
    """Today's values first."""
    plan: Plan
    options: Options
    runner: RowRunner
    budget: Budget
    rewriter: Rewriter | None
    seed: int
    on_round: Callable[[Round], object]
    on_run: Callable[[], object]
    _warnings: list[str] = field(default_factory=list)
    _search: Search | None = None

    async def tune(self) -> tuple[Tuning, Contender]:
        today = winner = self.contenders[0]
        search = Search(
            today,
            self.plan.examples,
            self.options,
            self.runner,
            self.budget,
            self.seed,
            self.on_round,
            self.on_run,
        )
        self._search = search
        await self._get_ready()
        tested, held_back = list[Example](), 0
        try:
            winner = await search.race(self.contenders, 0.5 if self.rewriter else 1)
            if self.rewriter:
                winner = await self._reworded(search, self.rewriter, winner)
            tested = await search.test(list(dict.fromkeys((today, winner))))
        except HeldBackError as error:
            held_back = error.rows
        return self._report(search, winner, tested, held_back), winner

    def so_far(self) -> Tuning | None:
        """After an interruption. None if the search had not begun."""
        if self._search is None:
            return None
        found = self._report(self._search, self.contenders[0], [], 0)
        return found.model_copy(update={"unmet": ["Interrupted before a winner was tested."]})

    async def _get_ready(self) -> None:
        runs = [(one.program, self.options) for one in self.contenders]
        if self.rewriter:
            runs.append((self.rewriter.program, self.rewriter.options))
        for program, options in runs:
            check_options(program, options)
            await require_ready(program, options)
            self.budget.admit(program, options)
        for judge, options in self.runner.judges.items():
            self.budget.admit(judge.program, options)
        await self.runner.ready_judges()

    async def _reworded(self, search: Search, rewriter: Rewriter, leader: Contender) -> Contender:
        for left in range(_REWRITES, 0, -1):
            wrong = await search.mistakes_of(leader, MISTAKES_SHOWN, 0.25 / left)
            if not wrong:
                if left == _REWRITES:
                    self._warnings.append("Nothing was rewritten, as no row that was searched went wrong.")
                break
            wording = leader.values[rewriter.var]
            tried = dict.fromkeys(one.values[rewriter.var] for one in self.contenders)
            others = [other for other in tried if other != wording]
            result = await rewriter.propose(self.runner, wording, others, wrong)
            await search.calls_of(rewriter.program, result.run_id)
            if result.structured is None:
                why = result.error or next(reversed(result.warnings), "")
                self._warnings.append(f"The rewriter gave no new wording. {why}")
                break
            new = list(self._with_wordings(leader, rewriter.var, wordings_in(result)))
            if not new:
                break
            self.contenders += new
            leader = await search.race([leader, *new], 1 / left)
        return leader

    def _with_wordings(self, leader: Contender, var: str, wordings: Sequence[str]) -> Iterator[Contender]:
        known = {identity(one.values) for one in self.contenders}
        for values in (leader.values | {var: wording} for wording in wordings):
            if identity(values) not in known:
                try:
                    new = contender_with(self.contenders[0].program, values, is_rewritten=True)
                    self.budget.admit(new.program, self.options)
                except (WorkflowError, UsageError) as error:
                    self._warnings.append(f"A new wording is left out. {error}")
                else:
                    yield new

    def _report(self, search: Search, winner: Contender, tested: list[Example], held_back: int) -> Tuning:
        today, examples, searched = self.contenders[0], self.plan.examples, rows_of(search.searched)
        searched = [row for row in searched if any(row.row in one.attempts for one in self.contenders)]
        candidates = {
            one: Candidate(
                vars=one.values,
                is_today=one is today,
                is_rewritten=one.is_rewritten,
                search=_score(one, searched),
                held_out=_score(one, tested),
            )
            for one in self.contenders
        }
        evaluation = self._evaluation(winner, tested) if tested else None
        comparison = evaluation and evaluation.trials[-1].comparison
        calls, paid = self.budget.calls.values(), self.budget.paid.amounts
        cost = cost_of(calls)
        return Tuning(
            workflow=today.program.flow.name,
            data=examples.path,
            seed=self.seed,
            search_rows=sorted(row.row for row in searched),
            held_out_rows=sorted(row.row for row in tested),
            candidates=[candidates.pop(winner), *sorted(candidates.values(), key=_progress, reverse=True)],
            winner=winner.values if tested else None,
            change=comparison.all_fields if comparison else None,
            evaluation=evaluation,
            budget=dict(self.budget.limits),
            spent=Spent(calls=len(calls), tokens=sum(call.tokens for call in calls), cost=cost),
            paid=Spent(
                calls=self.budget.new_calls,
                tokens=int(paid["tokens"]),
                cost=None if cost is None else paid["cost"],
            ),
            held_back=held_back,
            warnings=[
                *(evaluation or examples).warnings,
                *self._warnings,
                *self._cautions(search, winner, searched, tested),
            ],
            unmet=evaluation.unmet if evaluation else [_why_untested(held_back)],
        )

    def _evaluation(self, winner: Contender, rows: Sequence[Example]) -> Evaluation:
        today, examples = self.contenders[0], self.plan.examples
        trials = [self._trial(today, "Today's values", rows)]
        if winner is not today:
            trial, before = (
                self._trial(winner, "The winner", rows),
                evaluation_of(today.program, examples, trials),
            )
            comparison = Baseline(before, "Today's values").compare(examples, self.options, trial)
            trials.append(trial.model_copy(update={"comparison": comparison}))
        unmet = list(self.plan.thresholds.unmet(examples, trials[-1:]))
        return evaluation_of(today.program, examples, trials, unmet=unmet)

    def _trial(self, contender: Contender, title: str, rows: Sequence[Example]) -> Trial:
        scored = [contender.attempts[row.row].scored for row in rows]
        return summarize(contender.program, title, None, scored, sum(row.seconds for row in scored))

    def _cautions(
        self, search: Search, winner: Contender, searched: Sequence[Example], tested: Sequence[Example]
    ) -> Iterator[str]:
        if not tested:
            return
        if search.is_cut_short and len(searched) < _FEW_ROWS:
            yield f"The budget allowed a search on only {len(searched)} rows, so luck had much of a say."
        if len(tested) < (held_out := len(rows_of(search.held_out))):
            yield f"The budget allowed a test on only {len(tested):,} of the {held_out:,} held-out rows."
        attempts = [attempt.scored for one in self.contenders for attempt in one.attempts.values()]
        if failed := [row.wrong for row in attempts if row.validity == "failed" and row.wrong]:
            first = failed[0]
            yield f"{len(failed):,} of the runs failed, and count as wrong. Row {first.row}: {first.error}"
        if waiting := sum(one.scored.validity == "waiting" for one in winner.attempts.values()):
            yield (
                f"With the winner, {waiting:,} of {len(winner.attempts):,} rows wait for a person. Each "
                "is scored by the output of the step whose `confidence` is read, or else as wrong."
            )


def _score(contender: Contender, rows: Sequence[Example]) -> Score | None:
    attempts = [contender.attempts[row.row] for row in rows if row.row in contender.attempts]
    if not attempts:
        return None
    verdicts = [whole_verdict(one.scored.marks) for one in attempts]
    calls = [call for one in attempts for call in one.calls.values()]
    cost = cost_of(calls)
    return Score(
        accuracy=Share(count=verdicts.count(True), total=len(verdicts) - verdicts.count(None)),
        failed=sum(one.scored.validity == "failed" for one in attempts),
        tokens_per_row=round(sum(call.tokens for call in calls) / len(attempts), 1),
        cost_per_row=None if cost is None else round(cost / len(attempts), 12),
    )


def _progress(candidate: Candidate) -> tuple[int, int]:
    accuracy = candidate.search.accuracy if candidate.search else Share(count=0, total=0)
    return accuracy.total, accuracy.count


def _why_untested(held_back: int) -> str:
    if held_back:
        return f"The search stopped, as it could compare no values fairly. {held_back_message(held_back)}"
    return "The budget is too small to test a winner on one held-out row."
