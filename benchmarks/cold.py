"""CPU time of a new process that validates one workflow, or tests one case, beside importing LangGraph.

Run: python benchmarks/cold.py [PYTHON], where PYTHON has LangGraph. It exits 1 if a target is missed.
"""

import compileall
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TRIAGE = Path(__file__).resolve().parents[1] / "workflows/triage.yaml"
SURESTEP = Path(sys.executable).with_name("surestep")
TARGET = 1 / 3
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
CASE = {
    "name": "a bug",
    "input": {"text": "It crashes", "paid": 0},
    "replies": {"classify": [{"kind": "bug", "refund": 0}]},
    "expect": {"status": "completed"},
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(command: list[str | Path]) -> Cost:
    # A child's peak memory starts at its parent's, so a small process stands between.
    printed = subprocess.run(
        [sys.executable, "-Sc", MEASURE, *command], check=True, capture_output=True
    ).stdout
    seconds, peak = map(float, printed.split())
    return Cost(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def costs(*commands: list[str | Path]) -> list[Cost]:
    """The medians of interleaved rounds."""
    # An installed package has its bytecode, and a checkout may not. The first round warms the disk cache.
    compileall.compile_dir(TRIAGE.parents[1] / "engine", quiet=1)
    rounds = [[cost_of(command) for command in commands] for _ in range(8)][1:]
    return [Cost(*map(statistics.median, zip(*column, strict=True))) for column in zip(*rounds, strict=True)]


def main(folder: Path, peers: str = sys.executable) -> int:
    cases = folder / "one.test.yaml"
    cases.write_text(json.dumps({"workflow": str(TRIAGE), "cases": [CASE]}))
    commands: dict[str, list[str | Path]] = {
        "Importing LangGraph": [peers, "-c", "from langgraph.graph import StateGraph"],
        "`surestep validate`": [SURESTEP, "validate", TRIAGE],
        "`surestep test`": [SURESTEP, "test", cases],
    }
    medians = [cost.seconds for cost in costs(*commands.values())]
    print("| | Seconds | Times LangGraph's import |\n|---|---|---|")
    for name, median in zip(commands, medians, strict=True):
        print(f"| {name} | {median:.2f} | {median / medians[0]:.2f} |")
    print(f"\nThe target for `validate` is under {TARGET:.2f}.")
    return int(medians[1] / medians[0] >= TARGET)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch), *sys.argv[1:]))
