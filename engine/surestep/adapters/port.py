"""Performs each effect for real, exactly once."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from typing import Any

from surestep.adapters.models.attachments import resolve_attachment
from surestep.adapters.models.embedding import Embedder
from surestep.adapters.models.sampling import params_for_vote
from surestep.adapters.models.scoring import probability_in
from surestep.adapters.models.usage import with_token_counts
from surestep.adapters.needs import foreseen_scopes, needs_of
from surestep.adapters.responders import Responders
from surestep.adapters.secrets import MaskedStream, Secrets, secrets_of, templates_of
from surestep.adapters.targets import NoModelError, Target, Targets, require_env
from surestep.adapters.tools import Toolbox
from surestep.adapters.tools.context import ToolContext
from surestep.errors import CallError, ErrorKind, SurestepError, ToolCrashError, UnsupportedError, UsageError
from surestep.interpreter.effects import (
    ClockReading,
    Effect,
    Failed,
    FileRead,
    ModelCall,
    Outcome,
    Pause,
    Preflight,
    Replied,
    Returned,
    ShotPick,
    ToolLookup,
    ToolUse,
    Unanswered,
    Wait,
)
from surestep.model import Capabilities, Model, ModelReply, ModelRequest
from surestep.spec.attachments import require_data_url
from surestep.spec.compiled import Mode, Program, PromptStep, WorkflowSource
from surestep.spec.reading import read_file
from surestep.spec.sandbox import is_closed
from surestep.structured.asking.plan import can_do_without, choose_plan
from surestep.structured.asking.request import build_request
from surestep.structured.asking.terms import Plan
from surestep.structured.reader import MAX_REPLY_LENGTH
from surestep.values import Json, dump_json

Answers = Mapping[str, Returned | Unanswered]
"""What people have said, by the id of the wait."""


class LivePort:
    """For one run. Close it afterwards."""

    def __init__(
        self,
        program: Program,
        chosen: Targets,
        responders: Responders,
        *,
        tools: Mapping[str, Callable[..., Any]],
        mode: Mode | None,
        context: object,
        answers: Answers,
        salt: tuple[bytes | None, str],
    ) -> None:
        """`salt` sets the keys of this run's tool calls apart: it is the store's and the run's own."""
        self._program = program
        self._env = chosen.env
        self._chosen = chosen
        self._responders = responders
        self._supplied = tools
        self._mode = mode
        self._context = context
        self._answers = answers
        self._salt = salt
        self._targets: dict[tuple[str, int, str], Target] = {}

    async def perform(self, effect: Effect) -> Outcome:
        try:
            match effect:
                case ModelCall():
                    return await self._call_model(effect)
                case Preflight():
                    await self._check_needs(effect)
                    return Returned()
                case ToolLookup():
                    return Returned(self._secrets.mask(asdict(await self._toolbox.describe(effect.tool))))
                case ToolUse():
                    result = await self._toolbox.call(
                        effect.tool, effect.args, effect.run, effect.timeout, self._context_of(effect)
                    )
                    return Returned(self._secrets.mask(result), await self.responder_of(effect))
                case FileRead():
                    read = await asyncio.to_thread(read_file, effect.step, effect.path, self._program.bundle)
                    return Returned(self._mask_file(read))
                case ShotPick():
                    return Returned(await self._pick_shots(effect))
                case Wait():
                    return answer_to(effect, self._answers, datetime.now(UTC))
                case ClockReading():
                    return Returned(datetime.now(UTC).isoformat())
                case Pause():
                    await asyncio.sleep(effect.seconds)
                    return Returned()
        except SurestepError as error:
            if isinstance(effect, ToolUse | ToolLookup):
                failure = self._failure(error, "tool", f"The tool `{effect.tool.name}` failed: ")
                failure.responder = await self.responder_of(effect) if isinstance(effect, ToolUse) else None
                return failure
            return self._failure(error, "bad_request")

    async def responder_of(self, call: ModelCall | ToolUse) -> str | None:
        """Who would answer. None if that can't be told."""
        if isinstance(call, ToolUse):
            function = self._supplied.get(call.tool.name)
            return self._responders.of_function(function) if function else self._responders.of_tool(call.tool)
        try:
            target = self._target(call.step, call.choice, call.model_scope)
            return self._responders.of_model(target, self._mode or call.step.mode, await self._attached(call))
        except SurestepError:
            return None  # The call itself meets the same error.

    def would_score(self, call: ModelCall) -> bool:
        """Whether the model would be asked for token probabilities."""
        if not call.wants_logprobs or "logprobs" in call.refused:
            return False
        return self._target(call.step, call.choice, call.model_scope).capabilities.logprobs

    def preview(self, call: ModelCall) -> tuple[str, str, ModelRequest]:
        """The model's name, the mode and the request, with secrets masked."""
        try:
            target = self._target(call.step, call.choice, call.model_scope)
            name, can, params = target.name, target.capabilities, target.params
        except NoModelError:
            name, can, params = "(none named)", Capabilities(), {}
        plan = choose_plan(call.step, call.tools, call.step.mode, can, call.refused, call.wants_logprobs)
        params = params_for_vote(params, call.vote)
        return self._secrets.mask(name), plan.mode, build_request(call, plan, self._secrets.mask(params))

    async def aclose(self) -> None:
        if "_toolbox" in vars(self):
            await self._toolbox.aclose()

    @cached_property
    def _toolbox(self) -> Toolbox:
        return Toolbox(self._supplied, self._env)

    @cached_property
    def _secrets(self) -> Secrets:
        return secrets_of(self._program, self._chosen.api_key, self._chosen.api_base, self._env)

    def _mask_file(self, content: Json) -> Json:
        """In a customer's own files, a mask would tell which of many guesses is a secret of the process."""
        return content if is_closed(self._program.bundle.sandbox, "disk") else self._secrets.mask(content)

    def _context_of(self, use: ToolUse) -> ToolContext:
        # Without the number of the attempt.
        call = ascii((*self._salt, use.run["id"], re.sub(r"~\d+$", "", use.key.text)))
        return ToolContext(self._context, use.run["id"], blake2b(call.encode(), digest_size=16).hexdigest())

    def _target(self, step: PromptStep, choice: int, scope: Mapping[str, Json] | None) -> Target:
        key = step.id, choice, dump_json(scope) if scope else ""
        target = self._targets.get(key)
        if target is None:
            target = self._targets[key] = self._chosen.of(step.models[choice].given(scope), not choice)
        return target

    async def _check_needs(self, check: Preflight) -> None:
        needs, needs_prices = needs_of(self._program, check.start), check.needs_prices
        for step in needs.steps:
            for choice in range(len(step.models)):
                for scope in foreseen_scopes(step, choice) or ():
                    target = self._target(step, choice, scope)
                    if needs_prices:
                        await _require_price(target)
            if step.shots and step.shots.count:
                await self._embedder(step, None, needs_prices)
            if step.reads_confidence and not step.votes and (name := await self._unscored_model(step)):
                need = f"{step.position}: the workflow reads the `confidence` of `{step.name}`"
                raise UsageError(f"{need}, {_no_confidence(name)}")
        if check.wants_confidence and not check.start and not any(step.votes for step in needs.steps):
            names = [await self._unscored_model(step) for step in needs.steps]
            if names and all(names):
                raise UsageError(
                    f"The `confidence` of `{needs.steps[0].name}` is needed, {_no_confidence(names[0])}"
                )
        for tool in needs.tools:
            if isinstance(tool.source, WorkflowSource) and tool.name not in self._supplied:
                continue
            for template in () if tool.name in self._supplied else templates_of(tool.source):
                require_env(template, self._env)
            self._toolbox.check(tool)

    async def _unscored_model(self, step: PromptStep) -> str:
        """The name of its model, if that gives no token probabilities. A fallback need not."""
        for scope in foreseen_scopes(step, 0) or ():
            target = self._target(step, 0, scope)
            if not (await asyncio.to_thread(getattr, target, "capabilities")).logprobs:
                return target.name
        return ""

    async def _embedder(
        self, step: PromptStep, scope: Mapping[str, Json] | None, needs_price: bool
    ) -> Embedder | None:
        embedder = self._chosen.embedder(step, scope)
        if needs_price and isinstance(embedder, Model):
            await _require_price(Target(embedder, {}))
        return embedder

    async def _pick_shots(self, pick: ShotPick) -> Json:
        from surestep.adapters.shots.picking import pick_shots

        embedder = None if pick.by_words else await self._embedder(pick.step, pick.model_scope, False)
        return await pick_shots(self._program, pick, embedder, self._mask_file)

    async def _call_model(self, call: ModelCall) -> Outcome:
        step = call.step
        target = self._target(step, call.choice, call.model_scope)
        if call.needs_price:
            await _require_price(target)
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
            failure = self._failure(
                error, "bad_request", "" if isinstance(error, SurestepError) else f"`{name}` "
            )
            failure.model, failure.plan = name, plan
            if isinstance(error, UnsupportedError) and plan and can_do_without(error.feature, plan, mode):
                failure.refused = error.feature
            return failure

    async def _attached(self, call: ModelCall) -> ModelCall:
        if not (call.step.attach or call.step.memory):
            return call
        attachments = [attachment for message in call.messages for attachment in message.attachments]
        for attachment in attachments if is_closed(self._program.bundle.sandbox, "disk") else ():
            require_data_url(attachment.source)
        return await asyncio.to_thread(_with_files_read, call) if attachments else call

    def _failure(self, error: Exception, kind: ErrorKind, lead: str = "") -> Failed:
        if isinstance(error, CallError):
            message = _as_unicode(self._secrets.mask(f"{lead}{error}"))
            exception = error.exception if isinstance(error, ToolCrashError) else None
            return Failed(error.kind, message, error.retry_after, exception=exception)
        if isinstance(error, TimeoutError | ConnectionError):
            kind = "timeout" if isinstance(error, TimeoutError) else "outage"
        said = str(error) if isinstance(error, SurestepError) else f"raised {type(error).__name__}: {error}"
        return Failed(kind, _as_unicode(self._secrets.mask(lead + said)))


