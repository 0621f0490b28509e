"""How the cost of `validate` grows with the number of workflows, of steps and of conditions.

Run: python benchmarks/checker.py [ENGINE]. Times are CPU seconds. It exits 1 if a ratio misses its target.
ENGINE is the `engine` folder of release 0.1.0. With it, only the speed-up over that release is measured.
"""

import gc
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import surestep
from surestep.check import check_file

SPEED_UP = 3
TIMED = """
import sys, time, surestep
surestep.validate(sys.argv[1])
started = time.process_time()
assert not any([surestep.validate(path) for path in sys.argv[2:]])
print(time.process_time() - started)
"""
VERDICT = {
    "type": "object",
    "required": ["kind", "score"],
    "properties": {"kind": {"enum": ["a", "b"]}, "score": {"type": "integer"}, "note": {"type": "string"}},
}


def chain(length: int) -> dict[str, Any]:
    """Each step reads the one before it, may repeat itself, and may hand over to a person."""
    steps: dict[str, Any] = {}
    for index in range(length - 1):
        earlier = f"{{{{ steps.s{index - 1}.output.note | default(state.score) }}}}" if index else ""
        state = {"score": "{{ output.score }}"}
        onward = {"goto": f"s{index + 1}", "with": state} if index < length - 2 else {"end": "{{ output }}"}
        steps[f"s{index}"] = {
            "prompt": {"text": f"Judge {{{{ input.kind }}}} {earlier}"},
            "output": "verdict.json",
            "degrade": {"goto": "review", "with": {"why": "{{ error.message }}"}},
            "routes": [
                {"when": "output.score < 3", "goto": f"s{index}", "with": state, "max": 2},
                {"when": "output.kind == 'a'", **onward},
                {"when": "output.kind == 'b'", "fail": "{{ output.score }}"},
            ],
        }
    steps["review"] = {"ask": "{{ state.why }}"}
    return {"version": 1, "input": "verdict.json", "limits": {"steps": 10 * length}, "steps": steps}


def ring(length: int) -> dict[str, Any]:
    """One loop through all the steps, with a counter."""
    workflow = chain(length)
    back = {"goto": "s0", "with": {"round": "{{ steps.s0.visits + 1 }}"}, "max": 3}
    workflow["steps"][f"s{length - 2}"]["routes"].insert(0, back)
    return workflow


def summary(length: int) -> dict[str, Any]:
    """The last step reads all the others, so nothing can be forgotten on the way."""
    workflow = chain(length)
    workflow["steps"][f"s{length - 2}"]["prompt"]["text"] = "\n".join(
        f"{{{{ steps.s{index}.output.kind }}}}" for index in range(length - 2)
    )
    return workflow


def table(conditions: int) -> dict[str, Any]:
    """Overlapping conditions on three of ten fields each, and no default route."""
    random = Random(0)
    fields = {f"f{index}": {"enum": list("abcd")} for index in range(10)}
    tests = (
        " and ".join(
            f"output.{field} == '{random.choice('abcd')}'" for field in random.sample(list(fields), 3)
        )
        for _ in range(conditions)
    )
    step = {
        "prompt": {"text": "Decide."},
        "output": {"type": "object", "required": list(fields), "properties": fields},
        "routes": [{"when": test, "end": index} for index, test in enumerate(tests)],
    }
    return {"version": 1, "steps": {"decide": step}}


def seconds(work: Callable[[], object], repeats: int) -> float:
    gc.collect()
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats


def validate_all(paths: list[Path]) -> None:
    for path in paths:
        if findings := surestep.validate(path):
            sys.exit(f"The benchmark's workflow is not sound: {findings[0]}")


def write_many(folder: Path) -> list[Path]:
    """Each has its own names and its own schema, so that no cache does better than it would in a project."""
    for index in range(1000):
        for name, contents in (("many", chain(10)), ("verdict", VERDICT)):
            text = re.sub(
                r"\b(s\d+|kind|score|note|why|verdict)\b", rf"\1_{index}", json.dumps(contents, indent=1)
            )
            (folder / f"{name}_{index}.json").write_text(text)
    return [folder / f"many_{index}.json" for index in range(1000)]


def beats_the_release(many: list[Path], engine: str) -> bool:
    """They take turns, because a shared machine's speed drifts."""
    totals = dict.fromkeys((engine, str(Path(surestep.__file__).parents[1])), 0.0)
    for start in range(0, len(many), 200):
        for each in totals:
            command = [sys.executable, "-c", TIMED, many[start - 1], *many[start : start + 200]]
            totals[each] += float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": each}))
    old, new = totals.values()
    print(f"1,000 workflows of 10 steps: {old:.1f} s / {new:.1f} s = {old / new:.2f} (at least {SPEED_UP})")
    return old / new >= SPEED_UP


def main(release: str | None = None) -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def write(name: str, contents: object) -> Path:
            (folder / name).write_text(json.dumps(contents, indent=1))
            return folder / name

        write("verdict.json", VERDICT)
        many = write_many(folder)
        if release:
            return int(not beats_the_release(many, release))
        validate_all(many[:5])
        rows = [("1,000 workflows of 10 steps, to 100", many[:100], many, 12)]
        for shape in (chain, ring, summary):
            small, large = (write(f"{shape.__name__}{size}.json", shape(size)) for size in (100, 1000))
            rows.append((f"A {shape.__name__} of 1,000 steps, to 100", [small], [large], 15))
        is_over = False
        for label, few, more, target in rows:
            # A shared machine's speed drifts, so the small size runs as long as the large, and on both sides.
            before = seconds(lambda paths=few: validate_all(paths), 5)
            grown = seconds(lambda paths=more: validate_all(paths), 1)
            base = (before + seconds(lambda paths=few: validate_all(paths), 5)) / 2
            is_over |= grown / base > target
            print(
                f"{label}: {grown:.2f} s / {base:.2f} s = {grown / base:.1f} (at most {target})", flush=True
            )
        path = write("table.json", table(30))
        taken = seconds(lambda: check_file(path), 1)
        (finding,) = check_file(path).diagnostics
        print(f"A table of 30 conditions over 10 fields: {taken:.2f} s. {finding.message}")
    return int(is_over)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
