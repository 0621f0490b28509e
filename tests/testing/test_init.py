import json
import os
import re
import subprocess
import sys
import zipfile

import jsonschema
import pytest
from ruamel.yaml import YAML

import surestep
from surestep.cli.init import init
from surestep.errors import UsageError
from surestep.testing import ScriptedModel


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_commands_of_the_ci_file_pass(cli, tmp_path):
    assert cli("init", "my project").returncode == 0
    project = tmp_path / "my project"
    steps = YAML().load(project / ".github/workflows/surestep.yml")["jobs"]["check"]["steps"]
    install, *commands = [step["run"].split() for step in steps if "run" in step]
    assert len(list(project.glob(install[-1]))) == 1
    assert [command[1] for command in commands] == ["validate", "cost", "test"]
    for command in commands:
        done = cli(*command[1:], cwd=project)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "Route coverage: 100% (4 of 4)" in done.stdout


def test_each_schema_line_names_a_local_schema_that_takes_its_file(tmp_path):
    init(tmp_path)
    for name in ("workflows/feedback.yaml", "workflows/feedback.eval.yaml", "tests/feedback.test.yaml"):
        path = tmp_path / name
        schema = path.parent / re.match(r"# yaml-language-server: \$schema=(.+)", path.read_text())[1]
        validator = jsonschema.Draft202012Validator(json.loads(schema.read_text()))
        document = YAML(typ="safe").load(path)
        assert validator.is_valid(document) and not validator.is_valid(document | {"stray": 1})


def test_the_packed_wheel_is_a_whole_surestep(tmp_path):
    init(tmp_path / "first")
    [wheel] = (tmp_path / "first/vendor").iterdir()
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    code = "import surestep.cli.main as m; print(m.__file__); m.main()"
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    said = subprocess.check_output(
        [sys.executable, "-c", code, "init", "second"], cwd=tmp_path, env=env, text=True
    )
    assert said.startswith(str(tmp_path / "site"))
    assert contents(tmp_path / "second").keys() == contents(tmp_path / "first").keys()


@pytest.mark.parametrize("name", ["workflows/feedback.yaml", "prompts"])
def test_with_a_file_in_the_way_nothing_is_written(write, tmp_path, name):
    write(name, "mine")
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=name):
        init(tmp_path)
    assert contents(tmp_path) == before


def test_a_repository_keeps_its_readme_gitignore_and_notes_for_assistants(write, tmp_path):
    own = [write(name, "mine") for name in ("README.md", ".gitignore", "AGENTS.md")]
    init(tmp_path)
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert (tmp_path / "workflows/feedback.yaml").exists()


def test_without_the_local_extra_the_project_runs_at_once(tmp_path, monkeypatch, capsys):
    init(tmp_path / "with")
    monkeypatch.setattr("surestep.adapters.models.local.embedder.find_spec", lambda name: None)
    init(tmp_path / "without")
    assert capsys.readouterr().out.count("picked by words") == 1

    def run(project):
        model = ScriptedModel([{"quote": "It crashes", "kind": "problem"}])
        workflow = surestep.load(tmp_path / project / "workflows/feedback.yaml")
        return workflow.run({"text": "It crashes"}, model=model)

    assert run("without").structured["queue"] == "support"
    error = run("with").error
    assert "[local]" in error and "leave it empty" in error


def test_a_new_project_teaches_an_assistant_every_key(tmp_path):
    init(tmp_path)
    page = (tmp_path / "AGENTS.md").read_text(encoding="utf-8")
    schema = json.loads((tmp_path / "schemas/workflow.schema.json").read_text())
    keys = {key for mapping in (schema, *schema["$defs"].values()) for key in mapping["properties"]}
    assert {key for key in keys if f"`{key}`" not in page} == set()
