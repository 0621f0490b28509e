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
    import psutil  # Slow to import, and most runs end no program.

    roots = [leader]
    if sys.platform != "win32":
        # Stopped first, so that nothing new is started while the processes are listed.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGSTOP)
        roots = []
        for pid in psutil.pids():
            with suppress(OSError):
                if os.getsid(pid) == leader:
                    roots.append(pid)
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
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
