from support.consoles import ASK, CLAIM, start
from support.serving import in_thread
from support.temporal import until
from surestep.server import create_app


def test_runs_are_listed_answered_and_shown(server, world, write, monkeypatch):
    monkeypatch.setenv("TEMPORAL_TASK_QUEUE", "in-process")
    app = create_app([write("ask.yaml", ASK), write("claim.yaml", CLAIM)], temporal=server.address)
    with in_thread(app) as client:

        def ids(path):
            return [run["run_id"] for run in client.get(path).json()["runs"]]

        assert client.get("/health").status_code == 200
        asked, claimed = start(client, "ask"), start(client, "claim")
        until(lambda: ids("/console/inbox") == [asked, claimed])
        page = client.get("/runs?limit=1").json()
        assert (page["runs"][0]["workflow"], bool(page["runs"][0]["deadline"])) == ("claim", True)
        assert ids(f"/runs?after={page['next']}") == ids("/runs?workflow=ask") == [asked]

        client.post(f"/runs/{asked}/answer", json={"answer": "red", "by": "Dana"})
        client.post(f"/runs/{asked}/decline", json={"wait_id": "second.0", "by": "Kim"})
        waits = [client.get(f"/console/wait?run={asked}&id={id}").json() for id in ("first.0", "second.0")]
        assert [one["wait"]["by"] for one in waits] == ["Dana", "Kim"]
        until(lambda: ids("/runs?status=degraded") == [asked])
        assert client.get(f"/console/run?id={asked}").json()["status"] == "degraded"
        refused = client.post(f"/runs/{asked}/rerun")
        assert (refused.status_code, "Temporal" in refused.text) == (409, True)
