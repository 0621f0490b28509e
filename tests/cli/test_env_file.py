import pytest

from surestep.cli.env_file import load_env_file

SAY = """
version: 1
tools: {say: {command: [printenv, SAID], env: {SAID: "{{ env.SAID }}"}}}
steps: {only: {call: say}}
"""


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("SAID='a${X}'", "a${X}"),
        ("export SAID = 'a${X}'", "a${X}"),
        ('SAID="a${X}"', "ab"),
        ("SAID=a${X}", "ab"),
    ],
)
def test_a_value_is_expanded_except_in_single_quotes(write, tmp_path, monkeypatch, line, value):
    environment = {}
    monkeypatch.setattr("os.environ", environment)
    monkeypatch.chdir(tmp_path)
    write(".env", f"X=b\n\n{line}\n")
    load_env_file()
    assert environment == {"X": "b", "SAID": value}


@pytest.mark.parametrize("content", [b"# caf\xe9\nSAID=1", "SAID=1".encode("utf-16-le")])
def test_a_file_that_is_not_utf8_stops_only_what_needs_it(cli, write, tmp_path, content):
    write("flow.yaml", SAY)
    (tmp_path / ".env").write_bytes(content)
    assert cli("validate", "flow.yaml").returncode == 0
    ran = cli("run", "flow.yaml")
    assert ran.returncode == 2 and ran.stderr.startswith("error: .env") and "not UTF-8" in ran.stderr


def test_a_line_that_cannot_be_read_is_named_but_not_shown(cli, write):
    write(".env", "SAID=1\n\nKEY: hunter2\n")
    ran = cli("run", write("flow.yaml", SAY))
    assert ran.returncode == 0 and ".env:3:" in ran.stderr and "hunter2" not in ran.stderr
