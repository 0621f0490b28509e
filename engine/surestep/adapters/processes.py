"""Starting a program apart from the engine, and ending all that it started, on each system."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

OWN_GROUP: dict[str, Any]
"""Arguments of `Popen` that keep Ctrl-C from the program: the engine decides when it ends."""

if sys.platform == "win32":
    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    OWN_GROUP = {"start_new_session": True}


def kill_tree(leader: int) -> None:
    """Ends a program that was started with `OWN_GROUP`, its descendants and, on Unix, its whole session."""
    if sys.platform == "win32":
        _kill_with_descendants([leader])
        return
    # Stopped first, so that nothing new is started while the processes are listed.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGSTOP)
    try:
        _kill_with_descendants(_session(leader))
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _kill_with_descendants(roots: list[int]) -> None:
    import psutil  # Slow to import, and most runs end no program.

    found: dict[int, psutil.Process] = {}
    for pid in roots:
        if pid not in found:
            with suppress(psutil.Error):
                root = found[pid] = psutil.Process(pid)
                found |= {child.pid: child for child in root.children(recursive=True)}
    for process in found.values():
        with suppress(psutil.Error):
            process.kill()


if sys.platform != "win32":

    def _session(leader: int) -> list[int]:
        import psutil

        members = []
        for pid in psutil.pids():
            with suppress(OSError):
                if os.getsid(pid) == leader:
                    members.append(pid)
        return members
