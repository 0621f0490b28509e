"""`each`: one step over a list."""

import re
from collections.abc import Awaitable, Callable, Mapping

from surestep.events import ItemStarted
from surestep.expr import Expression, ExpressionError
from surestep.interpreter.budget import ItemBudget
from surestep.interpreter.context import BranchState, Produced, Visit
from surestep.interpreter.fanout import side_by_side
from surestep.interpreter.judge import consult_hook
from surestep.interpreter.keys import Key
from surestep.interpreter.policies import report
from surestep.interpreter.stops import Degraded, Stop, Suspended
from surestep.interpreter.timing import Span
from surestep.interpreter.verdicts import verdict_on
from surestep.spec.compiled import Rule
from surestep.structured.gate import gate, with_item
from surestep.values import Json, dump_json

_Item = tuple[BranchState, ItemBudget, Mapping[str, list[Json]]]
"""What an item leaves behind, beside its outcome."""


async def run_each(
    visit: Visit, each: Expression, run_one: Callable[[Visit], Awaitable[Produced]]
) -> Produced:
    step, items = visit.step, each.evaluate(visit.scope)
    if not isinstance(items, list):
        raise ExpressionError(f"`each` must give a list, not {dump_json(items)[:200]}", each.position)
    outcomes, left_behind = _unchanged(visit)
    observer = visit.frame.run.observer
    carried = {"carry": step.carry.evaluate(visit.scope)} if step.carry else {}
    begun: set[str] | None = None

    async def run_item(index: int) -> Produced:
        nonlocal begun
        fork = visit.fork(f"{visit.id}.{index}", budget := ItemBudget({}, visit.budget))
        fork.scope = with_item(visit.scope, step.item_name, items[index], index) | carried
        fork.is_last &= not carried or index == len(items) - 1
        fork.calls, fork.is_item = {tool: [] for tool in visit.calls}, True
        if carried and index:
            fork.branch = left_behind[index - 1][0].fork()
        if fork.branch.replaying and not visit.frame.run.retell and not fork.has(fork.key("visit")):
            # Unless a crash cut it short, it is new: it starts now, and listeners hear of it.
            begun = _begun_items(visit) if begun is None else begun
            fork.branch.replaying = fork.id in begun
        left_behind[index] = fork.branch, budget, fork.calls
        span, produced = Span(fork), None
        try:
            fork.emit(ItemStarted, index=index, item=items[index])
            produced = await (run_one(fork) if observer is None else observer.around(fork, run_one(fork)))
            if carried and not produced.skipped:
                carried["carry"] = produced.output
            return produced
        finally:
            span.end(produced is not None, produced)

    try:
        if carried:
            stop = await _in_order(visit, len(items), run_item, outcomes)
        else:
            stop = await side_by_side(
                visit, visit.key("items"), len(items), step.concurrency, run_item, outcomes
            )
    finally:
        left_behind = dict(sorted(left_behind.items()))
        visit.branch.join([branch for branch, _, _ in left_behind.values()])
    if isinstance(stop, Suspended):
        if not carried:
            visit.frame.run.journal.checkpoints[visit.id] = outcomes, left_behind
        raise stop
    for _, _, made in left_behind.values():
        for tool, calls in made.items():
            visit.calls[tool] += calls
    ended = {
        index: outcome for index, outcome in sorted(outcomes.items()) if not isinstance(outcome, Suspended)
    }
    visit.items = [_entry(items[index], index, outcome) for index, outcome in ended.items()]
    scores = [outcome.confidence if isinstance(outcome, Produced) else 0.0 for outcome in ended.values()]
    if step.has_confidence:
        visit.items = [
            entry | {"confidence": score} for entry, score in zip(visit.items, scores, strict=True)
        ]
    if stop:
        raise stop
    kept = [outcome for outcome in ended.values() if isinstance(outcome, Produced) and not outcome.skipped]
    produced = Produced([one.output for one in kept], "\n\n".join(one.text for one in kept if one.text))
    if carried:
        produced = Produced(kept[-1].output, kept[-1].text) if kept else _first_carry(visit, carried["carry"])
    produced.error = next((entry["error"] for entry in visit.items if entry["error"]), None)
    produced.confidence = min((score for score in scores if score is not None), default=None)
    if problems := await consult_hook(visit, Key("response", visit.id), produced, produced.error is not None):
        # The step's policies are for one item, so none of them can take over here.
        rejection = Degraded.invalid("The list of outputs", problems)
        report(visit, rejection)
        raise rejection
    return produced


def _begun_items(visit: Visit) -> set[str]:
    """The ids of those that have anything in the journal."""
    item_id = re.compile(rf"{re.escape(visit.id)}\.\d+")
    return {found[0] for key in visit.frame.run.journal.entries if (found := item_id.match(key))}


async def _in_order(
    visit: Visit, count: int, work: Callable[[int], Awaitable[Produced]], outcomes: dict[int, Produced | Stop]
) -> Stop | None:
    """Unlike `side_by_side`, it starts no item after one that waits."""
    for index in range(count):
        await visit.frame.run.share_the_loop()
        try:
            outcomes[index] = await work(index)
        except Stop as stop:
            outcomes[index] = stop
            return stop
    return None


def _first_carry(visit: Visit, value: Json) -> Produced:
    """It is the output where no item gave one, so it passes the schema, and the rules that need no item."""
    step = visit.step
    of_an_item = {step.item_name, "index"}
    rules = [rule for rule in step.rules if not _names_in(rule) & of_an_item]
    scope = {**visit.scope, "carry": value, "text": "", "calls": visit.calls}
    verdict = verdict_on(
        visit, visit.key("verdict", "carry"), value, lambda: gate(value, step.output, rules, scope)
    )
    if not verdict.ok:
        invalid = Degraded.invalid(
            "No item gave an output, and the first `carry`", verdict.problems, dump_json(value)
        )
        report(visit, invalid)
        raise invalid
    return Produced(verdict.value)


def _names_in(rule: Rule) -> frozenset[str]:
    read = rule.check.names | rule.message.names
    return read if rule.each is None else read - {rule.item_name, "index"} | rule.each.names


def _unchanged(visit: Visit) -> tuple[dict[int, Produced | Stop], dict[int, _Item]]:
    """The items that an answer has no bearing on, as the last stretch left them.

    Replaying them all for each answer would take time in the square of their number.
    """
    run = visit.frame.run
    outcomes, left_behind = run.journal.checkpoints.pop(visit.id, ({}, {}))
    if not run.answered:
        return {}, {}
    for index, outcome in list(outcomes.items()):
        if isinstance(outcome, Suspended) and outcome.may_end(run.answered, run.journal.clock):
            del outcomes[index], left_behind[index]
            continue
        branch, spent, _ = left_behind[index]
        branch.replaying = True
        if spent.model_calls or spent.reused_calls or spent.steps:
            ItemBudget({}, visit.budget).spend(spent)
    return outcomes, left_behind


def _entry(item: Json, index: int, outcome: Produced | Stop) -> Json:
    output = outcome.output if isinstance(outcome, Produced) else None
    return {"item": item, "index": index, "output": output, "error": outcome.error}
