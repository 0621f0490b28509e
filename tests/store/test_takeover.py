"""One process works on a run in Postgres at a time, whatever the network and the server do."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support.postgres import PASSWORD, Cluster, Link
from support.temporal import until
from surestep import RunBusyError, RunConflictError, Store
from surestep.hosts.options import Options
from surestep.hosts.sql.host import StoreHost

PAYING = """
    tools: {look: {idempotent: true}, pay: {}}
    steps:
      look: {call: look, routes: [goto: pay]}
      pay: {call: pay}
"""


class Tools:
    """`look` returns once `go` is set."""

    def __init__(self):
        self.used, self.go = [], threading.Event()
        self.all = {"look": self.look, "pay": lambda: self.used.append("pay") or len(self.used)}

    async def look(self):
        self.used.append("look")
        while not self.go.is_set():
            await asyncio.sleep(0.01)


@pytest.fixture
def first():
    tools = Tools()
    with ThreadPoolExecutor() as tools.threads:
        yield tools
        tools.go.set()


@pytest.fixture
def second():
    tools = Tools()
    tools.go.set()
    return tools


def is_unattended(url):
    return asyncio.run(Store(url).page()).runs[0].is_unattended


def take_over(workflow, url, tools):
    """On a busy machine a lease may lapse by itself, and be renewed once more."""

    def resumed():
        with suppress(RunBusyError):
            return is_unattended(url) and workflow.resume("r", store=url, tools=tools.all)

    return until(resumed)


def test_a_run_is_kept_for_longer_than_a_lease_and_taken_from_who_is_cut_off(postgres, flow, first, second):
    workflow, url = flow(PAYING), postgres.url("cut_off", lease=2)
    with Link(postgres) as link:
        running = first.threads.submit(workflow.run, store=link.to(url), run_id="r", tools=first.all)
        until(lambda: first.used)
        [(expiry,)] = postgres.sql("SELECT expires FROM cut_off.claims")
        until(lambda: postgres.sql("SELECT 1 FROM cut_off.claims WHERE expires > %s", expiry + 2))
        until(lambda: not is_unattended(url))

        link.is_up.clear()
        first.go.set()
        result = take_over(workflow, url, second)
        link.is_up.set()
        with pytest.raises(RunConflictError, match="taken over"):
            running.result()
    assert (first.used, second.used) == (["look"], ["look", "pay"])
    assert asyncio.run(StoreHost(Store(url)).read("r")) == result


def test_no_effect_begins_on_a_lease_that_may_have_lapsed(postgres, flow, first, second):
    workflow, url = flow(PAYING), postgres.url(lease=1)
    first.go.set()

    def lose_the_run(event):
        # Between the last write and the next call, with no turn of the loop in which to be told.
        if event.type == "step_started":
            link.is_up.clear()
            first.threads.submit(take_over, workflow, url, second).result()
            threading.Timer(0.3, link.is_up.set).start()

    with Link(postgres) as link, pytest.raises(RunConflictError, match="taken over"):
        workflow.run(store=link.to(url), run_id="r", tools=first.all, on_event=lose_the_run)
    assert (first.used, second.used) == ([], ["look", "pay"])


def test_a_run_is_taken_from_an_event_loop_that_hangs(postgres, flow, first, second, monkeypatch):
    monkeypatch.setattr("surestep.hosts.sql.postgres.leases.STALLED_LEASES", 0.5)
    workflow, url = flow(PAYING), postgres.url(lease=1)

    async def look():
        first.used.append("look")
        first.go.wait()

    running = first.threads.submit(workflow.run, store=url, run_id="r", tools={**first.all, "look": look})
    until(lambda: first.used)
    assert take_over(workflow, url, second).status == "completed"
    first.go.set()
    with pytest.raises(RunConflictError, match="taken over"):
        running.result()
    assert first.used == ["look"]


def test_a_server_logs_that_it_has_lost_a_run(postgres, flow, first, caplog):
    host = StoreHost(Store(postgres.url("lost")), queued=True)
    starting = host.start(flow(PAYING).program, {}, Options(tools=first.all), "r")
    running = first.threads.submit(asyncio.run, starting)
    until(lambda: first.used)
    postgres.sql("UPDATE lost.claims SET token = 'another'")
    assert isinstance(running.exception(), RunConflictError) and "taken over the run `r`" in caplog.text


def test_a_run_that_is_cancelled_elsewhere_stops(postgres, flow, first):
    url = postgres.url()
    running = first.threads.submit(flow(PAYING).run, store=url, run_id="r", tools=first.all)
    until(lambda: first.used)
    asyncio.run(StoreHost(Store(url)).cancel("r"))
    assert (running.result().status, first.used) == ("cancelled", ["look"])


def test_drafts_that_cannot_be_written_cost_no_lease(postgres):
    database, asked = Store(postgres.url("undrafted", lease=1)).database, []

    async def hold():
        async with database.claim("r") as claim:
            claim.offer(lambda: asked.append(1) or str(1 / 0))
            postgres.sql("UPDATE undrafted.claims SET watched = 'infinity'")
            await asyncio.to_thread(until, lambda: asked)
            postgres.sql("UPDATE undrafted.claims SET expires = 0")
            await asyncio.to_thread(
                until, lambda: postgres.sql("SELECT 1 FROM undrafted.claims WHERE expires > 0")
            )

    asyncio.run(hold())


def test_a_commit_whose_acknowledgement_is_lost_is_not_doubled(postgres, flow, second):
    workflow, commits = flow(PAYING), itertools.count(1)
    with Link(postgres) as link:
        link.loses_reply = lambda request: b"COMMIT\0" in request and next(commits) % 2
        url = link.to(postgres.url("unheard"))
        assert workflow.run(store=url, run_id="r", tools=second.all).structured == 2
        assert workflow.rerun("r", store=url, tools=second.all).structured == 2
    assert next(commits) > 20 and second.used == ["look", "pay", "look"]
    assert postgres.sql("SELECT id FROM unheard.runs ORDER BY id") == [("r",), ("r-rerun-1",)]
    assert postgres.sql("SELECT * FROM unheard.claims") == []


def test_an_outage_is_logged_once_and_so_is_its_end(postgres, caplog, monkeypatch):
    monkeypatch.setattr("surestep.hosts.sql.postgres.pool._UNNOTICED_SECONDS", 0)
    postgres.sql(f"CREATE USER barred PASSWORD '{PASSWORD}'; CREATE SCHEMA barred AUTHORIZATION barred")
    store = Store(postgres.url("barred").replace("//ann", "//barred"))
    postgres.sql("ALTER USER barred NOLOGIN")
    postgres.sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'barred'")
    with ThreadPoolExecutor() as threads:
        pages = [threads.submit(asyncio.run, store.page()) for _ in range(3)]
        until(lambda: "barred" in caplog.text)
        postgres.sql("ALTER USER barred LOGIN")
        assert [page.result().runs for page in pages] == [[]] * 3
    assert caplog.text.count("not permitted to log in") == 1 and "answers again" in caplog.text
    assert PASSWORD not in caplog.text


def test_a_run_outlasts_a_crash_of_the_server_and_stays_with_its_process(postgres, flow, first, second):
    workflow = flow(PAYING)
    with Cluster() as cluster, Link(cluster) as link:
        url = cluster.url("crashed", lease=600)
        running = first.threads.submit(workflow.run, store=link.to(url), run_id="r", tools=first.all)
        until(lambda: first.used)
        link.is_up.clear()
        # As after a long outage.
        cluster.sql("UPDATE crashed.claims SET expires = 0")
        cluster.crash()
        first.go.set()
        cluster.start()
        with pytest.raises(RunBusyError):
            workflow.resume("r", store=url, tools=second.all)
        link.is_up.set()
        assert (running.result().status, first.used) == ("completed", ["look", "pay"])
