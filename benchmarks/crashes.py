"""Real `kill -9` at seeded random moments of a run with a loop, repairs, tools, `each` and a sub-workflow.

Run: python benchmarks/crashes.py [KILLS]. It exits 1 if a run is lost, ends differently from an unbroken one,
repeats a call that was not in flight, or charges twice with no person's decision.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.crashes import trial


def main(kills: int) -> int:
    random, tally, moments = Random(0), Counter[str](), set()
    with tempfile.TemporaryDirectory() as name:
        whole = [trial(Path(name, f"unbroken{index}")) for index in range(3)]
        unbroken = sorted(whole, key=lambda each: each.seconds)[1]
        if unbroken.result["status"] != "completed" or set(unbroken.paid.values()) != {1}:
            sys.exit(f"The unbroken run went wrong: {unbroken}")
        for number in range(kills * 3):
            moment = random.uniform(0, unbroken.seconds)
            broken = trial(Path(name, str(number)), moment, allow_again=random.random() < 0.5)
            for fault in broken.faults(unbroken):
                print(f"Trial {number}, killed after {moment:.3f} s: {fault}", flush=True)
                tally["faults"] += 1
            moments.add((broken.at_kill.total(), len(broken.recorded)))
            tally["kills" if broken.killed else "runs that ended before their kill"] += 1
            tally["calls in flight that were repeated"] += (broken.paid - unbroken.paid).total()
            tally["interrupted charges that waited for a decision"] += broken.decisions
            if tally["kills"] == kills:
                break
    print(f"An unbroken run makes {unbroken.paid.total()} model and tool calls in {unbroken.seconds:.2f} s.")
    for label, count in {
        **tally,
        "faults": tally["faults"],
        "distinct stages of the run": len(moments),
    }.items():
        print(f"{count:5} {label}")
    return int(tally["faults"] > 0 or tally["kills"] < kills)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 200))
