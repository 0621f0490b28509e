"""What only a store in Postgres has: an address, a schema, a pool and a server's clock."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import surestep
from support.postgres import PASSWORD, Link
from support.provider import Provider
from surestep import Store, StoreError
from surestep.hosts.listing import RunFilter
from surestep.hosts.sql.address import store_address
from surestep.hosts.sql.postgres.pool import WORKERS

ECHO = "steps: {one: {set: '{{ input }}'}}"


def test_the_commands_work_on_it_and_never_show_its_password(postgres, flow, write, cli, tmp_path):
    flow("steps: {say: {prompt: {text: 'Hi {{ input.n }}'}, routes: [goto: check]}, check: {ask: Sure?}}")
    write("rows.jsonl", '{"n": 1}\n{"n": 2}\n')
    url, said = postgres.url(), []

    def run(code, *arguments):
        ran = cli(*arguments, "--store", url)
        assert ran.returncode == code, ran.stderr
        said.append(ran.stdout + ran.stderr)
        return said[-1]

    with Provider(["Hello"], repeat=True) as provider:
        model = "--model", "openai/test", "--api-base", provider.url
        hint = run(4, "run", "flow.yaml", "--set", "n=1", "--run-id", "r", *model)
        assert f"--store '{url.replace(f':{PASSWORD}', '')}'" in hint
        assert "--store" not in cli("show", "r", env={"SURESTEP_STORE": url}).stderr
        run(0, "resume", "r", "--answer", '"yes"', "--report", "run.html")
        assert "Reused 1 model call" in run(0, "rerun", "r")
        run(4, "batch", "flow.yaml", "rows.jsonl", "--out", "out.jsonl", *model)
        run(4, "batch", "flow.yaml", "rows.jsonl", "--out", "out.jsonl", *model)
    assert len(provider.requests) == 3
    assert "Did you mean `r-rerun-1`" in run(2, "show", "r-re")
    assert "Deleted 2 runs" in run(0, "prune", "--older-than", "0s")
    assert [one["status"] for one in json.loads(run(0, "runs", "--json"))] == ["waiting"] * 2
    written = [path.read_text() for path in tmp_path.iterdir()]
    assert not any(PASSWORD in text for text in (*said, *written))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://ann:sesame@HOST/postgres", "cannot be reached.*password authentication failed"),
        ("postgres://ann@HOST/postgres?password=sesame", "password authentication failed"),
        ("postgresql://ann:open@sesame@HOST/postgres", "write @ as %40"),
        ("postgresql://ann:sesame/open@HOST/postgres", "write @ as %40"),
        ("postgresql://ann:sesame%zz@HOST/postgres", "cannot be read"),
        ("postgresql://ann@HOST/postgres?password=open&sesame", "cannot be read"),
        ("postgresql://ann:sesame@HOST/postgres?schema=a%22b", "`schema`"),
        ("postgresql://ann:sesame@HOST/postgres?lease=0", "`lease`"),
        ("postgresql+psycopg://ann:sesame@HOST/postgres", "or a `postgresql://` URL"),
        (' "postgresql://ann:sesame@HOST/postgres"', "nothing around it"),
        ("ann:sesame@HOST/postgres", "Its form is postgresql://"),
        ("password=sesame dbname=postgres", "or a `postgresql://` URL"),
    ],
)
def test_a_bad_url_is_refused_without_its_password(postgres, url, message):
    with pytest.raises(StoreError, match=message) as refusal:
        Store(url.replace("HOST", f"127.0.0.1:{postgres.port}"))
    assert "sesame" not in str(refusal.value) and refusal.value.__cause__ is None


def test_a_url_that_became_a_path_is_refused(postgres):
    with pytest.raises(StoreError, match="not as a `Path`"):
        Store(Path(postgres.url()))


@pytest.mark.parametrize(
    "url", ["postgresql://", "postgres:///runs?host=/run/pg", "postgresql://a:1,[::1]:2/x"]
)
def test_the_forms_of_libpq_are_taken(url):
    address = store_address(url)
    assert (address.shown, address.server, address.schema) == (url, url, "surestep")


def test_the_missing_extra_is_named(postgres):
    script = f"import sys, surestep; sys.modules['psycopg'] = None; surestep.Store({postgres.url()!r})"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "needs the `postgres` extra" in ran.stderr


def test_it_keeps_to_its_schema_and_takes_no_other_over(postgres, flow):
    postgres.sql("CREATE SCHEMA shop; CREATE TABLE shop.runs (id text)")
    assert flow(ECHO).run(1, store=postgres.url(options="-csearch_path%3Dshop")).structured == 1
    with pytest.raises(StoreError, match="has other tables"):
        Store(postgres.url("shop"))
    assert postgres.sql("SELECT count(*) FROM pg_tables WHERE schemaname IN ('shop', 'public')") == [(1,)]
    assert postgres.sql("SELECT * FROM shop.runs") == []
    with pytest.raises(StoreError, match="There is no store"):
        Store(postgres.url(), create=False)


def test_a_user_who_may_create_no_schema_can_be_given_one(postgres, flow):
    postgres.sql(f"CREATE USER bob PASSWORD '{PASSWORD}'; CREATE SCHEMA bobs AUTHORIZATION bob")
    assert flow(ECHO).run(1, store=postgres.url("bobs").replace("ann", "bob")).structured == 1
    with pytest.raises(StoreError, match="permission denied"):
        Store(postgres.url().replace("ann", "bob"))


def test_a_newer_format_is_refused_even_by_a_store_that_is_open(postgres, flow):
    with Store(url := postgres.url("newer")) as store:
        postgres.sql("UPDATE newer.store_format SET version = 99")
        with pytest.raises(StoreError, match="format version 99"):
            flow(ECHO).run(store=store)
    with pytest.raises(StoreError, match=r"format version 99.*Upgrade"):
        Store(url)
    assert postgres.sql("SELECT count(*) FROM newer.runs") == [(0,)]


def test_a_schema_that_was_dropped_is_made_again(postgres, flow):
    async def twice(workflow, url):
        await workflow.arun(1, store=url, run_id="r")
        postgres.sql("DROP SCHEMA dropped CASCADE")
        return await workflow.arun(2, store=url, run_id="r")

    assert asyncio.run(twice(flow(ECHO), postgres.url("dropped"))).structured == 2


def test_any_text_comes_back_as_it_went(store, flow):
    text = "a\x00b\x01 0041 \\u0000 %s $1 ? 🎉"
    workflow = flow("steps: {check: {ask: '{{ input }}'}}")
    workflow.run(text, store=store, run_id="r")
    assert workflow.resume("r", store=store).waiting[0].text == text
    assert workflow.resume("r", answer=text, store=store).raw_answer == text
    with pytest.raises(surestep.UnknownRunError):
        workflow.resume("r\x00", store=store)


def test_text_that_postgres_cannot_hold_is_escaped(postgres):
    text = "\x00\x010000\ud800"
    store = Store(postgres.url())
    assert asyncio.run(store.database.read(lambda tables: tables.query("SELECT ?", [text]))) == [(text,)]
    assert asyncio.run(store.page(RunFilter(workflows=[text], prefixes=[text]))).runs == []


def test_many_runs_on_many_loops_share_a_few_connections(postgres, flow):
    url, workflow = postgres.url(application_name="many"), flow(ECHO)

    async def some():
        return await asyncio.gather(*(workflow.arun(n, store=url) for n in range(30)))

    with ThreadPoolExecutor(3) as threads:
        for results in threads.map(lambda _: asyncio.run(some()), range(3)):
            assert [result.structured for result in results] == list(range(30))
    [(connections,)] = postgres.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'many'")
    assert 0 < connections <= WORKERS + 1


def test_a_fork_opens_its_own_connections(postgres, flow, tmp_path):
    flow(ECHO)
    script = f"""
