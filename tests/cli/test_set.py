import json

import pytest

ECHO = """
version: 1
input:
  type: object
  properties: {diff: {type: string}, n: {type: integer}, day: {type: string, format: date}, free: {}}
steps: {only: {set: "{{ input }}"}}
"""


def test_an_at_sign_reads_a_file_and_two_are_one(cli, write):
    write("change.diff", "@@ -1 +1 @@\n-a\n+é\n")
    write("n.txt", "12\n")
    settings = ["diff=@change.diff", "n=@n.txt", "free=@n.txt", "who=@@ann", "to=a@b", "day=14.03.2024"]
    ran = cli("run", write("flow.yaml", ECHO), *(f"--set={setting}" for setting in settings))
    assert json.loads(ran.stdout) == {
        "diff": "@@ -1 +1 @@\n-a\n+é\n",
        "n": 12,
        "free": "12\n",
        "who": "@ann",
        "to": "a@b",
        "day": "2024-03-14",
    }


@pytest.mark.parametrize("command", [["run", "flow.yaml"], ["render", "flow.yaml", "only"]])
def test_a_missing_file_is_refused_with_the_way_to_write_the_text(cli, write, command):
    write("flow.yaml", "version: 1\nsteps: {only: {prompt: {text: '{{ input.diff }}'}}}")
    ran = cli(*command, "--set", "diff=@ann")
    assert ran.returncode == 2 and "`ann` does not exist" in ran.stderr and "--set diff=@@ann" in ran.stderr
