"""Wall time for a durable step. All use an open SQLite connection in WAL mode, with `synchronous=FULL`."""

import asyncio
import json
import sqlite3
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver
from targets import OpenTarget
from workload import INPUT, STEPS, InstantModel, bare_step, compare, langgraph_of, write_workflow

import surestep

STEP = OpenTarget("A durable step, times a bare commit,", 2.4, ceiling=5)


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    return connection


async def main(folder: Path) -> int:
    bare, ids = connect(folder / "bare.db"), count()
    bare.execute("CREATE TABLE steps (output TEXT)")
    workflow, model = surestep.load(write_workflow(folder)), InstantModel()
    graph = langgraph_of(SqliteSaver(connect(folder / "langgraph.db")))

    def commit_each_step() -> Any:
        for _ in STEPS:
            with bare:
                bare.execute("INSERT INTO steps VALUES (?)", (json.dumps(value := bare_step(INPUT)),))
        return value

    async def with_surestep() -> Any:
        return (await workflow.arun(INPUT, model=model, store=store)).structured

    def with_langgraph() -> Any:
        # "sync" commits a step before the next begins, as Surestep does.
        thread = {"configurable": {"thread_id": str(next(ids))}}
        return graph.invoke({"input": INPUT}, thread, durability="sync")["output"]

    with surestep.Store(folder / "surestep.db") as store:
        runs = {"A bare commit": commit_each_step, "Surestep": with_surestep, "LangGraph": with_langgraph}
        return int(not STEP.holds((await compare(runs, time.perf_counter, "wall time"))["Surestep"]))


if __name__ == "__main__":
    # Beside the project, because the system's temporary folder may be in memory.
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=Path(__file__).parent) as scratch:
        sys.exit(asyncio.run(main(Path(scratch))))
