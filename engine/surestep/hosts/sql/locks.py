"""Who is working on a run. The system drops a lock when its process dies, so no lease must run out.

This locks descriptors of its own. `filelock.FileLock` takes nine times as long, and on Unix leaves its file.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

_POLL_SECONDS = 0.005


class FileLock:
    def __init__(self, path: str, descriptor: int) -> None:
        self._path = path
        self._descriptor = descriptor

    @classmethod
    def take(cls, path: str, wait: bool = False) -> "FileLock | None":
        """None if somebody holds it, in this process or another."""
        import filelock  # Slow to import, and `validate` takes no lock.

        while True:
            descriptor, is_ours = _open(path), False
            try:
                if not filelock.lock_descriptor(descriptor, blocking=wait, poll_interval=_POLL_SECONDS):
                    return None
                # Its last holder may have deleted the file since we opened it.
                if is_ours := os.fstat(descriptor).st_nlink > 0:
                    return cls(path, descriptor)
            finally:
                if not is_ours:
                    _close(path, descriptor)

    def release(self) -> None:
        try:
            if sys.platform == "win32":
                import filelock

                # Closing alone would free it only after a while.
                filelock.unlock_descriptor(self._descriptor)
            else:
                os.unlink(self._path)
        finally:
            _close(self._path, self._descriptor)


def _open(path: str) -> int:
    flags = os.O_CREAT | os.O_RDONLY
    try:
        return os.open(path, flags, 0o644)
    except FileNotFoundError:
        Path(path).parent.mkdir(exist_ok=True)
    except PermissionError:
        if sys.platform != "win32":
            raise
    if sys.platform == "win32":
        # Windows denies access for the moment in which a file is being deleted.
        for _ in range(200):
            with suppress(PermissionError):
                return os.open(path, flags, 0o644)
            time.sleep(_POLL_SECONDS)
    return os.open(path, flags, 0o644)


def _close(path: str, descriptor: int) -> None:
    os.close(descriptor)
    if sys.platform == "win32":
        # Windows deletes no file that is open, so this works only for the last to close it.
        with suppress(OSError):
            os.unlink(path)
