import shutil
import sys

import pytest

import surestep
from surestep.check import check_file
from surestep.position import Position
from surestep.spec.bundles import pack, unpack
from surestep.values import dump_json

INPUT = "input: {type: object, required: [n], properties: {n: {type: integer}, note: {type: string}}}"


@pytest.fixture
def flow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def flow(steps, **files):
        (tmp_path / "parts").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "parts" / f"{name}.md").write_text(text)
        (tmp_path / "flow.yaml").write_text(f"version: 1\n{INPUT}\n{steps}\n")
        return "flow.yaml"

    return flow


def setting(text):
    return f"steps: {{only: {{set: {dump_json(text)}}}}}"


A = "{% include 'parts/a.md' %}"


@pytest.mark.parametrize(
    ("text", "a", "expected"),
    [
        (f"Be {A}.", "kind\n", "Be kind."),
        (A, "{{ input.n }}\n", "0"),
        (A, "", ""),
        (f"1\n  {A}\n3", "2\n", "1\n2\n3"),
        (f"1\n{A}\n3", "2", "1\n2\n3"),
        (f"1\n{A}\n3", "{% if input.n %}\n2\n{% endif %}", "1\n3"),
        (f"{A}{A}!", "{% include 'b.md' %}\n", "beebee!"),
        (f"{{% for x in 'a b' | split %}}{A}{{% endfor %}}", "{{ loop.index }}{{ x }}", "1a2b"),
        (f"{{% set x = 1 %}}{A}{{{{ x }}}}", "{% set x = x + 1 %}{{ x }}", "21"),
        (f"{{% if input.note %}}{A}{{% endif %}}.", "{{ input.note }}", "."),
        (A, "{{ run.today | length }}", "10"),
    ],
)
def test_a_file_takes_the_place_of_its_tag(flow, text, a, expected):
    workflow = surestep.load(flow(setting(text), a=a, b="bee\n"))
    assert not workflow.diagnostics
    assert workflow.run({"n": 0}).raw_answer == expected


TWICE = f"""steps:
  one: {{set: "{A}", routes: [{{goto: two, with: {{x: 1}}}}]}}
  two: {{set: "Again: {A}"}}"""


@pytest.mark.parametrize(
    ("a", "b", "place", "code", "says"),
    [
        ("\n{{ input.m }}", "", "a.md:2:10", "unknown-field", "at flow.yaml:4, and at flow.yaml:5."),
        ("{{ state.x }}", "", "a.md:1:10", "maybe-missing", "included at flow.yaml:4."),
        ("x {% include 'b.md' %}", "{input.n}", "b.md:1:1", "plain-text", "parts/a.md:1 from flow.yaml:4"),
        ("{% include 'b.md' %}{{ 1 | upper }}", "bee\n", "a.md:1:24", "type-mismatch", "needs text"),
        ("{{ 1 + }}", "", "a.md:1:8", "syntax", "included at flow.yaml:4"),
        ("{% include 'c.md' %}", "", "a.md:1:12", "missing-file", "parts/c.md"),
        (
            "{% include 'b.md' %}",
            "{% include 'a.md' %}",
            "b.md:1:12",
            "syntax",
            "a.md → parts/b.md → parts/a.md",
        ),
        ("{% include input.note %}", "", "a.md:1:12", "syntax", "written path"),
        ("{% include '{{ input.n }}.md' %}", "", "a.md:1:12", "syntax", "written path"),
        ("{% include 'b.md' ignore missing %}", "", "a.md:1:19", "syntax", "only a path"),
    ],
)
def test_a_fault_is_reported_once_in_its_file(flow, a, b, place, code, says):
    (found,) = surestep.validate(flow(TWICE, a=a, b=b))
    assert (f"{found.file}:{found.line}:{found.column}", found.code) == (f"parts/{place}", code)
    assert says in found.message


@pytest.mark.parametrize("text", ["{{ input.m }}", "{{ 1 + }}", "{% include 'c.md' %}"])
def test_a_fault_is_reported_once_for_all_workflows(flow, cli, text):
    shutil.copy(flow(TWICE, a=text), "other.yaml")
    (error,) = (line for line in cli("validate", ".").stdout.splitlines() if "error[" in line)
    assert error.startswith("parts/a.md:1:")
    assert "included at flow.yaml:4" in error and ", and at other.yaml:4" in error


def test_one_includer_that_can_find_a_value_excuses_the_others(flow):
    assert surestep.validate(flow(TWICE, a="{{ state.x | default(0) }}")) == []


@pytest.mark.parametrize(("times", "says"), [(20, "each time that it is included"), (1, "25 levels")])
def test_includes_are_bounded(flow, times, says):
    last = 30 if times == 1 else 6
    files = {f"f{n}": f"{{% include 'f{n + 1}.md' %}}" * times for n in range(last)} | {f"f{last}": "x"}
    (found,) = surestep.validate(flow(setting("{% include 'parts/f0.md' %}"), **files))
    assert says in found.message


def test_a_run_fails_at_the_place_in_the_file(flow):
    assert "parts/a.md:2:6" in surestep.load(flow(setting(A), a="\n{{ 1 / input.n }}")).run({"n": 0}).error


def test_the_steps_that_it_reads_are_known(flow):
    steps = f'steps: {{one: {{set: 7, routes: [{{goto: two}}]}}, two: {{set: "{A}"}}}}'
    assert surestep.load(flow(steps, a="{{ steps.one.output }}")).run({"n": 0}).raw_answer == "7"


def test_a_bundle_needs_no_file(flow, tmp_path):
    saved = pack(check_file(flow(setting(A), a="{{ input.n }}!")).program)[1]
    (tmp_path / "parts" / "a.md").unlink()
    assert next(iter(unpack(saved).steps.values())).value.evaluate({"input": {"n": 1}}) == "1!"


@pytest.mark.parametrize("source", [f'command: [sh, -c, "{A}"]', f'http: {{url: "https://{A}/a"}}'])
def test_it_hides_no_data_from_a_tools_rules(flow, source):
    tools = f"tools: {{t: {{{INPUT}, {source}}}}}\n{setting('x')}"
    assert [found.code for found in surestep.validate(flow(tools, a="{{ args.n }}"))] == ["bad-tool"]


def test_an_editor_finds_types_in_it(flow):
    checked = check_file(flow(setting(f"{{% set x = 1 %}}{A}"), a="{{ x }}"))
    [reading] = checked.readings_at(Position("parts/a.md", 1, 4))
    assert "x" in reading.scope.names()


def test_a_secret_that_it_reads_is_required_and_masked(flow, monkeypatch):
    command = dump_json([sys.executable, "-c", "import sys; print(sys.argv[1])", f"password={A}"])
    workflow = surestep.load(
        flow(f"tools: {{t: {{command: {command}}}}}\nsteps: {{only: {{call: t}}}}", a="{{ env.THING }}\n")
    )
    assert "THING is not set" in workflow.run({"n": 0}).error
    monkeypatch.setenv("THING", "hunter2hunter2")
    assert workflow.run({"n": 0}).raw_answer == "password=[env.THING]"
