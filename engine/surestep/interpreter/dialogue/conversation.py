"""One visit's exchange with a model: tool turns, a person's messages and repairs, until there is a value."""

from dataclasses import dataclass

from surestep.errors import TRANSIENT
from surestep.events import ModelCalled, ModelFallback, ModeLowered, StructuredRepairAttempt
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.dialogue.answer_stream import AnswerStream
from surestep.interpreter.dialogue.readings import turn_of
from surestep.interpreter.dialogue.repair import repair_turns
from surestep.interpreter.dialogue.tool_turn import ToolTurns
from surestep.interpreter.dialogue.turn import Turn
from surestep.interpreter.digests import of_model_call, of_question
from surestep.interpreter.effects import Failed, ModelCall, Outcome, Question, Replied
from surestep.interpreter.judge import judge
from surestep.interpreter.keys import Key
from surestep.interpreter.people import wait_for_person
from surestep.interpreter.retry import with_retries
from surestep.interpreter.stops import Degraded, Errored, Trouble
from surestep.model import Message
from surestep.problems import Problem
from surestep.spec.compiled import PromptStep
from surestep.structured.asking.instructions import FINAL_TOOL
from surestep.structured.asking.request import build_request
from surestep.structured.asking.terms import OfferedTool
from surestep.values import Json, dump_json

_NONE_REFUSED: frozenset[str] = frozenset()


class ModelGaveUp(Degraded):
    """This model has no valid reply to give. Another might."""


@dataclass(slots=True)
class Delivery:
    """A valid value, and how it came."""

    produced: Produced
    replied: Replied
    repaired: bool
    mended: bool


