"""What a small model gets right with labelled rows, beside a mere look-up and beside two peers.

    python benchmarks/labelled.py FOLDER [--only PART] [--rows N] [--peer-rows N] [--url URL]

Shots come from the training rows, on which the settings were chosen too. Scores are on the dev rows.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from counting_proxy import Proxy
from labelled_peers import PEERS
from labelled_tasks import EMBEDDER, Task, banking, hotels
from served_model import NAME, served_model

import surestep

MOST_TOKENS = 100
RELEASE = "5d49aac"
SHOTS = {"count": 4, "narrow": 0.9}
TIMED_ROWS = 3
TIME_ROWS = """
import json, sys, time, surestep
workflow, options, texts = surestep.load(sys.argv[1]), *map(json.loads, sys.argv[2:])
for text in texts:
    began = time.monotonic()
    assert workflow.run({"text": text}, **options).status == "completed"
    print(time.monotonic() - began)
"""
Target = tuple[str, bool]


def written(folder: str, task: Task, **keys: Any) -> Path:
    step = {"prompt": {"text": "{{ input.text }}"}, "output": task.schema, "timeout": 3600, **keys}
    step |= {"system": {"text": task.instruction}, "params": {"temperature": 0, "max_tokens": MOST_TOKENS}}
    given = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    file = Path(folder, "classify.json")
    file.write_text(json.dumps({"version": 1, "input": given, "steps": {"classify": step}}))
    return file


def on_ollama(url: str) -> dict[str, Any]:
    return {"model": f"ollama_chat/{NAME}", "api_base": url.removesuffix("/v1")}


def trial_of(url: str, task: Task, rows: int | None, shots: dict[str, Any] | None, **options: Any) -> Any:
    source = {"from": str(task.file("train")), "by": "input.text", "embed": f"local/{EMBEDDER}"}
    with tempfile.TemporaryDirectory() as folder:
        workflow = surestep.load(written(folder, task, **({"shots": source | shots} if shots else {})))
        found = workflow.evaluate(task.file("dev"), max_rows=rows, concurrency=1, **on_ollama(url), **options)
    (trial,) = found.trials
    f1 = trial.sets[task.field].f1 if trial.sets else None
    show(task, f"Surestep, {shots or 'no shots'}", trial.all_fields, f1, trial.usage)
    for nearest in trial.nearest_row:
        show(task, "The nearest row alone", nearest.accuracy, nearest.f1, surestep.Usage())
    return trial


def show(task: Task, way: str, right: Any, f1: float | None, usage: surestep.Usage) -> None:
    cells = task.name, way, right, "" if f1 is None else f"{f1:.3f}", usage.model_calls, usage.input_tokens
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def measure_banking(url: str, options: argparse.Namespace) -> Iterator[Target]:
    trial = trial_of(url, banking(options.folder), options.rows, SHOTS, sure=0.95)
    yield "Banking: at least 85% right", trial.all_fields.rate >= 0.85
    kept = trial.sure.checked
    said = f"keeps {kept.kept}, of which {kept.accuracy} are right" if kept else "finds no level"
    is_met = bool(kept and kept.kept.rate >= 0.6 and kept.accuracy.rate >= 0.95)
    yield f"Banking: 60% of the rows at 95%. `--sure` {said}", is_met


def measure_hotels(url: str, options: argparse.Namespace) -> Iterator[Target]:
    task = hotels(options.folder)
    taught, untaught = (
        trial_of(url, task, options.rows, shots, score={task.field: "set"}) for shots in (SHOTS, None)
    )
    best_other = max(untaught.sets[task.field].f1, taught.nearest_row[0].f1)
    yield "Hotels: a higher F1 than no shots and the nearest row", taught.sets[task.field].f1 > best_other


def measure_peers(url: str, options: argparse.Namespace) -> Iterator[Target]:
    task = banking(options.folder)
    rows = task.rows("dev")[: options.peer_rows]
    own = trial_of(url, task, len(rows), SHOTS)
    trial_of(url, task, len(rows), {"count": 8})
    for name, make in PEERS.items():
        proxy = Proxy(url, MOST_TOKENS)
        classify = make(proxy.url, task)
        right = sum(classify(row["text"]) == row[task.field] for row in rows)
        usage = surestep.Usage(model_calls=len(proxy.prompt_tokens), input_tokens=sum(proxy.prompt_tokens))
        show(task, name, f"{right} of {len(rows)}", None, usage)
        yield f"More right than {name}", own.all_fields.count > right
        if name == "DSPy":
            yield "Fewer prompt tokens than DSPy", own.usage.input_tokens < usage.input_tokens


def measure_time(url: str, options: argparse.Namespace) -> Iterator[Target]:
    task, root = banking(options.folder), Path(__file__).resolve().parents[1]
    texts = [row["text"] for row in task.rows("dev")[: TIMED_ROWS + 1]]
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "engine"], cwd=root)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        command = [sys.executable, "-c", TIME_ROWS, written(folder, task)]
        command += [json.dumps(on_ollama(url)), json.dumps(texts)]
        # The first row fills the server's cache, and pays for imports.
        then, now = (
            statistics.median(map(float, subprocess.check_output(command, env=env).split()[1:]))
            for env in (os.environ | {"PYTHONPATH": f"{tree}/engine"} for tree in (folder, root))
        )
    yield (
        f"A row with no shots in a fifth of {RELEASE}'s time: {now:.1f} s against {then:.1f}",
        now <= then / 5,
    )


PARTS = {"banking": measure_banking, "hotels": measure_hotels, "peers": measure_peers, "time": measure_time}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--peer-rows", type=int, default=20, help="DSPy takes over a minute for each")
    parser.add_argument("--url", help="where served_model.py is already serving")
    options = parser.parse_args()
    print("| Task | Way | Right | F1 | Calls | Prompt tokens |\n|---|---|---|---|---|---|")
    with nullcontext(options.url) if options.url else served_model() as url:
        targets = [target for name in options.only or PARTS for target in PARTS[name](url, options)]
    print("", *(f"{'met' if is_met else 'MISSED'}: {target}" for target, is_met in targets), sep="\n")
    sys.exit(not all(is_met for _, is_met in targets))


if __name__ == "__main__":
    main()
