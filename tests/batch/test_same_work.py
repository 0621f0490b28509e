"""A stored result is given only for the same work, and always for the same work."""

import asyncio
import io
import os
import sqlite3
import subprocess
import sys
from contextvars import ContextVar
from functools import partial, update_wrapper
from weakref import ref

import pytest

import surestep
from surestep.testing import ScriptedModel

CALL = "tools: {price: {}}\nsteps: {one: {call: price}}"
PDF = "%PDF-1.4 "


@pytest.fixture
def load(write):
    return lambda text: surestep.load(write("flow.yaml", text))


@pytest.fixture
def answers(tmp_path):
    def answers(workflow, rows=({},), **options):
        options.setdefault("repeat_tools", True)

        async def gather():
            results = workflow.batch(rows, store=tmp_path / "runs.db", concurrency=1, **options)
            return [result.structured or result.raw_answer async for result in results]

        return asyncio.run(gather())

    return answers


def closure(rate):
    return lambda: rate


class Till:
    def __init__(self, rate):
        self.rate, self.calls = rate, 0

    def price(self):
        self.calls += 1
        return self.rate


def from_database(rate):
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.execute(f"CREATE TABLE rates AS SELECT {rate}")
    return lambda: database.execute("SELECT * FROM rates").fetchone()[0]


def with_attribute(rate):
    def price():
        return price.rate

    price.rate = rate
    return price


def from_constructor(rate):
    class Rates:
        def __init__(self):
            self.rate = rate

    return lambda: Rates().rate


class Fixed:
    def __init__(self, function, rate):
        update_wrapper(self, function)
        self.rate = rate

    def __call__(self):
        return self.rate


def from_buffer(rate):
    buffer = io.StringIO(str(rate))
    return lambda: int(buffer.getvalue())


TILLS = {rate: Till(rate) for rate in (1, 2)}
RATE = ContextVar("rate")


def from_weak_reference(rate):
    till = ref(TILLS[rate])
    return lambda: till().rate


def from_context(rate):
    RATE.set(rate)
    return lambda: RATE.get()


@pytest.mark.parametrize(
    "tool_for",
    [
        lambda rate: eval(f"lambda: {rate}"),
        lambda rate: eval("lambda: RATE", {"RATE": rate}),
        closure,
        lambda rate: partial(lambda rate: rate, rate=rate),
        lambda rate: Till(rate).price,
        from_database,
        with_attribute,
        from_constructor,
        lambda rate: Fixed(closure(0), rate),
        from_buffer,
        from_weak_reference,
        from_context,
    ],
)
def test_another_function_gives_its_own_result(load, answers, tool_for):
    workflow = load(CALL)
    assert [answers(workflow, tools={"price": tool_for(rate)}) for rate in (1, 2)] == [[1], [2]]


def test_only_another_function_runs_without_leave(load, answers):
    def price(function):
        return answers(load(CALL), tools={"price": function}, repeat_tools=False)

    functions = [lambda: 1, lambda: 2, Till(3).price, Till(4).price]
    assert list(map(price, functions)) == [[1], [2], [3], [None]]


def test_an_object_is_the_same_until_somebody_changes_it(load, answers):
    workflow, till = load(CALL), Till(1)
    assert [answers(workflow, tools={"price": till.price}) for _ in range(3)] == [[1]] * 3
    assert till.calls == 1
    till.rate = 2
    assert answers(workflow, tools={"price": till.price}) == [2]


def test_another_model_of_the_same_class_is_asked(load, answers):
    workflow = load("steps: {one: {prompt: {text: Hi}}}")
    models = [ScriptedModel([reply]) for reply in ("a", "b", "a")]
    assert [answers(workflow, model=model) for model in models] == [["a"], ["b"], ["a"]]
    assert [len(model.requests) for model in models] == [1, 1, 0]


def test_another_hook_has_its_say(load, answers):
    workflow = load("steps: {one: {set: 1}}")
    assert answers(workflow) == [1]
    assert answers(workflow, on_response={"one": lambda response: surestep.end(2)}) == [2]


def test_a_program_that_is_started_again_pays_nothing(load, write, tmp_path):
    load(CALL)
    script = write(
        "main.py",
        """
        import asyncio, logging, surestep
        from decimal import Decimal
        log, RATES, KINDS = logging.getLogger(), {"eu": Decimal(2)}, {"a", "b", "c"}
        def price():
            log.warning("paid")
            return int(RATES["eu"]) + len(KINDS)
        async def main():
            workflow = surestep.load("flow.yaml")
            async for result in workflow.batch([{}], tools={"price": price}, store="runs.db"):
                print(result.structured)
        asyncio.run(main())
        """,
    )
    runs = [
        subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True) for _ in "12"
    ]
    assert [(run.stdout, run.stderr.strip()) for run in runs] == [("5\n", "paid"), ("5\n", "")]


