"""Reaching a server, and saying plainly when that fails."""

import asyncio
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError, RPCStatusCode

from surestep.errors import StoreError, UsageError

DEFAULT_ADDRESS = "localhost:7233"
DEFAULT_TASK_QUEUE = "surestep"
DEFAULT_TIMEOUT = 30
CONNECT_SECONDS = 10
_UNREACHABLE = (RPCStatusCode.UNAVAILABLE, RPCStatusCode.UNKNOWN, RPCStatusCode.CANCELLED)


async def connect(address: str | None) -> Client:
    """The namespace, TLS and API key come from the SDK's own environment variables and profile."""
    try:
        config = ClientConfig.load_client_connect_config()
    except RuntimeError as error:
        raise UsageError(f"The Temporal configuration cannot be read: {error}") from None
    address = config["target_host"] = address or config.get("target_host") or DEFAULT_ADDRESS
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await Client.connect(**config)
    except ValueError:
        raise UsageError(f"A Temporal address is HOST:PORT, not {address!r}.") from None
    except (RuntimeError, TimeoutError) as error:
        raise _unreachable(address, error) from error


@contextmanager
def explained(client: Client) -> Iterator[None]:
    address = client.service_client.config.target_host
    try:
        yield
    except RPCError as error:
        if error.status in _UNREACHABLE:
            raise _unreachable(address, error) from error
        raise StoreError(f"Temporal at {address} refused a request: {error.message}") from error


def chosen_task_queue(given: str | None) -> str:
    return given or os.environ.get("TEMPORAL_TASK_QUEUE") or DEFAULT_TASK_QUEUE


def worker_timeout() -> timedelta:
    """How long a worker may be silent before its work goes to another."""
    text = os.environ.get("SURESTEP_TEMPORAL_TIMEOUT") or str(DEFAULT_TIMEOUT)
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    # A server holds a workflow task's time-out to two minutes.
    if not 3 <= seconds <= 120:
        raise UsageError(f"SURESTEP_TEMPORAL_TIMEOUT is a number of seconds from 3 to 120, not {text!r}.")
    return timedelta(seconds=seconds)


def _unreachable(address: str, error: Exception) -> StoreError:
    # The transport's own account is a page of nested structures. `--debug` shows it.
    said = str(error).lower()
    if "unauthenticated" in said or "permission" in said or "certificate" in said:
        return StoreError(
            f"Temporal at {address} refused the connection: check the API key and TLS settings."
        )
    return StoreError(f"No Temporal server answers at {address}.")
