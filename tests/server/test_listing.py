from datetime import UTC, datetime

import pytest

from support.consoles import start
from surestep.errors import StoreError
from surestep.hosts.sql.host import StoreHost


def ids(client, **query):
    return [run["run_id"] for run in client.get("/runs", params=query).json()["runs"]]


def test_runs_come_by_the_page_and_can_be_filtered(apps):
    client = apps.serve()
    first, second = start(client, "ask"), start(client, "say", name="Ada")
    between = datetime.now(UTC).isoformat()
    third = start(client, "claim")
    page = client.get("/runs?limit=2").json()
    assert [run["run_id"] for run in page["runs"]] == [third, second]
    assert (page["runs"][0]["waiting"][0]["id"], page["runs"][1]["deadline"]) == ("review.0", None)
    assert page["runs"][0]["deadline"] > between
    assert ids(client, after=page["next"]) == [first]
    assert ids(client, status="waiting") == [third, first]
    assert ids(client, status=["waiting", "completed"], workflow="say") == [second]
    assert (ids(client, since=between), ids(client, until=between)) == ([third], [second, first])
    assert (ids(client, id=first[:-3]), ids(client, id="x'%"), ids(client, workflow="none")) == (
        [first],
        [],
        [],
    )


@pytest.mark.parametrize("query", ["status=done", "limit=0", "since=yesterday", "after=x", "id=%00"])
def test_a_bad_query_is_refused(apps, query):
    assert apps.serve().get(f"/runs?{query}").status_code == 422


def test_runs_that_are_not_served_are_in_no_route(apps, project):
    asked, said = start(whole := apps.serve(), "ask"), start(whole, "say", name="Ada")
    apps.load("say").run({"name": "Bo"}, store=apps.store, run_id="mine")
    apps.load("ask").run(store=apps.store, run_id=said[:-1] + "-lookalike")
    client = apps.serve(project / "say.yaml")
    assert (ids(client), ids(client, id="mine"), ids(client, workflow="ask")) == ([said], [], [])
    assert client.get("/console/inbox").json()["runs"] == []
    for run_id in (asked, "mine"):
        paths = [
            f"run?id={run_id}",
            f"wait?run={run_id}&id=first.0",
            f"comparison?left={said}&right={run_id}",
        ]
        assert [client.get(f"/console/{path}").status_code for path in paths] == [404] * 3
        assert client.post(f"/runs/{run_id}/rerun").status_code == 404


def test_health_needs_no_token_and_names_no_cause(apps, monkeypatch):
    client = apps.serve(token="secret")
    assert client.get("/health").json() == {"status": "ok"}

    async def unreachable(self, run_id):
        raise StoreError("/srv/private/runs.db is gone")

    monkeypatch.setattr(StoreHost, "find", unreachable)
    response = client.get("/health")
    assert (response.status_code, "private" in response.text) == (503, False)


def test_a_rerun_reuses_and_can_take_another_profile(apps, talker):
    client = apps.serve()
    run_id = client.post("/workflows/say/runs?profile=strict", json={"name": "Ada"}).json()["run_id"]
    again = client.post(f"/runs/{run_id}/rerun").json()
    assert (again["run_id"], again["usage"]["reused_calls"]) == (f"{run_id}-rerun-1", 1)
    client.post(f"/runs/{again['run_id']}/rerun", json={"fresh": True})
    assert talker.prompts == ["Greet Ada coldly. Never mention the coldly discount."] * 2
    assert len(ids(client)) == 3
    for body in ({"fresh": "yes"}, {"from_step": "helo"}, {"profile": "none"}):
        assert client.post(f"/runs/{run_id}/rerun", json=body).status_code == 422


def test_a_profile_that_the_operator_chose_cannot_be_changed(apps, write, project):
    path = project / "say.yaml"
    write(path, path.read_text().replace("profiles:", "profiles:\n  loose: {vars: {tone: wildly}}"))
    client = apps.serve(path, profile="strict")
    assert client.get("/workflows").json()[0]["profiles"] == ["strict"]
    assert client.post("/workflows/say/runs?profile=loose", json={"name": "Ada"}).status_code == 422
