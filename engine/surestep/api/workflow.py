"""`Workflow`: running, streaming, resuming, rerunning, batches and evaluations."""

import asyncio
import contextvars
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, cast

from surestep.adapters.descriptors import Admission
from surestep.api.options import EvalOptions, RunOptions, carried_over, given_options, host_of, opened_store
from surestep.api.streaming import events_of
from surestep.api.variants import require_settings_of, with_settings, with_settings_of
from surestep.diagnostics import Diagnostic
from surestep.events import Event
from surestep.hosts.answers import NO_ANSWER, Reply
from surestep.hosts.memory import (
    MemoryRun,
    continuation_of,
    rerun_in_memory,
    resume_in_memory,
    start_in_memory,
)
from surestep.hosts.options import Options, Reuse, check_options
from surestep.hosts.owners import naming_no_other_run, owner_of, require_same_tenant
from surestep.hosts.sql.host import StoreHost
from surestep.interpreter.result import Result
from surestep.rows.objects import as_input
from surestep.spec.compiled import Program

if TYPE_CHECKING:
    from surestep.batch.formats import RowResult
    from surestep.evaluation.results import Evaluation

_Done = TypeVar("_Done")


@dataclass(frozen=True, repr=False)
class Workflow:
    """A checked workflow. It is immutable, and safe to share between threads and tasks."""

    program: Program
    """The compiled form, which is not public."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """Its warnings."""

    @property
    def name(self) -> str:
        return self.program.flow.name

    def __repr__(self) -> str:
        return f"<Workflow {self.name}>"

    def run(
        self, input: object = None, *, run_id: str | None = None, **options: Unpack[RunOptions]
    ) -> Result:
        """Runs until the workflow ends or waits. Raises `InputError` if the input breaks its schema."""
        return _block_on(self.arun(input, run_id=run_id, **options))

    async def arun(
        self, input: object = None, *, run_id: str | None = None, **options: Unpack[RunOptions]
    ) -> Result:
        return await self._start(input, Options(**given_options(options)), run_id, options)

    async def stream(
        self, input: object = None, *, run_id: str | None = None, **options: Unpack[RunOptions]
    ) -> AsyncGenerator[Event]:
        """The run's events as they happen. The last has the `result`. Leaving early cancels the run."""
        chosen = Options(**given_options(options))
        check_options(self.program, chosen)
        async with aclosing(
            events_of(lambda heard: self._start(input, heard, run_id, options), chosen)
        ) as events:
            async for event in events:
                yield event

    async def batch(
        self,
        rows: Iterable[object] | AsyncIterable[object] | str | PathLike[str],
        *,
        concurrency: int = 8,
        rpm: float | None = None,
        budget: Mapping[str, float] | None = None,
        fresh: bool = False,
        sheet: str | None = None,
        **options: Unpack[RunOptions],
    ) -> "AsyncGenerator[RowResult]":
        """A run for each input, or each row of a data file. Results come as they finish, with `row`."""
        from surestep.batch.runner import Batch
        from surestep.batch.stream import stream_rows

        chosen = Options(**given_options(options))
        with host_of(options.get("store")) as host:
            batch = Batch(
                self._program(options),
                chosen,
                host,
                concurrency=concurrency,
                requests_per_minute=rpm,
                budget=budget,
                fresh=fresh,
            )
            async with aclosing(stream_rows(batch, rows, sheet)) as results:
                async for result in results:
                    yield result

    def evaluate(self, rows: object = None, **options: Unpack[EvalOptions]) -> "Evaluation":
        """Scores labelled rows: a file's path, a data frame or dicts. The eval file fills in the rest."""
        return _block_on(self.aevaluate(rows, **options))

    async def aevaluate(self, rows: object = None, **options: Unpack[EvalOptions]) -> "Evaluation":
        from surestep.evaluation.from_python import evaluate_rows

        own = EvalOptions.__optional_keys__ - RunOptions.__optional_keys__
        running = cast(RunOptions, {name: value for name, value in options.items() if name not in own})
        scoring: dict[str, Any] = {name: value for name, value in options.items() if name in own}
        program, chosen = self._program(running), Options(**given_options(running))
        with host_of(running.get("store")) as host:
            return await evaluate_rows(program, rows, chosen, host, **scoring)

    def resume(
        self,
        run: Result | str,
        *,
        answer: object = NO_ANSWER,
        decline: bool = False,
        wait: str | None = None,
        by: str | None = None,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Goes on with a run that waits or has failed, with its earlier options unless they are given again.

        `wait` is the id of the wait that is answered. A result with one wait names it by itself.
        `by` says who answers, and is kept with the answer.
        """
        return _block_on(self.aresume(run, answer=answer, decline=decline, wait=wait, by=by, **options))

    async def aresume(
        self,
        run: Result | str,
        *,
        answer: object = NO_ANSWER,
        decline: bool = False,
        wait: str | None = None,
        by: str | None = None,
        **options: Unpack[RunOptions],
    ) -> Result:
        go_on, chosen = self._resuming(run, Reply(answer, decline, wait, by), options)
        return await go_on(chosen)

    async def stream_resume(
        self,
        run: Result | str,
        *,
        answer: object = NO_ANSWER,
        decline: bool = False,
        wait: str | None = None,
        by: str | None = None,
        **options: Unpack[RunOptions],
    ) -> AsyncGenerator[Event]:
        """As `resume`, but gives the new events as they happen. The last has the `result`."""
        go_on, chosen = self._resuming(run, Reply(answer, decline, wait, by), options)
        check_options(self.program, chosen)
        async with aclosing(events_of(go_on, chosen)) as events:
            async for event in events:
                yield event

    def rerun(
        self,
        run: Result | str,
        *,
        from_step: str | None = None,
        fresh: bool = False,
        **options: Unpack[RunOptions],
    ) -> Result:
        """A new run of this workflow on that run's input. It reuses each call whose request is unchanged.

        It has that run's options, profile and vars, unless they are given again.
        """
        return _block_on(self.arerun(run, from_step=from_step, fresh=fresh, **options))

    async def arerun(
        self,
        run: Result | str,
        *,
        from_step: str | None = None,
        fresh: bool = False,
        **options: Unpack[RunOptions],
    ) -> Result:
        chosen, home = carried_over(run, options, "rerun")
        chosen.repeat_tools = bool(options.get("repeat_tools"))
        run_id, reuse = run if isinstance(run, str) else run.run_id, Reuse((), from_step, fresh)
        settings = options.get("profile"), options.get("vars")
        async with Admission(self.program):
            if isinstance(home, MemoryRun):
                program = with_settings_of(home.program, self.program, *settings)
                if isinstance(run, Result) and (earlier := continuation_of(run)):
                    reuse = replace(reuse, fresh=fresh or owner_of(earlier.options) != owner_of(chosen))
                return await rerun_in_memory(program, home, run_id, chosen, reuse)
            with opened_store(home, create=False) as opened, naming_no_other_run(run_id, chosen):
                program = with_settings_of((await opened.get(run_id)).program, self.program, *settings)
                return await StoreHost(opened).rerun(program, run_id, chosen, reuse)

    def _resuming(
        self, run: Result | str, reply: Reply, given: RunOptions
    ) -> tuple[Callable[[Options], Coroutine[Any, Any, Result]], Options]:
        """How to go on with the run, and the options for that."""
        profile, vars = given.get("profile"), given.get("vars")
        has_settings = profile is not None or vars
        if isinstance(run, Result) and len(run.waiting) == 1 and reply.is_given and reply.wait is None:
            reply = replace(reply, wait=run.waiting[0].id)
        chosen, home = carried_over(run, given, "resume")
        chosen.workflow = self.program

        async def go_on(options: Options) -> Result:
            async with Admission(self.program):
                if isinstance(home, MemoryRun):
                    assert isinstance(run, Result)
                    if has_settings:
                        require_settings_of(home.program, profile, vars)
                    return await resume_in_memory(home, run, options, reply)
                run_id = run if isinstance(run, str) else run.run_id
                with opened_store(home, create=False) as opened, naming_no_other_run(run_id, options):
                    if has_settings:
                        saved = await opened.get(run_id)
                        # First, so that the refusal tells nothing about another tenant's vars.
                        require_same_tenant(run_id, saved.settings, options)
                        require_settings_of(saved.program, profile, vars)
                    return await StoreHost(opened).resume(run_id, options, reply)

        return go_on, chosen

    def _program(self, given: RunOptions) -> Program:
        profile, env = given.get("profile"), given.get("env")
        if profile is None and env is not None:
            profile = env.get("SURESTEP_PROFILE", "").strip() if self.program.profiles else ""
        return with_settings(self.program, profile, given.get("vars"))

    async def _start(self, input: object, options: Options, run_id: str | None, given: RunOptions) -> Result:
        program, store = self._program(given), given.get("store")
        input = {} if input is None else as_input(input, program.flow.input)
        async with Admission(program):
            if store is None:
                return await start_in_memory(program, input, options, run_id)
            with opened_store(store, create=True) as opened:
                return await StoreHost(opened).start(program, input, options, run_id)


def _is_in_a_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def _block_on(work: Coroutine[Any, Any, _Done]) -> _Done:
    # Not the task's own result, of which `asyncio.run` builds the whole `repr` twice.
    results: list[_Done] = []

    async def finish() -> None:
        results.append(await work)

    if _is_in_a_loop():
        # A running loop cannot be entered again, so the run gets a loop of its own on another thread.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(contextvars.copy_context().run, asyncio.run, finish()).result()
    else:
        asyncio.run(finish())
    return results[0]
