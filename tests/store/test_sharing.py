import asyncio
import subprocess
import sys
from collections import Counter

from surestep import Store

PROCESSES, RUNS = 8, 10
WORKER = f"""
import sys, surestep
from surestep.testing import ScriptedModel

workflow = surestep.load("flow.yaml")
print("ready", flush=True)
sys.stdin.read()
for number in range({RUNS}):
    options = dict(store=sys.argv[2], model=ScriptedModel(["Fine."], repeat=True))
    waiting = workflow.run(run_id=f"{{sys.argv[1]}}-{{number}}", **options)
    assert workflow.resume(waiting.run_id, answer="Yes.", **options).usage.model_calls == 3
"""


def test_eight_processes_share_one_new_store(flow, tmp_path, store):
    flow("steps: {rate: {each: range(3), prompt: {text: Go.}, routes: [goto: check]}, check: {ask: Sure?}}")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    workers = [
        subprocess.Popen([sys.executable, "-c", WORKER, str(index), store], cwd=tmp_path, text=True, **pipes)
        for index in range(PROCESSES)
    ]
    # All are let go at once, so that they also race to create it.
    greetings = [worker.stdout.readline() for worker in workers]
    for worker in workers:
        worker.stdin.close()
    for worker in workers:
        with worker:
            assert (worker.stderr.read(), worker.wait()) == ("", 0)
    assert greetings == ["ready\n"] * PROCESSES
    with Store(store) as opened:
        assert Counter(run.status for run in asyncio.run(opened.page(limit=None)).runs) == {
            "completed": PROCESSES * RUNS
        }
