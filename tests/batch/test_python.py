import asyncio
from contextlib import aclosing
from itertools import count

import pytest

import surestep


def collect(results, run=asyncio.run):
    async def gather():
        return [result async for result in results]

    return run(gather())


def test_results_come_as_they_finish_with_their_row(flow, model, on_a_fake_clock):
    inputs = [{"text": "slow"}, {"text": 5}, {"text": float("nan")}, {"text": "d"}]
    results = collect(surestep.load(flow).batch(inputs, model=model), on_a_fake_clock)
    assert results[-1].row == 1 and isinstance(results[-1], surestep.RowResult)
    assert {result.row: result.structured for result in results} == {
        1: {"loud": "SLOW"},
        2: None,
        3: None,
        4: {"loud": "D"},
    }


def test_each_result_has_its_input_even_if_that_was_refused(flow, model):
    inputs = [{"text": "a", "id": 7}, {"text": 5}]
    results = collect(surestep.load(flow).batch(inputs, model=model))
    assert {result.row: result.input for result in results} == dict(enumerate(inputs, 1))


def test_a_store_makes_the_second_time_free(flow, model, texts, tmp_path):
    data = texts("a", "a")
    for _ in range(2):
        results = collect(surestep.load(flow).batch(data, model=model, store=tmp_path / "runs.db"))
        assert [result.structured for result in results] == [{"loud": "A"}] * 2
    assert len(model.calls) == 4


def test_an_endless_source_is_read_only_as_far_as_needed(flow, model, on_a_fake_clock):
    numbers = count()

    async def source():
        for number in numbers:
            yield {"text": str(number)}

    async def take_one():
        async with aclosing(surestep.load(flow).batch(source(), model=model, concurrency=3)) as results:
            await anext(results)
            await asyncio.sleep(0.05)
        assert len(asyncio.all_tasks()) == 1

    on_a_fake_clock(take_one())
    assert next(numbers) == 4


def test_rows_at_work_are_given_before_the_error_of_their_source(flow, model):
    def source():
        yield {"text": "slow"}
        raise OSError("the export broke off")

    async def read():
        results = surestep.load(flow).batch(source(), model=model)
        assert (await anext(results)).status == "completed"
        with pytest.raises(OSError, match="broke off"):
            await anext(results)

    asyncio.run(read())


def test_a_result_can_be_resumed_outside_its_batch(flow, model):
    workflow = surestep.load(flow)
    [result] = collect(workflow.batch([{"text": "a"}], model=model, budget={"tokens": 10}))
    assert result.status == "failed"
    assert workflow.resume(result).structured == {"loud": "A"}
    assert len(model.calls) == 2


def test_a_file_that_is_not_utf8_is_refused_before_any_call(flow, model, tmp_path):
    (tmp_path / "rows.csv").write_bytes("text\n谢谢\n你好\n".encode("gbk"))
    with pytest.raises(surestep.UsageError, match="not UTF-8"):
        collect(surestep.load(flow).batch(tmp_path / "rows.csv", model=model))
    assert model.calls == []


def test_what_the_reader_leaves_out_is_logged(flow, model, write, caplog):
    data = write("rows.csv", "text,note,paid\na,x,10\nb,y,20\nTotal,,30")
    assert len(collect(surestep.load(flow).batch(data, model=model))) == 2
    [(logger, _, message)] = caplog.record_tuples
    assert logger == "surestep" and "Line 4 (`Total`) is left out" in message
