"""How the console's requests grow from a store of 1,000 runs to one of 100,000.

Run: python benchmarks/console.py. It prints CPU time, and exits 1 if a ratio is over its target.
"""

import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from fastapi.testclient import TestClient

from surestep.server import create_app

SIZES = (1_000, 100_000)
MOST_GROWTH = 25
"""For a hundred times the runs. A filter that matches nothing reads a whole index."""
REPEATS = 9
ASK = "{version: 1, name: ask, steps: {approve: {ask: Is that right?}}}"


def fill(store, run_id, size):
    """Copies one waiting run. Nine in ten of the copies have ended."""
    with closing(sqlite3.connect(store)) as database, database:
        columns = [row[1] for row in database.execute("PRAGMA table_info(runs)")]
        changed = {
            "number": "n",
            "id": f"'{run_id[:-24]}' || lower(hex(randomblob(12)))",
            "status": "iif(n % 10, 'cancelled', status)",
            "asked": "iif(n % 10, NULL, asked + n)",
        }
        database.execute(
            f"WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < {size}) "
            f"INSERT INTO runs SELECT {', '.join(changed.get(name, name) for name in columns)} "
            "FROM runs, copies WHERE number = 1"
        )
        rest = ", ".join(
            f"entries.{row[1]}" for row in list(database.execute("PRAGMA table_info(entries)"))[1:]
        )
        database.execute(
            f"INSERT INTO entries SELECT number, {rest} FROM entries, runs "
            "WHERE run = 1 AND number > 1 AND status = 'waiting'"
        )


def measure(folder, size):
    workflow, store = folder / "ask.yaml", folder / f"{size}.db"
    workflow.write_text(ASK)
    with TestClient(create_app(workflow, store=store)) as client:
        run_id = client.post("/workflows/ask/runs", json={}).json()["run_id"]
        fill(store, run_id, size)
        paths = {
            "the newest runs": "/console/runs",
            "a status that no run has": "/console/runs?status=failed",
            "the oldest run, by its id": f"/console/runs?id={run_id[:-12]}",
            "the inbox": "/console/inbox",
            "a run": f"/console/run?id={run_id}",
        }
        return {name: median(seconds(client, path) for _ in range(REPEATS)) for name, path in paths.items()}


def seconds(client, path):
    began = time.process_time()
    client.get(path).raise_for_status()
    return time.process_time() - began


def main():
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(Path(folder), size) for size in SIZES)
    for name in small:
        ratio = large[name] / small[name]
        print(f"{name:28}{small[name] * 1000:7.1f} ms{large[name] * 1000:7.1f} ms  {ratio:.1f} times")
    return any(large[name] / small[name] > MOST_GROWTH for name in small)


if __name__ == "__main__":
    sys.exit(main())