class Conversation:
    def __init__(
        self,
        visit: Visit,
        step: PromptStep,
        tools: tuple[OfferedTool, ...],
        history: list[Message],
        prompt_index: int,
    ) -> None:
        self.visit = visit
        self.step = step
        self.tools = tools
        self.history = history
        """Without the rejected replies."""
        self.prompt_index = prompt_index
        self.answer = AnswerStream(visit, step)
        self._tool_turns = ToolTurns(visit, step, tools) if tools else None
        self._failed_keys: list[Key] = []

    async def hold(self) -> Delivery:
        """Turns to each fallback in order, while there is no value."""
        last = len(self.step.models) - 1
        try:
            for choice in range(last):
                try:
                    return await self._talk_to(choice)
                except (ModelGaveUp, Errored) as trouble:
                    if isinstance(trouble, Errored) and trouble.kind not in TRANSIENT:
                        raise
                    self.visit.emit(ModelFallback, error=trouble.message, problems=trouble.problems)
            return await self._talk_to(last)
        except Trouble as trouble:
            trouble.text = self.answer.text
            raise

    async def _talk_to(self, choice: int) -> Delivery:
        """Talks to one of the step's models, from wherever the one before it got to."""
        visit, step = self.visit, self.step
        self.answer.kept = False
        if self._tool_turns:
            self._tool_turns.hand_over()
        # Only the latest rejected reply is shown again, so the request does not grow.
        repair: tuple[Message, ...] = ()
        attempts = turns = 0
        while True:
            key = visit.next_key("model")
            replied = await self._ask(key, choice, repair)
            if replied is None:
                continue
            turn = turn_of(visit, key, replied, step, self.tools)
            if turn.reply.finish == "refusal":
                self.answer.settle(self.answer.text)
                reason = f": {turn.reply.text[:500]}" if turn.reply.text else "."
                raise ModelGaveUp("refusal", f"The model refused to answer{reason}", reply=turn.reply.text)
            if self._tool_turns and any(call.name != FINAL_TOOL or not step.output for call in turn.calls):
                turns += 1
                repair = ()
                await self._use_tools(self._tool_turns, turn)
                if turn.reading is None:
                    if turns >= step.max_turns:
                        raise Degraded("max_turns", f"The model was still calling tools after {turns} turns.")
                    continue
            elif step.chat and turn.reading is None and turn.text.strip() and turn.reply.finish == "stop":
                await self._hear_person(turn)
                repair, attempts, turns = (), 0, 0
                continue
            try:
                return await self._deliver(turn, replied, repaired=attempts > 0)
            except Degraded as rejection:
                if attempts >= step.repairs:
                    raise ModelGaveUp(
                        "cut_off" if turn.reply.finish == "length" else "invalid_output",
                        rejection.message,
                        rejection.problems,
                        rejection.reply,
                    ) from None
                attempts += 1
                details = {"error": rejection.message, "problems": rejection.problems}
                visit.emit(StructuredRepairAttempt, attempt=attempts, **details)
                repair = repair_turns(visit, step, replied.plan, turn, rejection)

    async def _ask(self, key: Key, choice: int, repair: tuple[Message, ...]) -> Replied | None:
        """None if the provider refused a feature, and the model is to be asked again without it."""
        visit, step, run = self.visit, self.step, self.visit.frame.run
        messages = (*self.history, *repair)
        model_scope = step.models[choice].read_from(visit.scope)
        model = (step.id + dump_json(model_scope) if model_scope else step.id), choice
        refused = run.refused.get(model, _NONE_REFUSED)

        digest = of_model_call(step, self.tools, messages)

        async def request(attempt_key: Key) -> Outcome:
            on_chunk = self.answer.listener()
            call = ModelCall(
                step,
                visit.name,
                messages,
                self.prompt_index,
                self.tools,
                attempt_key,
                choice,
                refused,
                on_chunk,
                model_scope,
                bool(model_scope) and run.needs_prices,
                visit.wants_probability,
                visit.vote,
            )
            outcome = visit.recall(attempt_key, digest)
            if outcome is None and run.earlier and (outcome := await visit.reusable(call, digest)):
                visit.note(attempt_key, outcome, digest)
            if outcome is not None and outcome.origin is not None:
                visit.budget.spend_call(is_reused=True)
            else:
                outcome = await visit.pay_for(call, digest)
            if self.answer.fault:
                raise self.answer.fault
            if not isinstance(outcome, Replied):
                self.answer.settle(self.answer.text)
            if visit.heard:
                _tell(visit, call, outcome)
            return outcome

        try:
            outcome = await with_retries(visit, key, step.retries, run.in_turn(request))
        except Errored as error:
            self._failed_keys += error.retry_keys
            error.retry_keys = self._failed_keys
            raise
        if isinstance(outcome, Replied):
            self._failed_keys = []
            return outcome
        assert isinstance(outcome, Failed) and outcome.refused
        self._failed_keys.append(key)
        # Other items may have met refusals meanwhile.
        run.refused[model] = run.refused.get(model, _NONE_REFUSED) | {outcome.refused}
        visit.emit(ModeLowered, model=outcome.model, error=outcome.message)
        return None

    async def _use_tools(self, tool_turns: ToolTurns, turn: Turn) -> None:
        """A `final_response` among the calls is judged afterwards."""
        finals = tuple(call for call in turn.calls if call.name == FINAL_TOOL and self.step.output)
        if not finals:
            self.answer.kept = False
            self.answer.settle("")
        answers, stop = await tool_turns.run([call for call in turn.calls if call not in finals])
        answers += [Message("tool", "Received.", answers=call, from_engine=True) for call in finals]
        by_call = {answer.answers: answer for answer in answers}
        self.history += [turn.as_message(), *(by_call[call] for call in turn.calls)]
        if stop:
            raise stop
        turn.in_history = True

    async def _hear_person(self, turn: Turn) -> None:
        visit = self.visit
        self.answer.settle(turn.text)
        self.history.append(Message("assistant", turn.reply.text, native=turn.reply.native))
        question = Question(visit.next_key("message"), "chat", turn.text, None, of_question(turn.text, None))
        said = await wait_for_person(visit, question, _message)
        self.history.append(Message("user", said))
        self.answer.next_turn()

    async def _deliver(self, turn: Turn, replied: Replied, repaired: bool) -> Delivery:
        visit, step, answer = self.visit, self.step, self.answer
        if step.output and (step.answer or step.chat) and not answer.kept:
            answer.settle(turn.text)
            answer.kept = bool(turn.text) and turn.reply.finish == "stop"
        try:
            _require_readable(turn)
            if turn.reading:
                produced = await judge(visit, turn.reading.value, "The reply", answer.text, turn.written)
            else:
                produced = await judge(visit, turn.text, "The reply", turn.text, turn.written)
        except Degraded:
            if not step.output:
                answer.settle("")
            raise
        if not step.output:
            answer.settle(turn.text)
        mends = turn.reading.mends if turn.reading else frozenset()
        # Some providers can only say "absent" as null: that is the way back from the wire, not sloppiness.
        mended = bool(mends - {"null"} if replied.plan.mode == "schema" else mends)
        if step.memory and not turn.in_history:
            said = f"{answer.text}\n{dump_json(produced.output)}".strip() if step.output else turn.text
            self.history.append(Message("assistant", said))
        return Delivery(produced, replied, repaired, mended)


async def _message(answer: Json) -> str:
    if not isinstance(answer, str) or not answer.strip():
        raise Degraded.invalid("The answer", [Problem("", "must be text that is not blank")])
    return answer


def _require_readable(turn: Turn) -> None:
    if turn.reply.finish == "length":
        raise Degraded("cut_off", "The reply was cut off before its end.", reply=turn.reply.text)
    if turn.reply.finish == "malformed":
        problem = Problem("", "it has a tool call or JSON that the provider could not read")
        raise Degraded.invalid("The reply", [problem], turn.reply.text)
    if turn.faults:
        raise Degraded.invalid("The reply", turn.faults, turn.written)


def _tell(visit: Visit, call: ModelCall, outcome: Outcome) -> None:
    if not isinstance(outcome, Replied | Failed) or outcome.plan is None:
        return
    if outcome.plan.lowered and call.key.text.endswith(":model.1") and not call.vote:
        visit.emit(ModeLowered, model=outcome.model, error=outcome.plan.lowered)
    request = build_request(call, outcome.plan, {})
    ending = {"reply": outcome.reply} if isinstance(outcome, Replied) else {"error": outcome.message}
    how = {"mode": outcome.plan.mode, "reused": outcome.origin is not None, "vote": call.vote}
    visit.emit(ModelCalled, model=outcome.model, request=request, **how, **ending)
