import asyncio
from itertools import pairwise

import pytest

import surestep
from surestep import Capabilities, ModelError, ModelReply, UsageError


@pytest.mark.parametrize("flags", [(), ("--no-store",)])
@pytest.mark.parametrize(("low", "high"), [("tokens=60", "tokens=100"), ("cost=0.06", "cost=0.1")])
def test_a_budget_counts_earlier_invocations(batch, texts, model, lines, flags, low, high):
    texts(*"abcdefgh")
    for budget, calls, completed in ((low, 6, 3), (low, 0, 3), (high, 4, 5)):
        code, said = batch("--budget", budget, *flags)
        assert (code, len(model.calls)) == (1, calls) and "budget" in said
        assert [line["status"] for line in lines()] == ["completed"] * completed + ["failed"] * (
            8 - completed
        )
    assert (batch(*flags)[0], len(model.calls)) == (0, 6)


def test_a_row_that_the_budget_cuts_short_goes_on_later(batch, texts, model, lines):
    texts("a", "b")
    batch("--budget", "tokens=30")
    assert len(model.calls) == sum(line["usage"]["model_calls"] for line in lines()) == 3
    batch("--budget", "tokens=30")
    assert model.calls == []
    assert batch("--budget", "tokens=40")[0] == 0
    assert model.calls == [("second", "b")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--budget", "cost=1"], "no known price"),
        (["--budget", "rows=1"], "`tokens` or `cost`"),
        (["--budget", "tokens=nan"], "from 0 up"),
        (["--rpm", "0"], "above 0"),
        (["--concurrency", "0"], "from 1 to"),
    ],
)
def test_what_cannot_be_kept_is_refused_beforehand(batch, texts, model, tmp_path, flags, cause):
    texts("a")
    model.capabilities = Capabilities()
    with pytest.raises(UsageError, match=cause):
        batch(*flags)
    assert model.calls == [] and not (tmp_path / "out.jsonl").exists()


class Limited:
    """Answers in a second. Past `burst` requests in ten seconds, it gives a 429."""

    def __init__(self, burst):
        self.burst = burst
        self.accepted, self.refused = [], []

    async def complete(self, request):
        now = asyncio.get_running_loop().time()
        if sum(now - at < 10 for at in self.accepted) >= self.burst:
            self.refused.append(now)
            raise ModelError("429", "rate_limit", retry_after=5)
        self.accepted.append(now)
        await asyncio.sleep(1)
        return ModelReply("fine")


@pytest.fixture
def statuses(write, on_a_fake_clock):
    flow = surestep.load(write("one.yaml", "version: 1\nname: one\nsteps: {only: {prompt: {text: Hello}}}"))

    async def collect(count, options):
        return [result.status async for result in flow.batch([{}] * count, **options)]

    return lambda count, **options: on_a_fake_clock(collect(count, options))


def test_requests_a_minute_are_spread_evenly(statuses):
    model = Limited(burst=1000)
    assert statuses(10, model=model, rpm=30) == ["completed"] * 10
    assert [later - earlier for earlier, later in pairwise(model.accepted)] == pytest.approx([2] * 9)


def test_requests_are_spread_over_part_of_a_reply_s_time(statuses):
    model = Limited(burst=1000)
    assert statuses(30, model=model, concurrency=10) == ["completed"] * 30
    # Until a reply has come, nothing says how long one takes. Then ten share 0.6 of its second.
    assert model.accepted == pytest.approx([0] * 10 + [wave + n * 0.06 for wave in (1, 2) for n in range(10)])


def test_spreading_does_not_slow_rows_that_go_one_at_a_time(statuses):
    model = Limited(burst=1000)
    statuses(4, model=model, concurrency=1)
    assert model.accepted == pytest.approx([0, 1, 2, 3])


def test_a_request_that_was_given_up_does_not_narrow_the_gaps(statuses):
    class Stalling(Limited):
        stalls = 10

        async def complete(self, request):
            if self.stalls:
                self.stalls -= 1
                await asyncio.Event().wait()
            return await super().complete(request)

    model = Stalling(burst=1000)
    assert statuses(30, model=model, concurrency=10, limits={"seconds": 5}).count("completed") == 20
    assert model.accepted[10:] == pytest.approx([6 + n * 0.06 for n in range(10)])


def test_one_429_holds_all_rows_back(statuses):
    model = Limited(burst=20)
    assert statuses(200, model=model, concurrency=50) == ["completed"] * 200
    assert 0 < len(model.refused) < 30
    requests = model.accepted + model.refused
    assert not [at for at in requests for refusal in model.refused if refusal < at < refusal + 4.99]


def test_the_pace_never_retries_by_itself(statuses):
    model = Limited(burst=0)
    assert statuses(4, model=model) == ["failed"] * 4
    assert len(model.refused) == 4 * 3
