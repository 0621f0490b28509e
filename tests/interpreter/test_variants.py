"""Runs with vars, data, profiles and libraries."""

import asyncio
import json
import sys

import pytest

from support.provider import Provider
from surestep.errors import RunConflictError, UsageError, WorkflowError

SETTINGS = """
vars: {n: 1, word: plain, order: {}}
profiles: {dev: {vars: {n: 2, word: dev}}}
steps: {a: {set: "{{ vars }}"}}
"""
JUDGES = """
vars: {base: "", judges: [a, b]}
input: {type: object, required: [level], properties: {level: {enum: [c, d]}}}
defaults: {api_base: "{{ vars.base }}/v1", params: {api_key: none}}
steps:
  all: {each: vars.judges, model: "openai/{{ item }}", prompt: {text: Hi}, routes: [{goto: one}]}
  one:
    model: "{{ env.PROVIDER }}/{{ input.level }}"
    prompt: {text: Hi}
    routes: [{end: "{{ steps.all.output + [output] }}"}]
"""


def test_an_override_wins_over_a_profile_and_that_over_the_variable(flow, monkeypatch):
    workflow = flow(SETTINGS)
    assert workflow.run(profile="dev", vars={"n": 3}).structured == {"n": 3, "word": "dev", "order": {}}
    assert workflow.run().structured["n"] == 1
    monkeypatch.setenv("SURESTEP_PROFILE", "dev")
    assert workflow.run().structured["n"] == 2
    assert workflow.run(profile="").structured["n"] == 1
    assert flow("steps: {a: {set: 7}}").run().structured == 7


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"profile": "de"}, "There is no profile `de`. Did you mean `dev`?"),
        ({"vars": {"wrd": "x"}}, "There is no var `wrd`. Did you mean `word`?"),
        ({"vars": {"n": "2"}}, "The var `n` must be a whole number"),
        ({"vars": {"n": True}}, "The var `n` must be a whole number"),
        ({"vars": {"n": object()}}, "is not JSON"),
    ],
)
def test_a_wrong_choice_is_refused_before_the_run(flow, options, said):
    with pytest.raises(UsageError) as caught:
        flow(SETTINGS).run(**options)
    assert said in str(caught.value)


def test_an_override_is_checked_against_what_reads_it(flow):
    workflow = flow('vars: {m: {a: 1}}\nsteps: {a: {set: "{{ vars.m.a + 1 }}"}}')
    with pytest.raises(WorkflowError, match="maybe-missing"):
        workflow.run(vars={"m": {"b": 1}})


def test_counts_come_from_vars(flow):
    workflow = flow("""
        vars: {rounds: 2, most: 50}
        limits: {steps: "{{ vars.most }}"}
        steps: {a: {set: 1, routes: [{goto: a, max: vars.rounds}, {end: 0}]}}
    """)
    assert len(workflow.run().path) == 3
    assert len(workflow.run(vars={"rounds": 4}).path) == 5
    assert workflow.run(vars={"most": 2}).status == "failed"


def test_a_librarys_tool_runs_in_its_folder_and_a_profile_replaces_only_its_source(flow, write):
    write("lib/say.py", "import sys; print(sys.argv[1])")
    write(
        "lib/lib.yaml",
        """
        vars: {python: python, flag: --library}
        tools: {say: {command: ["{{ vars.python }}", say.py, "{{ vars.flag }}"], output: {enum: [--own]}}}
        profiles: {dev: {vars: {flag: --dev}}}
        """,
    )
    write("fake.py", "def say():\n    return 'other'")
    workflow = flow(f"""
        use: [lib/lib.yaml]
        vars: {{python: {json.dumps(sys.executable)}, flag: --own}}
        profiles: {{dev: {{limits: {{steps: 5}}}}, fake: {{tools: {{say: {{python: "fake.py:say"}}}}}}}}
        steps: {{a: {{call: say}}}}
    """)
    assert workflow.run().structured == "--own"
    assert "--dev" in workflow.run(profile="dev").model_dump_json()
    faked = workflow.run(profile="fake")
    assert faked.status == "degraded" and "other" in faked.model_dump_json()


