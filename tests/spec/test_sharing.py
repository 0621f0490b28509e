"""What `validate` says about vars, data, profiles and libraries."""

import pytest

import surestep

END = "steps: {a: {set: 1}}"
TEAMS = "name,size\nbilling,3\nsupport,12\n"
FIELDS = "{text: {type: string}, level: {enum: [a, b]}}"
TICKET = f"input: {{type: object, required: [text, level], properties: {FIELDS}}}"
SMALL = "{type: object, properties: {size: {type: integer, maximum: 5}}}"


@pytest.fixture
def findings(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def findings(*lines, **files):
        for name, text in {"teams_csv": TEAMS, **files}.items():
            write(".".join(name.replace("__", "/").rsplit("_", 1)), text)
        write("flow.yaml", "\n".join(lines))
        return [f"{one.file}:{one.line} {one.code} {one.message}" for one in surestep.validate("flow.yaml")]

    return findings


def routed(when):
    routes = f'[{{when: "{when}", end: 1}}, {{end: 2}}]'
    return 'steps: {a: {set: "{{ data.teams | first }}", routes: ' + routes + "}}"


def asking(settings):
    return f"steps: {{a: {{prompt: {{text: Hi}}, {settings}}}}}"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["data: {teams: teams.csv}", routed("output.name == 'biling'")], "Did you mean `billing`?"),
        (["data: {teams: teams.csv}", routed("output.size > 5")], "flow.yaml:2 type-mismatch"),
        (["data: {teams: teams.csv}", routed("output.nam")], "Did you mean `name`?"),
        (["data: {teams: team.csv}", routed("output.any")], "missing-file `team.csv` does not exist"),
        (["data: {teams: [a]}", END], "belongs under `vars`"),
        (
            [
                f"data: {{t: {{file: teams.csv, schema: {SMALL}}}}}",
                END,
            ],
            "teams.csv:3 bad-value",
        ),
        (["vars: {limit: 1}", 'steps: {a: {set: "{{ vars.limt }}"}}'], "Did you mean `limit`?"),
        (['steps: {a: {set: "{{ vars.limit }}"}}'], "under a top-level `vars`"),
        (["vars: {cap: null}", 'steps: {a: {set: "{{ vars.cap + 1 }}"}}'], "maybe-missing"),
        (['vars: {url: "{{ env.URL }}"}', END], "never filled in"),
        (["vars: {n: 1}", "profiles: {dev: {vars: {n: 0.5}}}", END], "write the default with a point"),
        (["vars: {n: [a]}", "profiles: {dev: {vars: {n: [1]}}}", END], "`n[0]` must be text"),
        (["vars: {limit: 1}", "profiles: {dev: {vars: {limt: 2}}}", END], "There is no var `limt`"),
        (["profiles: {dev: {tools: {x: {}}}}", END], "unknown-tool"),
        (["profiles: {dev: {model: a}}", END], "under the profile's `defaults`"),
        (["profiles: {dev: {limits: {steps: 0}}}", END], "With the profile `dev`: `steps` must be"),
        (["vars: {n: 0}", asking("max_turns: vars.n")], "1 or more, but `vars.n` is 0"),
        (["vars: {n: 1}", asking("timeout: vars.n + input.n")], "only `vars` and `data`, not `input`"),
        (["vars: {tries: 1}", asking("retry: {attempts: vars.trie}")], "Did you mean `tries`?"),
        (["vars: {t: hot}", asking('params: {temperature: "{{ vars.t }}"}')], "must be a number"),
        (
            ["vars: {base: shop}", 'tools: {t: {http: {url: "{{ vars.base }}/x"}}}', END],
            "must start with http",
        ),
        (["data: {t: teams.csv}", 'tools: {t: {command: ["{{ data.t[0].name }}"]}}', END], "bad-tool"),
        (["vars: {all: [a/b, a/c]}", asking('fallback: "{{ vars.all }}"')], "id is one text"),
        (["vars: {all: {a: a/b}}", asking('model: "{{ vars.all }}"')], "id is one text"),
        (["vars: {all: [{id: a/b}]}", asking('each: vars.all, model: "{{ item }}"')], "id is one text"),
        ([TICKET, asking('model: "openai/{{ input.text }}"')], "could name any model"),
        ([TICKET, asking('model: "{{ input.text | lower or env.M }}"')], "could name any model"),
        ([TICKET, asking('model: "{% set m %}{{ input.text }}{% endset %}a"')], "could name any model"),
        ([TICKET, "vars: {m: a}", asking('each: "[vars.m, input.text]", model: "{{ item }}"')], "any model"),
        ([TICKET, asking('api_base: "{{ input.level }}"')], "unknown-name"),
        (["use: [none.yaml]", 'steps: {a: {call: t, args: {x: "{{ vars.x }}"}}}'], "missing-file"),
        (["use: [flow.yaml]", END], "in a circle: flow.yaml → flow.yaml"),
        (["vars: {a: 1}"], "A library is checked with each workflow"),
    ],
)
def test_a_fault_gives_one_finding(findings, lines, said):
    [finding] = findings(*lines)
    assert said in finding