def answer_to(wait: Wait, answers: Answers, now: datetime) -> Outcome:
    deadline = wait.waiting.deadline
    if deadline is not None and now >= deadline:
        return Unanswered("timeout")
    return answers.get(wait.key.text) or Unanswered("pending")


def _no_confidence(model: str) -> str:
    return (
        f"but `{model}` gives no token probabilities. Add `votes: 5` to the step, or use a model that gives "
        "them, as those of Ollama and of most OpenAI-compatible servers do."
    )


async def _require_price(target: Target) -> None:
    # A model's prices may be in a library that takes seconds to import.
    if not (await asyncio.to_thread(getattr, target, "capabilities")).priced:
        raise UsageError(f"A `cost` limit cannot be kept: `{target.name}` has no known price.")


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
    if len(reply.text) <= MAX_REPLY_LENGTH and reply.text.isascii() and not reply.tool_calls:
        return reply
    kept = MAX_REPLY_LENGTH + 1
    calls = tuple(
        replace(call, name=_as_unicode(call.name), arguments=_as_unicode(call.arguments[:kept]))
        for call in reply.tool_calls
    )
    return replace(reply, text=_as_unicode(reply.text[:kept]), tool_calls=calls)


def _as_unicode(text: str) -> str:
    """Joins the halves of a surrogate pair that came in two chunks, and replaces a half that stands alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
