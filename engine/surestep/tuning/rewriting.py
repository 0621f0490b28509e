"""New wordings of an instruction, from the workflow `rewrite.yaml`. Its runs are stored and reused."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from surestep.api.loading import load
from surestep.api.variants import with_settings
from surestep.errors import UsageError
from surestep.evaluation.row_runner import RowRunner
from surestep.evaluation.runs import TrialRuns
from surestep.evaluation.scoring import Scored, Watch
from surestep.hosts.options import Options
from surestep.hosts.savings import Savings
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program, PromptStep
from surestep.values import dump_json, shorten

MISTAKES_SHOWN = 8
_MOST_WORDINGS = 4
_LONGEST_TEXT = 2_000
_PRICES = {"input_price": "input_cost_per_token", "output_price": "output_cost_per_token"}


@dataclass(frozen=True, slots=True)
class Rewriter:
    var: str
    program: Program
    options: Options

    async def propose(
        self, runner: RowRunner, instruction: str, tried: Sequence[str], wrong: Sequence[Scored]
    ) -> Result:
        question = {"instruction": instruction, "tried": list(tried), "mistakes": list(map(_mistake, wrong))}
        with TrialRuns(self.program, self.options, runner.host, runner.fresh, Savings()) as runs:
            return await runs.start(question, runner.watched(self.program, self.options, Watch()))


def wordings_in(result: Result) -> list[str]:
    """Without those that no var can hold."""
    proposed = (one.strip() for one in (result.structured or {}).get("wordings", ()))
    return list(dict.fromkeys(one for one in proposed if one and "{{" not in one))[:_MOST_WORDINGS]


def rewriter_for(var: str, today: Program, options: Options, chosen: Options) -> Rewriter:
    """Unless `chosen` names a model, it is that of the workflow's first prompt, on the same server."""
    prices = {}
    if chosen.model is None:
        steps = [step for step in today.steps.values() if isinstance(step, PromptStep)]
        settings = next(
            (step.models[0] for step in steps if options.model or not step.models[0].varies), None
        )
        if settings is None:
            raise UsageError("The workflow names no model that could rewrite. Give one with --rewrite-model.")
        target = options.targets.of(settings, is_first=True)
        prices = {name: target.params[param] for name, param in _PRICES.items() if param in target.params}
        api_base = chosen.api_base or target.api_base
        api_key = target.params.get("api_key") if api_base == target.api_base else None
        chosen = Options(model=target.name, api_base=api_base, api_key=api_key)
    program = load(Path(__file__).with_name("rewrite.yaml")).program
    return Rewriter(var, with_settings(program, "priced" if prices else "", prices), chosen)


def _mistake(row: Scored) -> dict[str, str]:
    missed = [mark for mark in row.marks if mark.verdict.is_right is False]
    parts = {
        "input": row.example.written,
        "expected": {mark.label.name: mark.verdict.reason or mark.label.value for mark in missed},
        "actual": {mark.label.name: mark.actual for mark in missed},
    }
    return {name: shorten(dump_json(part), _LONGEST_TEXT) for name, part in parts.items()}
