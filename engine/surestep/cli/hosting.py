"""Where a command's runs are carried out and kept."""

from collections.abc import Iterator
from contextlib import contextmanager

from surestep.cli.flags import DEFAULT_STORE
from surestep.hosts.protocol import DurableHost
from surestep.hosts.sql import Store
from surestep.hosts.sql.host import StoreHost


def open_store(where: str | None, create: bool) -> Store:
    store = Store(where or DEFAULT_STORE, create=create)
    ignore = DEFAULT_STORE.with_name(".gitignore")
    if where is None and create and not ignore.exists():
        ignore.write_text("*\n")
    return store


@contextmanager
def open_host(store: str | None, temporal: str | None, create: bool) -> Iterator[DurableHost]:
    if temporal is not None:
        from surestep.hosts.temporal import TemporalHost

        yield TemporalHost(temporal)
    else:
        with open_store(store, create) as opened:
            yield StoreHost(opened)
