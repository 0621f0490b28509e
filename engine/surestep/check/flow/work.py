"""A step's work, up to its routes: `each`, its kind's own part, its policies and its rules."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from surestep.check.flow.choices import check_choices
from surestep.check.flow.items import check_each
from surestep.check.flow.kinds import DEGRADED, KINDS, OWN_SCHEMA, Done, calls_of
from surestep.check.flow.step_rules import check_rules
from surestep.check.infer import names
from surestep.check.infer.assignability import check_type, check_value
from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.infer.templates import check_template, type_of_value
from surestep.check.types.atoms import (
    BOOLEAN,
    COUNT,
    FALSE,
    FAULTY,
    NEVER,
    NULL,
    TEXT,
    TRUE,
    Number,
    Type,
    bounds,
    list_of,
    record,
    unknown,
)
from surestep.check.types.constants import types_of
from surestep.check.types.lattice import union, widen
from surestep.check.types.narrowing import by_truth, lengths
from surestep.check.types.schemas import type_for_schema, type_of_schema
from surestep.expr import ConstantValue, Expression, ObjectValue
from surestep.spec.compiled import Fail, Flow, Goto, Policy, Route, Skip, Step, Substitute

_CARRY_ROUNDS = 8
_ERRORS = {"degrade": names.DEGRADE_ERROR, "on_error": names.CALL_ERROR}


class Jump(NamedTuple):
    """A `goto` that a run may take."""

    edge: Route | Policy
    to: str
    scope: Scope
    state: Type
    how: str


@dataclass
class Work:
    log: Log
    result_of: Callable[[Flow], Type]
    jumps: list[Jump] = field(default_factory=list)
    """Those of policies, the branches' too."""

    def perform(self, step: Step, scope: Scope) -> Done:
        return self._one(step, scope) if step.each is None else self._each(step, step.each, scope)

    def jump(self, edge: Route | Policy, goto: Goto, scope: Scope, how: str) -> Jump:
        check_template(goto.message, scope, self.log)
        state = type_of_value(goto.state, scope, self.log) if goto.state else names.NO_STATE
        for member in goto.state.members.values() if isinstance(goto.state, ObjectValue) else ():
            if isinstance(member, ConstantValue) and member.value == "output":
                self.log.constants.append((member, scope, ["output"]))
        return Jump(edge, goto.step, scope, state, how)

    def check_max(self, edge: Route | Policy, scope: Scope) -> None:
        if isinstance(edge.max, Expression):
            fixed = Scope.of(input=scope.read("input"), **types_of(edge.max.constants))
            only_input = replace(fixed, is_dead=scope.is_dead)
            self.log.enter(edge.max, only_input)
            if edge.max.ast:
                ExpressionChecker(edge.max, self.log).needing(
                    edge.max.ast, only_input, (Number,), "`max` must be a number"
                )

    def _each(self, step: Step, each: Expression, scope: Scope) -> Done:
        source, inner = check_each(each, step.item_name, scope, self.log)
        first = type_of_value(step.carry, scope, self.log) if step.carry else NEVER
        if step.carry:
            inner = inner.bind(carry=self._carried(step, first, inner))
        one = self._one(step, inner)
        output, length = one.scope.read("output"), union(*lengths(source))
        is_degraded = one.skips or bool(by_truth(one.scope.read(DEGRADED), True))

        def entry(form: str, held: Type, error: Type) -> Type:
            scored = {"confidence": names.CONFIDENCE} if step.has_confidence else {}
            return record(
                form, item=inner.read(step.item_name), index=COUNT, output=held, error=error, **scored
            )

        error = union(*_ERRORS.values())
        given = union(
            entry("given", output, NULL), entry("stood in", output, error) if is_degraded else NEVER
        )
        with_lost = union(given, entry("lost", NULL, error))
        whole = list_of(output, COUNT if one.skips else length)
        if step.carry:
            whole = output
            if one.skips or bounds(length)[0] < 1:
                whole = type_of_schema(step.output) if step.output else union(output, first)
                if step.output:
                    lead = "If no item gives an output, this is the step's own, but it"
                    check_type(
                        first,
                        step.carry.position,
                        self.log,
                        type_for_schema(step.output),
                        OWN_SCHEMA,
                        step.carry,
                        lead,
                    )
        done = scope.bind(
            output=whole,
            text=TEXT,
            calls=calls_of(step),
            **{DEGRADED: BOOLEAN if is_degraded else FALSE},
        )
        items = list_of(with_lost if one.skips else given, length)
        return Done(done, one.failures, False, items, list_of(with_lost), bounds(length)[0] < 1)

    def _carried(self, step: Step, first: Type, scope: Scope) -> Type:
        """All that `carry` can be, from the first item to the last."""
        if step.output:
            return union(first, type_of_schema(step.output))
        carried = first
        for _ in range(_CARRY_ROUNDS):
            given = Work(Log(), self.result_of)._one(step, scope.bind(carry=carried)).scope.read("output")
            if given.is_faulty:
                # The pass that counts reports it.
                return carried
            grown = widen(carried, union(carried, given), ())
            if grown == carried:
                return carried
            carried = grown
        return unknown(f"the `carry` of `{step.name}` changes its shape. Give the step an `output`", step)

    def _one(self, step: Step, scope: Scope) -> Done:
        product = KINDS[type(step)](self, step, scope)
        failures = set(product.failures) | ({"degrade"} if step.output or step.rules else set())
        outcomes = (
            [(product.output, product.calls or calls_of(step), product.degraded)] if product.output else []
        )
        skips = False
        for name, policy in (("degrade", step.degrade), ("on_error", step.on_error)):
            if policy is None:
                continue
            is_needed = name in failures
            inner = scope.bind(error=_ERRORS[name], calls=calls_of(step))
            inner = inner if is_needed else replace(inner, is_dead=True)
            if (value := self._policy(step, name, policy, inner)) and is_needed:
                outcomes.append((value, calls_of(step), TRUE))
            skips |= is_needed and isinstance(policy.action, Skip)
            if policy.max is None:
                failures.discard(name)
        declared = step.output and type_of_schema(step.output)
        scopes = [
            scope.bind(output=declared or output, text=TEXT, calls=calls, **{DEGRADED: degraded})
            for output, calls, degraded in outcomes
        ]
        # A policy's value is not held to the choices.
        if step.choices:
            listed, chosen = check_choices(step, declared or FAULTY, scope, self.log)
            if product.output:
                scopes[0] = check_rules(tuple(chosen), scopes[0].bind(output=listed), Log())
        cases = [case for one in scopes for case in one.cases]
        return Done(check_rules(step.rules, scope.having(cases), self.log), frozenset(failures), skips)

    def _policy(self, step: Step, name: str, policy: Policy, scope: Scope) -> Type:
        """The value that stands in, if one does."""
        self.check_max(policy, scope)
        action = policy.action
        if self.log.loop and isinstance(action, Goto) and action.step not in self.log.loop:
            return NEVER
        if isinstance(action, Substitute):
            return check_value(action.value, scope, self.log, step.output, OWN_SCHEMA)
        if isinstance(action, Fail):
            check_template(action.message, scope, self.log)
        elif isinstance(action, Goto):
            jump = self.jump(policy, action, scope, name)
            self.jumps += [] if scope.is_dead else [jump]
        return NEVER
