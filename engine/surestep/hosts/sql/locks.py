"""Who is working on a run. The system drops a lock when its process dies, so no lease must run out."""

import fcntl
import os
from pathlib import Path


class FileLock:
    def __init__(self, path: str, descriptor: int) -> None:
        self._path = path
        self._descriptor = descriptor

    @classmethod
    def take(cls, path: str, wait: bool = False) -> "FileLock | None":
        """None if somebody holds it, in this process or another."""
        while True:
            try:
                descriptor = os.open(path, os.O_CREAT | os.O_RDONLY, 0o644)
            except FileNotFoundError:
                Path(path).parent.mkdir(exist_ok=True)
                continue
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                os.close(descriptor)
                return None
            # Its last holder may have deleted the file since we opened it.
            if os.fstat(descriptor).st_nlink:
                return cls(path, descriptor)
            os.close(descriptor)

    def release(self) -> None:
        try:
            os.unlink(self._path)
        finally:
            os.close(self._descriptor)
