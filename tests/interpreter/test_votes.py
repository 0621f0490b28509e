"""`votes`: several samples of one request, and the share of the commonest as `confidence`."""

import asyncio

import pytest

import surestep
from support.play import play
from surestep import ModelError, ModelReply
from surestep.testing import ScriptedModel

ONE, TWO, THREE = ({"n": n} for n in (1, 2, 3))


def voting(flow, *keys, votes=3, output="COUNT", end="['{{ output }}', '{{ confidence }}']", top=""):
    keys = ["prompt: {text: Count.}", f"votes: {votes}", f"routes: [end: {end}]", *keys]
    keys += [f"output: {output}"] * bool(output)
    return flow(f"{top}\nsteps: {{count: {{{', '.join(keys)}}}}}")


@pytest.mark.parametrize(
    ("replies", "winner", "share"),
    [
        ([ONE, TWO, TWO], TWO, 2 / 3),
        ([THREE, ONE, TWO], THREE, 1 / 3),
        (["junk", "junk", "junk", ONE, ONE], ONE, 2 / 3),
    ],
)
def test_the_commonest_valid_value_wins_with_its_share_of_all(flow, replies, winner, share):
    played = play(voting(flow), replies)
    assert (played.result.status, played.result.structured) == ("completed", [winner, share])
    assert played.result.confidence == {"count": share} == {"count": played.of("step_finished")[0].confidence}
    assert [event.value for event in played.of("structured_validated")] == [winner]
    assert {event.vote for event in played.of("model_called")} == {0, 1, 2}


def test_values_are_equal_as_json_and_never_blended(flow):
    replies = ['{"a": true, "b": 2}', '{"a": 1, "b": 3}', '{"a": 1, "b": 2}', '{"b": 2.0, "a": 1.0}']
    played = play(voting(flow, votes=4, output="{type: object}"), replies)
    assert (
        played.result.structured == [{"a": 1, "b": 2}, 0.5] and played.result.structured[0]["a"] is not True
    )


def test_only_the_winners_text_is_told(flow):
    replies = [f'{text}\n```json\n{{"n": {n}}}\n```' for text, n in [("One.", 1), ("Two.", 2), ("Both.", 2)]]
    played = play(voting(flow, "answer: true"), replies)
    told = played.of("answer_delta", "answer_reset", "partial_value")
    assert [event.text for event in told] == ["Two."] == [played.result.raw_answer]
    plain = play(voting(flow, output="", end="'{{ output }}'"), ["no", "yes", "yes\n"])
    assert (plain.heard(), plain.result.raw_answer, plain.result.confidence) == (
        "yes",
        "yes",
        {"count": 2 / 3},
    )


@pytest.mark.parametrize(("params", "temperature"), [("{seed: 7}", 0.7), ("{seed: 7, temperature: 1}", 1)])
def test_samples_differ_whatever_the_seed(flow, params, temperature):
    played = play(voting(flow, f"params: {params}", votes="vars.n", top="vars: {n: 3}"), [ONE] * 3)
    assert [dict(request.params) for request in played.model.requests] == [
        {"seed": seed, "temperature": temperature} for seed in (7, 8, 9)
    ]


def test_samples_run_together_and_a_tie_does_not_depend_on_who_finishes(flow):
    class Reversed:
        def __init__(self):
            self.all_asked = asyncio.Barrier(3)

        async def complete(self, request):
            await asyncio.wait_for(self.all_asked.wait(), 10)
            for _ in range(30 - 10 * request.params["seed"]):
                await asyncio.sleep(0)
            return ModelReply(f'{{"n": {request.params["seed"]}}}')

    assert voting(flow, "params: {seed: 0}").run(model=Reversed()).structured == [{"n": 0}, 1 / 3]


def test_with_no_valid_vote_the_step_degrades_with_no_confidence(flow):
    played = play(voting(flow, "repair: {attempts: 0}", "degrade: {value: {n: 0}}"), ["junk"] * 3)
    assert (played.result.structured, len(played.result.warnings)) == ([{"n": 0}, 0], 1)


