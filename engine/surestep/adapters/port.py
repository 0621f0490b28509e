"""Performs each effect for real, exactly once."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from typing import Any

from surestep.adapters.failures import failure_of
from surestep.adapters.masking import Secrets
from surestep.adapters.model_calls import ModelCaller
from surestep.adapters.preflight import check_needs
from surestep.adapters.responders import Responders
from surestep.adapters.secrets import secrets_of
from surestep.adapters.targets import Targets
from surestep.adapters.tools import Toolbox
from surestep.adapters.tools.context import ToolContext
from surestep.errors import SurestepError
from surestep.interpreter.effects import (
    Answers,
    ClockReading,
    Effect,
    FileRead,
    ModelCall,
    Outcome,
    Pause,
    Preflight,
    Returned,
    ShotPick,
    ToolLookup,
    ToolUse,
    Wait,
    answer_to,
)
from surestep.spec.compiled import Mode, Program, Tool
from surestep.spec.reading import read_file
from surestep.spec.sandbox import is_closed
from surestep.values import Json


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

    async def perform(self, effect: Effect) -> Outcome:
        try:
            match effect:
                case ModelCall():
                    return await self.models.call(effect)
                case Preflight():
                    await check_needs(effect, self._program, self._chosen, self._supplied, self._check_tool)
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
                failure = failure_of(error, self._secrets, "tool", f"The tool `{effect.tool.name}` failed: ")
                failure.responder = await self.responder_of(effect) if isinstance(effect, ToolUse) else None
                return failure
            return failure_of(error, self._secrets, "bad_request")

    async def responder_of(self, call: ModelCall | ToolUse) -> str | None:
        """Who would answer. None if that can't be told."""
        if isinstance(call, ToolUse):
            function = self._supplied.get(call.tool.name)
            return self._responders.of_function(function) if function else self._responders.of_tool(call.tool)
        return await self.models.responder_of(call)

    async def aclose(self) -> None:
        if "_toolbox" in vars(self):
            await self._toolbox.aclose()

    @cached_property
    def models(self) -> ModelCaller:
        return ModelCaller(self._program, self._chosen, self._responders, self._secrets, self._mode)

    @cached_property
    def _toolbox(self) -> Toolbox:
        return Toolbox(self._supplied, self._env)

    @cached_property
    def _secrets(self) -> Secrets:
        return secrets_of(self._program, self._chosen.api_key, self._chosen.api_base, self._env)

    def _check_tool(self, tool: Tool) -> None:
        self._toolbox.check(tool)

    def _mask_file(self, content: Json) -> Json:
        """In a customer's own files, a mask would tell which of many guesses is a secret of the process."""
        return content if is_closed(self._program.bundle.sandbox, "disk") else self._secrets.mask(content)

    def _context_of(self, use: ToolUse) -> ToolContext:
        # Without the number of the attempt.
        call = ascii((*self._salt, use.run["id"], re.sub(r"~\d+$", "", use.key.text)))
        return ToolContext(self._context, use.run["id"], blake2b(call.encode(), digest_size=16).hexdigest())

    async def _pick_shots(self, pick: ShotPick) -> Json:
        from surestep.adapters.shots.picking import pick_shots

        embedder = None if pick.by_words else self._chosen.embedder(pick.step, pick.model_scope)
        return await pick_shots(self._program, pick, embedder, self._mask_file)
