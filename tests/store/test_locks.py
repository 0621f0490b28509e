import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from surestep.hosts.sql.locks import FileLock

HOLDER = """
import sys
from surestep.hosts.sql.locks import FileLock

lock = FileLock.take(sys.argv[1])
print(lock is not None, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "locks" / "run")


def test_a_lock_excludes_its_own_thread_and_leaves_no_file(path):
    lock = FileLock.take(path)
    assert [FileLock.take(path), FileLock.take(path)] == [None, None]
    lock.release()
    assert os.listdir(os.path.dirname(path)) == []


def test_threads_that_wait_take_turns(path):
    inside = []

    def count_holders(_):
        lock = FileLock.take(path, wait=True)
        inside.append(lock)
        time.sleep(0.001)
        holders = len(inside)
        inside.remove(lock)
        lock.release()
        return holders

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(count_holders, range(200))) == {1}
    assert os.listdir(os.path.dirname(path)) == []


def test_a_process_that_is_killed_drops_its_lock(path):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", HOLDER, path], text=True, **pipes) as holder:
        assert holder.stdout.readline() == "True\n"
        assert FileLock.take(path) is None
        holder.kill()
    FileLock.take(path).release()


def test_it_and_the_flock_of_an_earlier_release_exclude_each_other(path):
    fcntl = pytest.importorskip("fcntl")
    lock = FileLock.take(path)
    with open(path) as file, pytest.raises(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    lock.release()
    with open(path, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert FileLock.take(path) is None
