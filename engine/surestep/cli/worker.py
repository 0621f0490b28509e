import asyncio
import signal
from typing import Annotated

import typer

from surestep.cli.console import stderr


def worker(
    temporal: Annotated[
        str | None,
        typer.Option(
            "--temporal",
            metavar="ADDRESS",
            help="The Temporal server.",
            show_default="TEMPORAL_ADDRESS, or localhost:7233",
        ),
    ] = None,
    task_queue: Annotated[
        str | None,
        typer.Option(
            "--task-queue",
            metavar="NAME",
            help="Where it takes work from.",
            show_default="TEMPORAL_TASK_QUEUE, or surestep",
        ),
    ] = None,
    concurrency: Annotated[
        int, typer.Option("--concurrency", metavar="N", min=1, max=10_000, help="The most calls at a time.")
    ] = 100,
    grace: Annotated[
        int,
        typer.Option(
            "--grace",
            metavar="SECONDS",
            min=0,
            max=86_400,
            help="How long calls may go on after a signal to stop.",
        ),
    ] = 25,
) -> None:
    """Carry out the runs that are sent to a Temporal server. Whoever can send one can run commands here."""
    asyncio.run(_work(temporal, task_queue, concurrency, grace))


async def _work(address: str | None, task_queue: str | None, concurrency: int, grace: int) -> None:
    from surestep.hosts.temporal.connection import chosen_task_queue, connect
    from surestep.hosts.temporal.worker import working

    client, queue = await connect(address), chosen_task_queue(task_queue)
    loop, stop, signals = asyncio.get_running_loop(), asyncio.Event(), (signal.SIGINT, signal.SIGTERM)
    for number in signals:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with working(client, queue, concurrency, grace):
        server = client.service_client.config.target_host
        stderr.print(
            f"Working on the task queue `{queue}` in the namespace `{client.namespace}` at {server}."
        )
        await stop.wait()
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        stderr.print(f"Stopping. Calls under way have {grace} s to finish; a second signal stops at once.")
