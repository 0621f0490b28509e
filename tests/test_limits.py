"""Input that is past a stated limit is refused by the real command, under a cap on memory and CPU time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CAPPED = 'ulimit -v 1500000; ulimit -t 40; exec "$@"'


@pytest.fixture
def capped(tmp_path):
    """Gives the exit code and all output. Keywords are files: JSON values, or the text of YAML."""

    def capped(*arguments, **files):
        for name, contents in files.items():
            text = contents if isinstance(contents, str) else json.dumps(contents)
            (tmp_path / f"{name}.yaml").write_text(text)
        command = ["sh", "-c", CAPPED, "sh", Path(sys.executable).with_name("surestep"), *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
        )
        assert done.returncode >= 0 and "Traceback" not in done.stderr, done.stderr[-2000:]
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return capped


def workflow(**steps):
    return {"version": 1, "steps": steps}


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: *a{n}, k{n}: *a{n}}}\n" for n in range(60)
)
FILES = {
    "aliases": (ALIAS_BOMB, "200,000"),
    "merges": (MERGE_BOMB, "200,000"),
    "huge": ("# " + "x" * 3_000_000, "2 MB"),
    "many values": ("[" + "1, " * 600_000 + "]", "200,000"),
    "deep brackets": ("[" * 500_000 + "]" * 500_000, "100 levels"),
    "deep dashes": ("- " * 500_000 + "x", "100 levels"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file(capped, name):
    text, limit = FILES[name]
    code, said = capped("validate", "flow.yaml", flow=text)
    assert code == 1 and limit in said


def test_an_input_file(capped):
    files = {"flow": workflow(only={"set": 1}), "input": ALIAS_BOMB}
    code, said = capped("run", "flow.yaml", "--input", "@input.yaml", **files)
    assert code == 2 and "200,000" in said


@pytest.mark.parametrize(
    "template",
    [
        "{{ range(10 ** 12) | list }}",
        "{{ 'a' * 10 ** 10 }}",
        "{{ [0] * 10 ** 10 }}",
        "{{ 9 ** 9 ** 9 ** 9 ** 9 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ ('a' * 60 ~ '!') is matches('^(a|aa)+$') }}",
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
    ],
    ids=lambda template: template[:40],
)
def test_a_template(capped, template):
    code, said = capped("run", "flow.yaml", flow=workflow(only={"set": template}))
    assert code in (1, 2) and "flow.yaml:1:" in said
    assert any(words in said for words in ("limit", "at most", "too long", "too large", "digits")), said


@pytest.mark.parametrize(
    ("pattern", "text", "problem"),
    [
        ("^(a+)+$", "a" * 5000 + "!", "must match the pattern"),
        (r"^(a|aa)+\1$", "a" * 5000 + "!", "takes too long"),
        ("(?=.*x)(?=.*y)", "a" * 100_000, "takes too long"),
    ],
    ids=["nested", "back-reference", "look-ahead"],
)
def test_a_pattern_in_a_schema(capped, pattern, text, problem):
    flow = workflow(only={"set": 1}) | {"input": {"type": "string", "pattern": pattern}}
    code, said = capped("run", "flow.yaml", "--input", json.dumps(text), flow=flow)
    assert code == 2 and problem in said


def test_an_example_that_breaks_a_recursive_union(capped):
    forms = [{"type": "array", "items": {"$ref": "#"}, "maxItems": most} for most in (1, 2, 3)]
    example = "[" * 40 + '"leaf"' + "]" * 40
    step = {"prompt": {"text": "Go."}, "output": {"anyOf": forms}, "example": json.loads(example)}
    code, said = capped("validate", "flow.yaml", flow=workflow(only=step))
    assert code == 1 and "bad-value" in said


EARLIER = "{{ state.v | default('seed' * 1000) }}"
DOUBLINGS = {
    "text": {"set": EARLIER + EARLIER},
    "expression": {"set": "{{ [state.v | default('seed' * 1000)] * 2 }}"},
    "list": {"set": [EARLIER, EARLIER]},
    "each": {"each": "[1, 2]", "set": EARLIER},
    "branches": {"parallel": {"a": {"set": EARLIER}, "b": {"set": EARLIER}}},
}


@pytest.mark.parametrize("name", DOUBLINGS)
def test_a_value_that_doubles_round_a_loop(capped, name):
    routes = [{"goto": "grow", "with": {"v": "{{ output }}"}, "max": 90}, {"end": 0}]
    code, said = capped(
        "run", "flow.yaml", "--quiet", flow=workflow(grow=DOUBLINGS[name] | {"routes": routes})
    )
    assert code == 1 and "which is the limit" in said


def chain(length, calls):
    """Files that each run the next. `calls` makes the steps, from the name of the next file."""
    files = {f"f{index}": workflow(**calls(f"f{index + 1}.yaml")) for index in range(length)}
    return files | {f"f{length}": workflow(last={"set": {"text": "word " * 1000}})}


def twice(name):
    return {"a": {"workflow": name, "routes": [{"goto": "b"}]}, "b": {"workflow": name}}


def test_files_that_each_run_the_next_twice(capped):
    code, said = capped("run", "f0.yaml", "--report", "run.html", **chain(19, twice))
    assert code == 2 and "10,000 steps" in said and said.count("error") <= 2


def test_such_files_below_the_limit_are_run_covered_and_drawn(capped, tmp_path):
    case = {"name": "all", "expect": {"status": "failed"}}
    files = chain(11, twice) | {"f0.test": {"workflow": "f0.yaml", "cases": [case]}}
    assert capped("test", "f0.test.yaml", "--coverage", "--report", "test.html", **files)[0] == 0
    assert (tmp_path / "test.html").exists()


def test_a_long_chain_of_files_whichever_is_read_first(capped):
    files = chain(400, lambda name: {"only": {"workflow": name}})
    branches = {f"b{index}": {"workflow": f"f{index}.yaml"} for index in range(400, -1, -10)}
    code, said = capped("run", "flow.yaml", flow=workflow(all={"parallel": branches}), **files)
    assert code == 2 and "20 levels" in said


def test_files_that_each_end_in_many_ways_on_the_next_ones_result(capped, tmp_path):
    routes = [{"when": f"run.id == '{name}'", "end": "{{ output }}"} for name in "abcd"]
    files = chain(19, lambda name: {"only": {"workflow": name, "routes": [*routes, {"end": "{{ output }}"}]}})
    (tmp_path / "rows.jsonl").write_text("{}\n")
    assert capped("batch", "f0.yaml", "rows.jsonl", "--out", "out.csv", **files)[0] == 0
    assert "completed" in (tmp_path / "out.csv").read_text()


def test_files_that_each_double_the_next_ones_result(capped, tmp_path):
    routes = [{"end": dict.fromkeys("abcd", "{{ output }}")}]
    files = chain(19, lambda name: {"only": {"workflow": name, "routes": routes}})
    (tmp_path / "rows.jsonl").write_text("{}\n")
    assert capped("batch", "f0.yaml", "rows.jsonl", "--out", "out.csv", **files)[0] == 1
    assert "which is the limit" in (tmp_path / "out.csv").read_text()
