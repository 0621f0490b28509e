"""Performs a `ModelCall`: plans it for the model in hand, sends it once, and makes the reply safe to keep."""

import asyncio
from dataclasses import replace

from surestep.adapters.failures import failure_of
from surestep.adapters.masking import MaskedStream, Secrets
from surestep.adapters.models.attachments import resolve_attachment
from surestep.adapters.models.sampling import params_for_vote
from surestep.adapters.models.scoring import probability_in
from surestep.adapters.models.usage import with_token_counts
from surestep.adapters.responders import Responders
from surestep.adapters.targets import NoModelError, Target, Targets
from surestep.errors import CallError, SurestepError, UnsupportedError, UsageError
from surestep.interpreter.effects import (
    ModelCall,
    Outcome,
    Replied,
)
from surestep.model import Capabilities, Model, ModelReply, ModelRequest, ToolCall
from surestep.spec.attachments import require_data_url
from surestep.spec.compiled import Mode, Program
from surestep.spec.sandbox import is_closed
from surestep.structured.asking.plan import can_do_without, choose_plan
from surestep.structured.asking.request import build_request
from surestep.structured.asking.terms import Plan
from surestep.structured.reader import MAX_REPLY_LENGTH
from surestep.values import Json, as_unicode


class ModelCaller:
    def __init__(
        self, program: Program, chosen: Targets, responders: Responders, secrets: Secrets, mode: Mode | None
    ) -> None:
        self._sandbox = program.bundle.sandbox
        self._chosen = chosen
        self._responders = responders
        self._secrets = secrets
        self._mode = mode

    async def call(self, call: ModelCall) -> Outcome:
        step = call.step
        target = self._target(call)
        if call.needs_price:
            await target.require_price()
        name = self._secrets.mask(target.name)
        mode = self._mode or step.mode
        plan: Plan | None = None
        try:
            if not target.prepared and hasattr(target.model, "prepare"):
                await target.model.prepare()
                target.prepared = True
            call = await self._attached(call)
            plan = choose_plan(step, call.tools, mode, target.capabilities, call.refused, call.wants_logprobs)
            stream = MaskedStream(self._secrets, call.on_chunk) if call.on_chunk else None
            params = params_for_vote(target.params, call.vote)
            request = build_request(call, plan, params, stream.feed if stream else None)
            reply = await _complete(target.model, request)
            if not isinstance(reply, ModelReply):
                raise UsageError(f"`{name}` must return a ModelReply, not {type(reply).__name__}.")
            if stream:
                stream.flush()
            reply = with_token_counts(reply, request)
            if reply.cost is None and target.capabilities.priced:
                reply = replace(reply, estimated=True)
            responder = self._responders.of_model(target, mode, call)
            probability = probability_in(Replied(name, plan, reply), call) if plan.logprobs else None
            return Replied(name, plan, self._secrets.mask_reply(_storable(reply)), responder, probability)
        except Exception as error:
            # A model object is a user's code, and may raise anything.
            failure = failure_of(
                error, self._secrets, "bad_request", "" if isinstance(error, SurestepError) else f"`{name}` "
            )
            failure.model, failure.plan = name, plan
            if isinstance(error, UnsupportedError) and plan and can_do_without(error.feature, plan, mode):
                failure.refused = error.feature
            return failure

    async def responder_of(self, call: ModelCall) -> str | None:
        try:
            target = self._target(call)
            return self._responders.of_model(target, self._mode or call.step.mode, await self._attached(call))
        except SurestepError:
            return None  # The call itself meets the same error.

    def would_score(self, call: ModelCall) -> bool:
        """Whether the model would be asked for token probabilities."""
        if not call.wants_logprobs or "logprobs" in call.refused:
            return False
        return self._target(call).capabilities.logprobs

    def preview(self, call: ModelCall) -> tuple[str, str, ModelRequest]:
        """The model's name, the mode and the request, with secrets masked."""
        try:
            target = self._target(call)
            name, can, params = target.name, target.capabilities, target.params
        except NoModelError:
            name, can, params = "(none named)", Capabilities(), {}
        plan = choose_plan(call.step, call.tools, call.step.mode, can, call.refused, call.wants_logprobs)
        params = params_for_vote(params, call.vote)
        return self._secrets.mask(name), plan.mode, build_request(call, plan, self._secrets.mask(params))

    def _target(self, call: ModelCall) -> Target:
        return self._chosen.of_step(call.step, call.choice, call.model_scope)

    async def _attached(self, call: ModelCall) -> ModelCall:
        if not (call.step.attach or call.step.memory):
            return call
        attachments = [attachment for message in call.messages for attachment in message.attachments]
        for attachment in attachments if is_closed(self._sandbox, "disk") else ():
            require_data_url(attachment.source)
        return await asyncio.to_thread(_with_files_read, call) if attachments else call


async def _complete(model: Model, request: ModelRequest) -> ModelReply:
    if request.timeout is None:
        return await model.complete(request)
    try:
        async with asyncio.timeout(request.timeout):
            return await model.complete(request)
    except TimeoutError:
        raise CallError(f"The model gave no reply within {request.timeout:g} s.", "timeout") from None


def _with_files_read(call: ModelCall) -> ModelCall:
    folder, files = call.step.folder, call.step.files
    messages = [
        replace(message, attachments=tuple(resolve_attachment(a, folder, files) for a in message.attachments))
        for message in call.messages
    ]
    return replace(call, messages=tuple(messages))


def _storable(reply: ModelReply) -> ModelReply:
    """Keeps just enough of an oversized reply for it to be refused, and no broken Unicode."""
    if reply.logprobs:
        reply = replace(reply, logprobs=())
    if (
        len(reply.text) <= MAX_REPLY_LENGTH
        and reply.text.isascii()
        and not (reply.tool_calls or reply.native)
    ):
        return reply
    kept = MAX_REPLY_LENGTH + 1
    calls = tuple(
        ToolCall(as_unicode(call.id), as_unicode(call.name), as_unicode(call.arguments[:kept]))
        for call in reply.tool_calls
    )
    return replace(
        reply, text=as_unicode(reply.text[:kept]), tool_calls=calls, native=_in_unicode(reply.native)
    )


def _in_unicode(native: Json) -> Json:
    if isinstance(native, dict):
        return {_in_unicode(key): _in_unicode(member) for key, member in native.items()}
    if isinstance(native, list):
        return list(map(_in_unicode, native))
    return as_unicode(native) if isinstance(native, str) else native
