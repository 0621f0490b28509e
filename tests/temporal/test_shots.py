from support.http_server import serving
from support.shots import BILLING, ROWS, classifier, embedded_by, embeddings
from surestep.testing import ScriptedModel


def test_a_worker_picks_among_the_choices_and_the_run_keeps_them(
    temporal, world, write, tmp_path, monkeypatch
):
    monkeypatch.setenv("SURESTEP_CACHE", str(tmp_path / "cache"))
    rows = write("rows.csv", ROWS)
    world.model = ScriptedModel([BILLING])
    more = (
        """choices: {team: "['billing', 'other']"}\n    routes: [goto: confirm]\n  confirm: {ask: Right?}"""
    )
    with serving() as server:
        server.replies = [embeddings] * 2
        shots = f"count: 1, by: input.text, embed: {{model: openai/test, api_base: '{server.url}'}}"
        run = temporal.start(classifier(shots, more=more), {"text": "Hello, my parcel? My package!"})
    (event,) = [event for event in temporal.events if event.type == "shots_picked"]
    assert [(shot.row, shot.text, shot.output) for shot in event.shots] == [
        (4, "Hello there", {"team": "other"})
    ]
    assert (len(embedded_by(server)), run.usage.model_calls) == (5, 3)
    assert world.model.requests[0].messages[1].text == "Hello there"
    rows.unlink()
    assert temporal.resume(run, answer="yes").status == "completed"


def test_a_worker_holds_the_model_to_the_shortlist(temporal, world, write):
    write("rows.csv", ROWS)
    world.model = ScriptedModel([BILLING])
    run = temporal.start(
        classifier("by: input.text, narrow: 0.2"), {"text": "parcel never came, charged twice"}
    )
    assert run.structured == BILLING
    asked = world.model.requests[0].messages[-1].text
    assert "billing" in asked and "other" not in asked