@pytest.mark.parametrize(
    "lines",
    [
        ["vars: {mode: fast}", "data: {teams: teams.csv}", routed("vars.mode == 'slow'")],
        ["vars: {n: 1}", "data: {teams: teams.csv}", routed("vars.n > 5")],
        ["vars: {no: []}", "data: {teams: teams.csv}", routed("output.name in vars.no")],
        ["vars: {cap: null}", "data: {teams: teams.csv}", routed("vars.cap and vars.cap > 1")],
        [
            "vars: {cap: null}",
            "profiles: {dev: {vars: {cap: 2}}}",
            "data: {teams: teams.csv}",
            routed("vars.cap is none"),
        ],
        ["vars: {n: 0.5}", "profiles: {dev: {vars: {n: 1}}}", asking("timeout: vars.n")],
        [TICKET, asking('model: "{{ env.P }}/{{ input.level | upper }}"')],
        [TICKET, "vars: {m: {a: x, b: y}}", asking('model: "{{ vars.m[input.level] }}"')],
        [TICKET, "vars: {m: x}", asking("model: \"{{ vars.m if input.text else 'y' }}\"")],
        ["vars: {m: [{id: x}]}", asking('each: vars.m, as: judge, model: "{{ judge.id }}"')],
        ["data: {t: teams.csv}", asking('each: data.t, model: "{{ item.name }}"')],
        ["vars: {s: 1}", 'steps: {a: {wait: "{{ vars.s }}"}}'],
    ],
)
def test_a_sound_use_gives_none(findings, lines):
    assert findings(*lines) == []


def test_a_tag_in_data_tells_which_keys_a_row_has(findings):
    rows = '{"type": "pay", "amount": 1}\n{"type": "say", "body": "Hi"}'
    lines = "data: {teams: acts.jsonl}", routed("output.type == 'TAG' and output.amount > 0")
    assert findings(*(line.replace("TAG", "pay") for line in lines), acts_jsonl=rows) == []
    assert "maybe-missing" in findings(*(line.replace("TAG", "say") for line in lines), acts_jsonl=rows)[0]


def test_an_oversized_data_file_is_refused_where_it_is_named(findings):
    [finding] = findings("data: {big: big.txt}", END, big_txt="x" * 2_000_001)
    assert finding.startswith("flow.yaml:1 bad-value `big.txt` is larger than 2 MB")


def test_a_circle_of_libraries_is_named(findings):
    [finding] = findings("use: [a.yaml]", END, a_yaml="use: [b.yaml]", b_yaml="use: [a.yaml]")
    assert finding.startswith("b.yaml:1") and "a.yaml → b.yaml → a.yaml" in finding


def test_a_workflow_is_no_library(findings):
    [finding] = findings("use: [a.yaml]", END, a_yaml=END)
    assert finding.startswith("flow.yaml:1") and "`a.yaml` has `steps`" in finding


def test_libraries_that_differ_are_an_error_until_the_workflow_settles_it(findings):
    files = {"a_yaml": "vars: {n: 1, same: x}", "b_yaml": "vars: {n: 2, same: x}"}
    [finding] = findings("use: [a.yaml, b.yaml]", END, **files)
    assert "`vars.n` differs between a.yaml:1 and b.yaml:1" in finding
    assert findings("use: [a.yaml, b.yaml]", "vars: {n: 3}", END) == []


@pytest.mark.parametrize("text", ["data: {t: t.md}", "defaults: {system: t.md}"])
def test_one_path_in_two_folders_differs(findings, text):
    files = {"a__lib_yaml": text, "b__lib_yaml": text, "a__t_md": "A", "b__t_md": "B"}
    [finding] = findings("use: [a/lib.yaml, b/lib.yaml]", END, **files)
    assert "differs between" in finding


def test_a_librarys_fault_is_reported_once_with_its_users(write, cli):
    write("lib.yaml", 'version: 1\nvars: {n: 1}\ndefaults: {system: {text: "{{ vars.n.x }}"}}')
    for name in "ab":
        write(f"{name}.yaml", f"use: [lib.yaml]\nprofiles: {{dev: {{}}}}\n{asking('mode: auto')}")
    done = cli("validate", ".")
    assert done.stdout.count("error[") == 1
    assert done.stdout.startswith("lib.yaml:3:") and "Used by a.yaml, b.yaml." in done.stdout


@pytest.mark.parametrize(
    ("library", "files"),
    [
        ("defaults: {system: {text: Hi}, repair: {prompt: bad.md}}", {"bad.md": "{{ vars.none.x }}"}),
        ("defaults: {system: tone.md}", {"tone.md": '{% include "bad.md" %}', "bad.md": "{{ 1 + }}"}),
        ("tools: {t: {command: [ls], output: bad.json}}", {"bad.json": '{"type": "strin"}'}),
        ("data: {t: bad.jsonl}", {"bad.jsonl": "{"}),
    ],
)
def test_a_fault_in_a_file_that_a_library_names_has_the_librarys_users(write, cli, library, files):
    for name, text in {"lib.yaml": library, **files}.items():
        write(f"lib/{name}", text)
    for name in "ab":
        write(f"{name}.yaml", f"use: [lib/lib.yaml]\n{asking('output: {type: integer}')}")
    [error] = [line for line in cli("validate", ".").stdout.splitlines() if "error[" in line]
    assert error.startswith("lib/bad.") and error.endswith("Used by a.yaml, b.yaml.")


def test_a_title_above_a_table_is_named_as_the_cause(findings):
    titled = "Our teams,\n,\n" + TEAMS
    [finding] = findings("data: {teams: t.csv}", END, t_csv=titled)
    assert "If a title stands above" in finding
    assert findings("data: {teams: {file: t.csv, schema: {type: object, properties: {name: {}}}}}", END) == []


def test_a_rows_schema_holds_without_its_type(findings):
    small = SMALL.replace("type: object, ", "")
    found = findings(f"data: {{teams: {{file: teams.csv, schema: {small}}}}}", END)
    assert any(each.startswith("teams.csv:3 bad-value") for each in found)
