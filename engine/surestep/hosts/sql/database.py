"""What a store needs of its database. The SQL that it sends is what SQLite and Postgres have in common."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeVar

from surestep.errors import StoreError

FORMAT_VERSION = 2

DUE_INDEX = (
    "CREATE INDEX due_runs ON runs ((coalesce(deadline, 0))) WHERE status = 'running' OR deadline IS NOT NULL"
)
LIST_INDEXES = (
    "CREATE INDEX listed_runs ON runs (number, status, workflow, updated, id)",
    "CREATE INDEX waiting_runs ON runs (asked, number, status, workflow, updated, id) "
    "WHERE asked IS NOT NULL",
)

Found = TypeVar("Found")


class Queries(Protocol):
    @property
    def version(self) -> int:
        """Of the format. A write always meets the latest."""

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]: ...

    def has_table(self, name: str) -> bool: ...


Write = Callable[[Queries], object]
"""It may be done in another thread, and again if a commit was not acknowledged. That must change nothing."""


class Claim(Protocol):
    """The sole right to change a run. Its writes keep their order."""

    is_lost: bool
    """Whether another has taken it. Then its writes, and the block that holds it, raise `RunBusyError`."""

    async def write(self, work: Write) -> None:
        """On disk when it returns. If it is cancelled, the write is still made."""

    def write_last(self, work: Write) -> None:
        """For a task that can no longer wait. It is made before the claim is given up."""

    async def require(self) -> None:
        """Returns once it is certain that nobody has taken over."""

    def offer(self, drafts: Callable[[], str]) -> None:
        """It is called from another thread, for as long as somebody asks for the claim's drafts."""


class Database(Protocol):
    name: str
    """For messages."""
    home: str
    """Opens it again from any folder. It may hold a password."""
    is_remote: bool
    """Whether it has a clock of its own, and a claim can be lost."""

    @property
    def hash_key(self) -> bytes:
        """For digests that cover secrets. It is there once a claim has written."""

    def now(self) -> float: ...

    async def read(self, work: Callable[[Queries], Found]) -> Found: ...

    def claim(self, name: str, by_force: bool = False) -> AbstractAsyncContextManager[Claim]:
        """Raises `RunBusyError`. Force takes it from its holder, where a claim can be lost."""

    async def claimed(self, names: Collection[str]) -> set[str]: ...

    async def drafts(self, name: str) -> str | None:
        """What the claim's holder last offered. It begins to once somebody asks."""

    async def reclaim_space(self) -> None: ...

    def close(self) -> None: ...


def marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))


def require_known_format(name: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{name} has format version {version}, and this Surestep reads up to {FORMAT_VERSION}. "
            "Upgrade Surestep to open it."
        )