@pytest.mark.parametrize(
    ("keys", "rerun"),
    [
        ("attach: [docs/a.pdf]", 2),
        ("attach: ['docs/{{ input.name }}.pdf']", 1),
        ("each: '[input.name]', attach: ['docs/{{ item }}.pdf']", 1),
        ("attach: ['docs/{{ steps.name.output }}.pdf']", 1),
    ],
)
def test_a_replaced_attachment_is_read_again(load, write, answers, keys, rerun):
    for name in "ab":
        write(f"docs/{name}.pdf", PDF + name)
    workflow = load(
        "files: [docs]\ninput: {type: object, properties: {name: {type: string}}, required: [name]}\nsteps:\n"
        "  name: {set: '{{ input.name }}', routes: [goto: read]}\n"
        f"  read: {{prompt: {{text: Read.}}, {keys}}}"
    )
    model, rows = ScriptedModel(["seen"], repeat=True), [{"name": "a"}, {"name": "b"}]
    for _ in range(2):
        answers(workflow, rows, model=model)
    assert len(model.requests) == 2
    write("docs/a.pdf", PDF + "corrected")
    answers(workflow, rows, model=model)
    assert len(model.requests) == 2 + rerun


@pytest.mark.parametrize("is_supplied", [False, True])
def test_a_setting_that_a_function_reads_counts_and_a_key_does_not(
    load, write, answers, monkeypatch, is_supplied
):
    write("price.py", "import os\ndef price(): return [os.getenv('STAGE'), len(os.environ['SHOP_KEY'])]")
    workflow = load("tools: {price: {python: 'price.py:price'}}\nsteps: {one: {call: price}}")
    tools = {"price": lambda: [os.getenv("STAGE"), len(os.environ["SHOP_KEY"])]} if is_supplied else {}
    found = []
    for stage, key in [("test", "k1"), ("test", "k22"), ("live", "k22")]:
        monkeypatch.setenv("STAGE", stage)
        monkeypatch.setenv("SHOP_KEY", key)
        found += answers(workflow, tools=tools)
    assert found == [["test", 2], ["test", 2], ["live", 3]]


@pytest.mark.parametrize(
    ("command", "file", "says"),
    [
        ("sh, -e, price", "price", "echo {}"),
        ("sh, -c, 'date >> log; sh price.sh | cat'", "price.sh", "echo {}"),
        (f"{sys.executable}, -B, -m, shop.price", "shop/price.py", "print({})"),
    ],
)
def test_a_script_counts_however_it_is_started(load, write, answers, command, file, says):
    workflow = load(f"tools: {{price: {{command: [{command}]}}}}\nsteps: {{one: {{call: price}}}}")
    for rate in "12":
        write(file, says.format(rate))
        assert answers(workflow) == [rate]


def test_a_changed_script_import_or_variable_counts(load, write, answers, monkeypatch):
    write("price.py", "import os, rates\nprint(rates.RATE, os.environ['STAGE'], os.urandom(4).hex())")
    write("rates.py", "RATE = 1")
    workflow = load(
        f"tools:\n  price:\n    command: [{sys.executable}, -B, price.py]\n"
        "    env: {STAGE: '{{ env.STAGE }}', SHOP_TOKEN: '{{ env.SHOP_TOKEN }}'}\nsteps: {one: {call: price}}"
    )
    monkeypatch.setenv("STAGE", "test")
    monkeypatch.setenv("SHOP_TOKEN", "the-first-token")
    first = answers(workflow)
    monkeypatch.setenv("SHOP_TOKEN", "a-rotated-token")
    assert answers(workflow) == first
    write("rates.py", "RATE = 2")
    assert answers(workflow)[0].startswith("2 test")
    monkeypatch.setenv("STAGE", "live")
    assert answers(workflow)[0].startswith("2 live")


def test_another_server_is_asked(batch, texts, model):
    texts("a")
    for address, calls in (("http://127.0.0.1:1", 2), ("http://127.0.0.1:1", 0), ("http://127.0.0.1:2", 2)):
        batch("--api-base", address)
        assert len(model.calls) == calls


def test_how_the_path_is_written_does_not_count(flow, model, answers, tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(folder)
        for path in (flow, os.path.relpath(flow)):
            answers(surestep.load(path), [{"text": "a"}], model=model)
    assert len(model.calls) == 2