def test_a_sub_workflow_gets_the_profile_and_has_its_own_vars(flow, write):
    write("who.md", "{{ vars.who }}")
    write(
        "inner.yaml",
        "vars: {who: inner}\nprofiles: {dev: {vars: {who: inner-dev}}}\nsteps: {a: {prompt: who.md}}",
    )
    workflow = flow("""
        vars: {who: outer}
        steps: {a: {parallel: {own: {prompt: who.md}, sub: {workflow: inner.yaml}}}}
    """)
    with Provider(lambda request: request.text) as provider:
        result = workflow.run(
            model="openai/m", api_base=f"{provider.url}/v1", profile="dev", vars={"who": "me"}
        )
    assert result.structured == {"own": "me", "sub": "inner-dev"}


def test_a_stored_run_keeps_its_vars_and_data(flow, write, tmp_path):
    text = """
        vars: {order: {}}
        data: {note: note.txt}
        steps: {a: {ask: Go?, routes: [{end: "{{ vars.order | keys | join }} {{ data.note }}"}]}}
    """
    write("note.txt", "old")
    store = tmp_path / "runs.db"
    flow(text).run(vars={"order": {"z": 1, "a": 2}}, store=store, run_id="r")
    write("note.txt", "new")
    with pytest.raises(RunConflictError, match="other vars"):
        flow(text).run(store=store, run_id="r")
    with pytest.raises(UsageError, match="keeps the `profile` and `vars`"):
        flow(text).resume("r", answer="yes", store=store, vars={"order": {}})
    assert flow(text).resume("r", answer="yes", store=store).raw_answer == "za old"


def test_a_batch_runs_its_rows_again_only_when_the_vars_change(flow, tmp_path):
    async def run_id(**options):
        [result] = [one async for one in workflow.batch([{}], store=tmp_path / "runs.db", **options)]
        return result.run_id, result.structured["n"]

    workflow = flow(SETTINGS)
    first, again, other = (asyncio.run(run_id(vars={"n": n})) for n in (5, 5, 6))
    assert first == again and other[1] == 6


def test_each_item_and_the_input_choose_a_model(flow, monkeypatch):
    monkeypatch.setenv("PROVIDER", "openai")
    with Provider(lambda request: request.model) as provider:
        assert flow(JUDGES).run({"level": "d"}, vars={"base": provider.url}).structured == ["a", "b", "d"]


def test_a_cost_limit_refuses_a_chosen_model_that_has_no_price(flow, monkeypatch):
    monkeypatch.setenv("PROVIDER", "openai")
    with Provider() as provider:
        for judges in (["a"], []):
            vars = {"base": provider.url, "judges": judges}
            result = flow(JUDGES).run({"level": "d"}, vars=vars, limits={"cost": 1})
            assert f"`openai/{(judges or ['d'])[0]}` has no known price" in result.error
        assert not provider.requests


def test_the_command_line_reads_a_var_by_its_type_and_records_it(flow, cli, tmp_path):
    flow(SETTINGS)
    flags = ["--profile", "dev", "--var", "word=007", "--var", "order={a: [1]}", "--no-store", "--json"]
    done = cli("run", "flow.yaml", *flags, "--record", "flow.test.yaml")
    assert json.loads(done.stdout)["structured"] == {"n": 2, "word": "007", "order": {"a": [1]}}
    assert "profile: dev" in (tmp_path / "flow.test.yaml").read_text()
    assert cli("test", "--var", "word=other").returncode == 0


@pytest.mark.parametrize("is_stored", [False, True])
def test_the_options_that_began_a_run_also_resume_it(flow, tmp_path, is_stored):
    workflow = flow("""
    vars: {a: 1, b: 1}
    profiles: {p: {vars: {a: 2}}, q: {vars: {a: 3}}}
    steps: {sign: {ask: Sure, routes: [end: "{{ [vars.a, vars.b] }}"]}}
    """)
    options = {"profile": "p", "vars": {"b": 5}, "tenant": "acme"}
    options |= {"store": tmp_path / "runs.db"} if is_stored else {}
    waiting = workflow.run(**options)
    run = waiting.run_id if is_stored else waiting
    for other in ({"profile": "q"}, {"profile": ""}, {"vars": {"b": 6}}):
        with pytest.raises(UsageError, match="keeps the `profile` and `vars`"):
            workflow.resume(run, answer="yes", **options | other)
        with pytest.raises(RunConflictError, match="another tenant"):
            workflow.resume(run, answer="yes", **options | other | {"tenant": "rival"})
    assert workflow.resume(run, answer="yes", **options).structured == [2, 5]
