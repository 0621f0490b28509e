import asyncio
from datetime import datetime

import pytest

import surestep

numpy, pandas, polars, pyarrow = map(pytest.importorskip, ("numpy", "pandas", "polars", "pyarrow"))

ORDERS = """
input:
  type: object
  additionalProperties: false
  required: [order_id, note]
  properties:
    order_id: {type: string}
    note: {type: string}
    count: {type: integer}
    day: {type: string, format: date}
    tags: {type: array}
steps: {echo: {set: "{{ input }}"}}
"""
COLUMNS = {
    "Order ID": ["007", "008"],
    "note": ["late", None],
    "count": [3, None],
    "day": [datetime(2024, 3, 14), None],
    "tags": [[1, 2], None],
    "unused": [b"\xff", b""],
}


@pytest.fixture
def flow(write):
    return lambda text: surestep.load(write("flow.yaml", f"version: 1\n{text}"))


@pytest.fixture
def run(flow):
    async def gather(inputs, text):
        return [result async for result in flow(text).batch(inputs, concurrency=1)]

    def run(inputs, text='steps: {echo: {set: ["{{ input }}"], routes: [end: "{{ output[0] }}"]}}'):
        return [
            result.error or result.structured or result.raw_answer
            for result in asyncio.run(gather(inputs, text))
        ]

    return run


@pytest.mark.parametrize(
    "make",
    [
        pandas.DataFrame,
        lambda columns: pandas.DataFrame(columns).convert_dtypes(),
        lambda columns: pandas.DataFrame(columns).set_index("Order ID"),
        lambda columns: pyarrow.table(columns).to_pandas(),
        polars.DataFrame,
        pyarrow.table,
        pyarrow.record_batch,
    ],
)
def test_a_frame_runs_as_a_table_would(run, make, caplog):
    first, second = run(make(COLUMNS), ORDERS)
    assert first == {"order_id": "007", "note": "late", "count": 3, "day": "2024-03-14", "tags": [1, 2]}
    assert type(first["count"]) is int
    assert second == {"order_id": "008", "note": ""}
    assert "`unused`" in caplog.text


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_whole_numbers_are_read_as_a_table_has_them(run, make):
    first, second = run(make({"order_id": [1041, 1042], "note": [7, None]}), ORDERS)
    assert (first, second) == ({"order_id": "1041", "note": "7"}, {"order_id": "1042", "note": ""})


def test_labels_of_0_and_1_score_a_boolean(flow):
    workflow = flow("""
output: {type: object, properties: {spam: {type: boolean}}, required: [spam]}
steps: {judge: {set: {spam: true}}}
""")
    frame = pandas.DataFrame({"text": ["a", "b", "c", "d"], "spam": [1, 1, 1, 0]})
    assert workflow.evaluate(frame).trials[0].fields["spam"].rate == 0.75


def test_a_cell_that_json_cannot_hold_spoils_only_its_row(run):
    error, row = run(pandas.DataFrame({"n": [numpy.inf, 1.5]}))
    assert "n: must be a finite number" in error and row == {"n": 1.5}


@pytest.mark.parametrize(
    ("inputs", "rows"),
    [
        (pandas.Series(["a", "b"]), ["a", "b"]),
        (polars.Series([1, 2]), [1, 2]),
        (pyarrow.array([1, 2]), [1, 2]),
        (numpy.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
        (pandas.DataFrame({"n": [1]}).to_records(index=False), [{"n": 1}]),
        ([pandas.Series({"n": 1})], [{"n": 1}]),
        ([{"at": pandas.NaT, "ok": numpy.True_}], [{"at": None, "ok": True}]),
        ([{"at": numpy.datetime64("2024-03-14T09:30", "ns")}], [{"at": "2024-03-14T09:30:00"}]),
    ],
)
def test_other_containers_give_their_rows(run, inputs, rows):
    assert run(inputs) == rows


@pytest.mark.parametrize("inputs", [COLUMNS, polars.LazyFrame({"n": [1]}), bytearray(b"ab"), 5, None])
def test_what_has_no_rows_to_give_is_refused(run, inputs):
    with pytest.raises(surestep.UsageError, match="A batch takes"):
        run(inputs)
