"""CPU time of a new process that validates one workflow, or tests one case, beside importing LangGraph.

Run: python benchmarks/cold.py [PYTHON], where PYTHON has LangGraph. It exits 1 if a target is missed.
"""

import compileall
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

TRIAGE = Path(__file__).resolve().parents[1] / "workflows/triage.yaml"
SURESTEP = Path(sys.executable).with_name("surestep")
TARGET = 1 / 3
CASE = {
    "name": "a bug",
    "input": {"text": "It crashes", "paid": 0},
    "replies": {"classify": [{"kind": "bug", "refund": 0}]},
    "expect": {"status": "completed"},
}


def seconds(command: list[str | Path]) -> float:
    began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began


def main(folder: Path, peers: str = sys.executable) -> int:
    cases = folder / "one.test.yaml"
    cases.write_text(json.dumps({"workflow": str(TRIAGE), "cases": [CASE]}))
    commands: dict[str, list[str | Path]] = {
        "Importing LangGraph": [peers, "-c", "from langgraph.graph import StateGraph"],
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
    print(f"\nThe target for `validate` is under {TARGET:.2f}.")
    return int(medians[1] / medians[0] >= TARGET)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch), *sys.argv[1:]))