import os, sys, surestep
workflow, store = surestep.load("flow.yaml"), surestep.Store({postgres.url()!r})
workflow.run(0, store=store)
child = os.fork()
assert [workflow.run(n, store=store).structured for n in range(10)] == list(range(10))
sys.exit(child and os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=120).returncode == 0


def test_the_event_loop_goes_on_while_the_server_is_silent(postgres, flow):
    async def run(link):
        link.is_up.clear()
        running = asyncio.create_task(flow(ECHO).arun(1, store=link.to(postgres.url())))
        await asyncio.sleep(0.1)
        assert not running.done()
        link.is_up.set()
        return await running

    with Link(postgres) as link:
        assert asyncio.run(run(link)).structured == 1


def test_times_and_deadlines_are_the_servers(postgres, flow, monkeypatch):
    class Ahead(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=2)

    workflow = flow("steps: {check: {ask: '{{ run.now }}', timeout: 3600}}")
    url = postgres.url(application_name=os.urandom(4).hex())
    ahead = Ahead.now(UTC).timestamp()
    monkeypatch.setattr("time.time", lambda: ahead)
    monkeypatch.setattr("surestep.adapters.port.datetime", Ahead)
    waiting = workflow.run(store=url)
    [run] = asyncio.run(Store(url).page()).runs
    for moment in (run.created, run.asked, run.deadline, datetime.fromisoformat(waiting.waiting[0].text)):
        assert abs(moment - datetime.now(UTC)) < timedelta(hours=2)
    assert workflow.resume(waiting, answer="yes").status == "completed"
