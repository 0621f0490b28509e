"""Reaching a server, and saying plainly when that fails."""

import asyncio
import math
import os
import re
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
_NOBODY_THERE = re.compile(r"tcp (connect|open) error|dns error|DNS resol|code: Unavailable")


async def connect(address: str | None) -> Client:
    """The namespace, TLS and API key come from the SDK's own environment variables and profile."""
    # To the SDK even a blank key is a key, and turns TLS on.
    variables = {name: value for name, value in os.environ.items() if value}
    try:
        config = ClientConfig.load_client_connect_config(override_env_vars=variables)
    except (RuntimeError, OSError) as error:
        raise UsageError(f"The Temporal configuration cannot be read: {error}") from None
    address = config["target_host"] = address or config.get("target_host") or DEFAULT_ADDRESS
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await Client.connect(**config)
    except ValueError as error:
        if "URL" in str(error):
            raise UsageError(f"A Temporal address is HOST:PORT, not {address!r}.") from None
        raise UsageError(f"The Temporal configuration cannot be used: {error}") from None
    except (RuntimeError, TimeoutError) as error:
        # The transport's own account is a page of nested structures. `--debug` shows it.
        if isinstance(error, TimeoutError) or _NOBODY_THERE.search(str(error)):
            raise _unreachable(address) from error
        raise StoreError(
            f"The server at {address} did not accept the connection: check the API key and TLS settings. "
            f"TLS is {'on' if config.get('tls') else 'off'}."
        ) from error


@contextmanager
def explained(client: Client) -> Iterator[None]:
    address = client.service_client.config.target_host
    try:
        yield
    except RPCError as error:
        if error.status in _UNREACHABLE:
            raise _unreachable(address) from error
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


def _unreachable(address: str) -> StoreError:
    return StoreError(f"No Temporal server answers at {address}.")
