"""The most that one run can take: every loop at its `max`, and every repair, retry and fallback used up."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from surestep.adapters.shots.batches import MOST_BYTES, most_batches
from surestep.cost.bounds import ONE, ZERO, Most, Usage, Work, greatest
from surestep.cost.expressions import Scope, size_of, size_of_value
from surestep.cost.paths import Paths
from surestep.cost.prices import Price, Prices
from surestep.cost.requests import Requests
from surestep.cost.schemas import size_of_schema
from surestep.cost.scopes import Scopes, passed
from surestep.cost.sizes import CHARACTER_BYTES, Exact, Size, either
from surestep.hosts.options import Options
from surestep.interpreter.dialogue.tool_turn import CALLS_PER_TURN
from surestep.spec.compiled import (
    CallStep,
    Flow,
    ParallelStep,
    Program,
    PromptStep,
    Step,
    Tool,
    WorkflowSource,
    WorkflowStep,
)
from surestep.spec.shot_rows import read_shots, reading_of
from surestep.values import Json


@dataclass(frozen=True)
class Counter:
    """Without `faults`, every call gives a valid answer the first time."""

    program: Program
    options: Options
    faults: bool = True

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.options.targets)

    def of_any_run(self) -> "FlowCount":
        flow = self.program.flow
        return FlowCount(self, flow, self.input_of(flow), self.options.limits)

    def of_run(self, input: Json) -> "FlowCount":
        """`input` has passed the gate."""
        return FlowCount(self, self.program.flow, Exact(input), self.options.limits)

    def input_of(self, flow: Flow) -> Size:
        if flow.input is None:
            return Size(Most.unbounded(flow.position, "`input` may be of any size. Give it a schema."))
        return size_of_schema(self.program, flow.input, "input", flow.position)


class FlowCount:
    """Of one call of a workflow. `limits` replace the file's. The engine's default limits don't count."""

    def __init__(self, counter: Counter, flow: Flow, input: Size, limits: Mapping[str, float]) -> None:
        self._counter, self._faults, self._prices = counter, counter.faults, counter.prices
        self.limits = {**flow.limits, **limits}
        self.paths = Paths(flow, input, counter.faults)
        self._scopes = Scopes(counter.program, self.paths, input, self._reply_bytes)
        self._requests = Requests(counter.program, self.paths, self._scopes, counter.faults)
        self._visit = {
            name: self._of_step(step, self._scopes.of_step(step))
            for name, step in flow.steps.items()
            if name in self.paths.reached
        }

    @cached_property
    def total(self) -> Work:
        work = self.paths.dearest(self._visit)
        if "steps" in self.limits:
            dearest = reduce(operator.or_, self._visit.values()) * Most(math.ceil(self.limits["steps"]))
            own_tool_calls = work.own_tool_calls & dearest.own_tool_calls
            work = replace(work, always=work.always & dearest.always, own_tool_calls=own_tool_calls)
        return self._limited(work)

    def of_step(self, name: str) -> tuple[Most, Usage]:
        """Its visits, and what they take together."""
        visits = self.paths.visits(name) if name in self._visit else ZERO
        visits &= math.ceil(self.limits["steps"]) if "steps" in self.limits else visits
        return visits, self._limited(self._visit.get(name, Work()) * visits).usage

    def _limited(self, work: Work) -> Work:
        """Tokens and dollars are looked at before each call, so the calls under way take a run past them."""
        most, limits = work.usage, self.limits
        under_way = work.per_reply.cost * work.at_once
        if "model_calls" in limits:
            calls = most.model_calls & math.ceil(limits["model_calls"])
            tool_calls = work.own_tool_calls + calls * work.per_reply.tool_calls
            most = Usage(calls, tool_calls, calls * work.per_reply.cost) & most
        if "cost" in limits:
            most = replace(most, cost=(under_way + limits["cost"]) & most.cost)
        if "tokens" in limits:
            most = replace(most, cost=(under_way + work.per_token * limits["tokens"]) & most.cost)
        return work if most == work.usage else replace(work, always=most, at_first=Usage())

    def _of_step(self, step: Step, scope: Scope) -> Work:
        if step.each is None:
            return self._of_item(step, scope)
        items, width = size_of(step.each, scope), 1 if step.carry else step.concurrency
        if not (isinstance(items, Exact) and isinstance(items.value, list)):
            count, inner = self._scopes.of_any_item(step, scope)
            return self._of_item(step, inner).side_by_side(count, width)
        works = [
            self._of_item(step, self._scopes.of_item(step, scope, items, Exact(one))) for one in items.value
        ]
        total, together = sum(works, Work()), items.length & width
        at_first = (
            total.at_first & reduce(operator.or_, (work.at_first for work in works), Usage()) * together
        )
        # Items may take different ways through a workflow that they call, and so each meet something new.
        is_alike = isinstance(step, PromptStep) and not step.tools
        return replace(
            total, at_first=at_first if is_alike else total.at_first, at_once=total.at_once * together
        )

    def _of_item(self, step: Step, scope: Scope) -> Work:
        match step:
            case PromptStep():
                models = range(len(step.models) if self._faults else 1)
                sample = sum((self._of_model(step, choice, scope) for choice in models), Work())
                return sample.side_by_side(Most(step.votes or 1), step.concurrency) + self._of_shots(step)
            case CallStep():
                return self._of_tool(step, step.tool, size_of_value(step.args, scope) if step.args else None)
            case WorkflowStep():
                return self._of_called(step.workflow, size_of_value(step.args, scope) if step.args else None)
            case ParallelStep():
                return reduce(
                    Work.beside, (self._of_step(one, scope) for one in step.branches.values()), Work()
                )
        return Work()

    def _of_model(self, step: PromptStep, choice: int, scope: Scope) -> Work:
        repairs, tries = step.repairs * self._faults, self._tries(step)
        turns = Most(step.max_turns if step.tools else 1)
        if step.chat:
            lack = (
                f"`{step.name}` is a chat, which lasts as long as the person likes. Set `limits.model_calls`."
            )
            turns = Most.unbounded(step.position, lack)
        prices = self._prices.of_step(step, choice, scope)
        first = greatest(self._of_reply(step, scope, price, is_repair=False) for price in prices)
        later = (
            greatest(self._of_reply(step, scope, price, is_repair=True) for price in prices)
            if repairs
            else ZERO
        )
        work = Work(
            Usage((turns + repairs) * tries, cost=first * turns + later * repairs),
            at_once=ONE,
            per_reply=Usage(cost=first | later),
            per_token=greatest(price.per_token for price in prices),
        )
        refusals = Usage(Most(_refusable(step) * tries * self._faults))
        # A refusal is remembered for the rest of the run, but only for the same values of a `model`.
        work += Work(refusals) if step.models[choice].varies else Work(at_first=refusals)
        if not step.tools:
            return work
        call = reduce(operator.or_, (self._of_tool(step, tool, None) for tool in step.tools.values()))
        turn = call.side_by_side(Most(CALLS_PER_TURN), step.concurrency)
        per_reply = turn.per_reply | Usage(tool_calls=turn.own_tool_calls)
        # A reply that is repaired may call tools too, beside its value.
        tool_turns = turn * (turns + repairs * bool(step.output))
        return work + replace(tool_turns, own_tool_calls=ZERO, per_reply=per_reply)

    def _of_reply(self, step: PromptStep, scope: Scope, price: Price, is_repair: bool) -> Most:
        if price.of_tokens == ZERO:
            return ZERO
        read = self._requests.first(step, scope, price.capabilities)
        return price.of(read + self._requests.repair(step, scope) if is_repair else read, price.written)

    def _reply_bytes(self, step: PromptStep) -> Most:
        """Another model may take more tokens for the same text, so each counts as a whole character."""
        flow_step = self.paths.flow.steps.get(step.name)
        scope = self._scopes.of_step(step) if flow_step is step else {}
        varies = any(settings.varies for settings in step.models)
        if varies and step.each and flow_step is step:
            scope = {**scope, step.item_name: either([size_of(step.each, scope).item()])}
        prices = (self._prices.of_step(step, choice, scope) for choice in range(len(step.models)))
        return greatest(price.written for options in prices for price in options) * CHARACTER_BYTES

    def _of_shots(self, step: PromptStep) -> Work:
        """The rows are embedded once, and each visit embeds its own text."""
        if (price := self._prices.of_embedder(step)) is None:
            return Work()
        batches, size, largest = most_batches(
            [row.text for row in read_shots(reading_of(self._counter.program, step)).rows]
        )
        tries = self._tries(step)
        return Work(
            Usage(Most(tries), cost=price.of(Most(MOST_BYTES), ZERO)),
            Usage(Most(batches * tries), cost=price.of(Most(size), ZERO)),
            ONE,
            per_reply=Usage(cost=price.of(Most(max(largest, MOST_BYTES)), ZERO)),
            per_token=price.per_token,
        )

    def _of_tool(self, step: Step, tool: Tool, args: Size | None) -> Work:
        if isinstance(tool.source, WorkflowSource):
            given = None if tool.input and tool.input is not tool.source.flow.input else args
            return Work(Usage(tool_calls=ONE), own_tool_calls=ONE) + self._of_called(tool.source.flow, given)
        calls = Most(self._tries(step) if tool.idempotent else 1)
        return Work(Usage(tool_calls=calls), own_tool_calls=calls)

    def _of_called(self, flow: Flow, args: Size | None) -> Work:
        input = self._counter.input_of(flow)
        return FlowCount(self._counter, flow, passed(args, input, flow.input) if args else input, {}).total

    def _tries(self, step: Step) -> int:
        return 1 + step.retries * self._faults


def _refusable(step: PromptStep) -> int:
    """How many features a provider may refuse, each at the price of a call, before a weaker mode does."""
    is_structured = bool(step.output or step.tools)
    is_native = is_structured and step.mode != "prompted"
    features = {
        "system": bool(is_structured or step.system or step.chat or step.answer),
        "schema": is_native and step.mode != "schema",
        "tools": is_native,
        "tool_choice": is_native and bool(step.output) and not step.chat,
        "logprobs": step.reads_confidence and (step.votes or 1) == 1,
    }
    return sum(features.values())