def test_an_error_loses_one_vote_and_all_errors_fail_the_run_until_it_is_resumed(flow):
    workflow, down = voting(flow, "retry: {attempts: 0}"), ModelError("Down.")
    result = play(workflow, [ONE, down, ONE]).result
    assert (result.structured, result.warnings) == ([ONE, 2 / 3], ["count: 1 of 3 votes got no reply: Down."])
    failed = play(workflow, [down] * 3).result
    assert failed.status == "failed"
    assert workflow.resume(failed, model=ScriptedModel([TWO] * 3)).structured == [TWO, 1]


def test_a_limit_stops_the_vote_and_a_resume_pays_only_for_the_rest(flow, tmp_path):
    workflow, store = voting(flow), tmp_path / "runs.db"
    played = play(workflow, [ONE, TWO, TWO], limits={"model_calls": 2}, store=store)
    assert (played.result.status, len(played.model.requests)) == ("failed", 2)
    assert played.resume(model=played.model, limits={"model_calls": 3}, store=store).structured == [
        TWO,
        2 / 3,
    ]


def test_a_rerun_reuses_each_sample_once(flow):
    workflow = voting(flow, votes="vars.n", top="vars: {n: 3}")
    played = play(workflow, [ONE, TWO, TWO, ONE, ONE])
    more = workflow.rerun(played.result, model=played.model, vars={"n": 5})
    assert (more.structured, more.usage.reused_calls, more.usage.model_calls) == ([ONE, 0.6], 3, 2)


def test_a_hook_sees_the_winner_and_may_reject_it(flow):
    seen = []

    def hook(response):
        seen.append(response.output)
        return surestep.reject("Not two.") if response.output == TWO else None

    played = play(voting(flow), [ONE, TWO, TWO], on_response={"count": hook})
    assert (seen, played.result.structured) == ([TWO, ONE], [ONE, 1 / 3])


def test_each_item_has_its_own_vote(flow):
    workflow = voting(
        flow,
        "each: '[1, 2, 3]', concurrency: 1, repair: {attempts: 0}, degrade: {skip: true}",
        votes=2,
        end="\"{{ steps.count.items | map(attribute='confidence') | list }}\"",
    )
    assert play(workflow, [ONE, ONE, ONE, TWO, "junk", "junk"]).result.structured == [1, 0.5, 0]


@pytest.mark.parametrize("limit", [{"tokens": 150}, {"cost": 1.5}])
@pytest.mark.parametrize("is_called", [False, True], ids=["own step", "sub-workflow"])
def test_votes_pass_a_limit_by_no_more_than_one_call(flow, write, limit, is_called):
    class Slow:
        capabilities = surestep.Capabilities(priced=True)

        async def complete(self, request):
            await asyncio.sleep(0)
            return ModelReply("Yes.", input_tokens=90, output_tokens=10, cost=1)

    voter = "steps: {count: {prompt: {text: Well?}, votes: 5}}"
    write("voter.yaml", f"version: 1\n{voter}")
    workflow = flow("steps: {outer: {workflow: voter.yaml}}" if is_called else voter)
    result = workflow.run(model=Slow(), limits=limit)
    assert (result.error_kind, result.usage.model_calls) == ("limit", 2)


def test_each_sample_turns_to_the_fallback_by_itself(flow):
    first = ScriptedModel([ONE, ModelError("Down."), "junk"])
    spare = ScriptedModel([TWO, TWO])
    keys = "model: first, fallback: [spare], retry: {attempts: 0}, repair: {attempts: 0}, params: {seed: 0}"
    result = voting(flow, keys).run(models={"first": first, "spare": spare})
    assert (result.structured, result.usage.model_calls) == ([TWO, 2 / 3], 5)
    assert [request.params["temperature"] for request in spare.requests] == [0.7, 0.7]
