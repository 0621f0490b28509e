"""How the time and the size of a stored run grow with the items of an `each`, and with the turns of a chat.

Run: python benchmarks/store.py. The model is instant. It exits 1 if a ratio is over its target.
"""

import gc
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import surestep

MOST_GROWTH = 12
MOST_CHAT_COPIES = 3
MOST_ANSWERING_GROWTH = 20
REPEATS = 3
EACH = """
version: 1
input: {type: object, properties: {count: {type: integer}}, required: [count]}
steps:
  rate:
    each: range(input.count)
    prompt: {text: "Rate item {{ item }}."}
    output: {type: object, properties: {n: {type: integer}}, required: [n]}
    routes: [goto: approve]
  approve:
    ask: Is that right?
    routes: [end: "{{ steps.rate.output | sum(attribute='n') }}"]
"""
ASKING = """
input: {type: object, properties: {count: {type: integer}}, required: [count]}
steps: {sign: {each: range(input.count), ask: "Sign page {{ item }}?"}}
"""
CHAT = "{version: 1, steps: {talk: {prompt: {text: Talk.}, chat: true, output: {type: object}}}}"
TURN = "Some words of a long talk. " * 20


class Instant:
    def __init__(self, text: str) -> None:
        self.text = text
        self.calls = 0

    async def complete(self, request: surestep.ModelRequest) -> surestep.ModelReply:
        self.calls += 1
        return surestep.ModelReply(self.text)


def each(workflow: surestep.Workflow, count: int, store: Path) -> dict[str, float]:
    model = Instant('{"n": 1}')
    gc.collect()
    began, cpu_began = time.perf_counter(), time.process_time()
    workflow.run({"count": count}, model=model, store=store, run_id="run")
    figures = {
        "run, seconds": time.perf_counter() - began,
        "run, CPU seconds": time.process_time() - cpu_began,
    }
    gc.collect()
    began = time.perf_counter()
    result = workflow.resume("run", answer="Yes.", model=model, store=store)
    figures |= {"resume, seconds": time.perf_counter() - began, "store, kB": store.stat().st_size / 1000}
    if (result.structured, model.calls) != (count, count):
        sys.exit(f"The run went wrong after {model.calls} calls: {result}")
    return figures


def chat_bytes(workflow: surestep.Workflow, turns: int, store: Path) -> int:
    model = Instant(TURN)
    result = workflow.run(model=model, store=store)
    for _ in range(turns):
        result = workflow.resume(result, answer=TURN, model=model, store=store)
    if (result.status, model.calls) != ("waiting", turns + 1):
        sys.exit(f"The chat went wrong after {model.calls} calls: {result}")
    return store.stat().st_size


def answering(workflow: surestep.Workflow, count: int, store: Path) -> float:
    """CPU seconds to answer each question of an `each`, one at a time."""
    result = workflow.run({"count": count}, store=store)
    began = time.process_time()
    for wait in result.waiting:
        result = workflow.resume(result.run_id, wait=wait.id, answer="Yes.", store=store)
    if result.structured != ["Yes."] * count:
        sys.exit(f"The answers went wrong: {result}")
    return time.process_time() - began


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "each.yaml").write_text(EACH)
        (folder / "chat.yaml").write_text(CHAT)
        workflow = surestep.load(folder / "each.yaml")
        each(workflow, 100, folder / "warm.db")
        pairs = [
            [each(workflow, count, folder / f"{count}-{repeat}.db") for count in (1_000, 10_000)]
            for repeat in range(REPEATS)
        ]
        print(f"An `each` over 10,000 items, to 1,000 (medians of {REPEATS}, at most {MOST_GROWTH}):")
        is_over = False
        for label in pairs[0][0]:
            few, many = (median(pair[side][label] for pair in pairs) for side in (0, 1))
            is_over |= many / few > MOST_GROWTH
            print(f"  {label}: {many:,.3f} / {few:,.3f} = {many / few:.1f}", flush=True)
        (folder / "asking.yaml").write_text(ASKING)
        asking = surestep.load(folder / "asking.yaml")
        few, many = (
            median(answering(asking, n, folder / "asking.db") for _ in range(REPEATS)) for n in (30, 300)
        )
        is_over |= many / few > MOST_ANSWERING_GROWTH
        print(
            f"Answering 300 questions, to 30, CPU seconds: {many:.2f} / {few:.2f} = {many / few:.1f} "
            f"(at most {MOST_ANSWERING_GROWTH})"
        )
        size, said = chat_bytes(surestep.load(folder / "chat.yaml"), 200, folder / "chat.db"), 401 * len(TURN)
    print(
        f"A chat of 200 turns, store to text said: {size / 1000:.0f} kB / {said / 1000:.0f} kB "
        f"= {size / said:.1f} (at most {MOST_CHAT_COPIES})"
    )
    return int(is_over or size / said > MOST_CHAT_COPIES)


if __name__ == "__main__":
    sys.exit(main())
