"""Embeddings on disk, by model and text. It holds digests, and never a text or a key."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b, pbkdf2_hmac
from pathlib import Path

import numpy as np
from filelock import AsyncFileLock

from surestep.adapters.environment import process_env
from surestep.adapters.shots.vectors import Vectors
from surestep.errors import CallError

MOST_QUERIES_KEPT = 20_000
_TABLE = "CREATE TABLE IF NOT EXISTS {} (text BLOB UNIQUE, vector BLOB)"


def cache_folder() -> Path:
    env = process_env()
    shared = env.get("XDG_CACHE_HOME") or env.get("LOCALAPPDATA") or "~/.cache"
    return Path(
        os.path.expanduser(env.get("SURESTEP_CACHE") or f"{shared}/surestep"), "embeddings"
    ).absolute()


class EmbeddingCache:
    """One file for each embedder. Its identity has its key, so that no account reads another's results."""

    def __init__(self, folder: Path, identity: str) -> None:
        name = pbkdf2_hmac("sha256", identity.encode(), b"surestep", 20_000, 16).hex()
        self.path = folder / f"{name}.db"

    def lock(self) -> AsyncFileLock:
        """Held while rows are embedded, so that other runs and processes wait for them."""
        with self._explained():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return AsyncFileLock(self.path.with_suffix(".lock"), run_in_executor=False)

    def find(self, texts: Sequence[str]) -> list[Vectors | None]:
        query = "SELECT vector FROM rows WHERE text = ? UNION ALL SELECT vector FROM queries WHERE text = ?"
        with self._opened() as db:
            found = [db.execute(query, [_digest(text)] * 2).fetchone() for text in texts]
        return [row and np.frombuffer(row[0], np.float32) for row in found]

    def keep(self, texts: Sequence[str], vectors: Vectors, are_rows: bool) -> None:
        """Of the texts that runs asked about, only the latest stay."""
        pairs = [(_digest(text), vector.tobytes()) for text, vector in zip(texts, vectors, strict=True)]
        with self._opened() as db, db:
            db.executemany(f"INSERT OR IGNORE INTO {'rows' if are_rows else 'queries'} VALUES (?, ?)", pairs)
            db.execute(
                "DELETE FROM queries WHERE rowid <= (SELECT max(rowid) FROM queries) - ?", [MOST_QUERIES_KEPT]
            )

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60)) as db:
                db.execute(_TABLE.format("rows"))
                db.execute(_TABLE.format("queries"))
                yield db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise CallError(
                f"Embeddings can't be kept in {self.path}: {getattr(error, 'strerror', None) or error}. "
                "Delete that file, or set SURESTEP_CACHE to a folder that can be written to.",
                "file",
            ) from None


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
