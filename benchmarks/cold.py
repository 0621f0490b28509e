"""Wall time of a new process that validates one workflow, or tests one case, beside importing LangGraph."""

import compileall
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TRIAGE = Path(__file__).resolve().parents[1] / "workflows/triage.yaml"
SURESTEP = Path(sys.executable).with_name("surestep")
CASE = {
    "name": "a bug",
    "input": {"text": "It crashes", "paid": 0},
    "replies": {"classify": [{"kind": "bug", "refund": 0}]},
    "expect": {"status": "completed"},
}


def seconds(command: list[str | Path]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def main(folder: Path) -> None:
    cases = folder / "one.test.yaml"
    cases.write_text(json.dumps({"workflow": str(TRIAGE), "cases": [CASE]}))
    commands: dict[str, list[str | Path]] = {
        "Importing LangGraph": [sys.executable, "-c", "from langgraph.graph import StateGraph"],
        "`surestep validate`": [SURESTEP, "validate", TRIAGE],
        "`surestep test`": [SURESTEP, "test", cases],
    }
    # An installed package has its bytecode, and a checkout may not. The first round warms the disk cache.
    compileall.compile_dir(TRIAGE.parents[1] / "engine", quiet=1)
    rounds = [[seconds(command) for command in commands.values()] for _ in range(8)][1:]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("| | Seconds | Times LangGraph's import |\n|---|---|---|")
    for name, median in zip(commands, medians, strict=True):
        print(f"| {name} | {median:.2f} | {median / medians[0]:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
