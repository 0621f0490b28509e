import json

import pytest

from surestep.cli.fixing import fix_files
from surestep.spelling import correction

SLIPS = """\ufeff# Sorts 😀 things.
input: {type: object, required: [kind], properties: {kind: {enum: [refund, other]}}}
steps:
  first:   # the start
    set: "😀 {{ inptu.knid | uper }}"
    rotues:
      - {wehn: input.kind == 'refnd', goto: reveiw}
      - end: 1
  review: {prompt: prompts/gret.md}
"""
MEANT = {"inptu.knid | uper": "input.kind | upper", "rotues": "routes", "wehn": "when"}
MEANT |= {"refnd": "refund", "reveiw": "review", "gret": "greet"}


def test_fixes_go_on_until_none_is_left_and_change_nothing_else(write, cli, tmp_path):
    prompt, workflow = write("prompts/greet.md", "\n"), tmp_path / "w.yaml"
    prompt.write_bytes(b"\nHi\r{{ input.knid }}")
    workflow.write_bytes(SLIPS.replace("\n", "\r\n").encode())
    expected = SLIPS.replace("\n", "\r\n")
    for slip, meant in MEANT.items():
        expected = expected.replace(slip, meant)

    done = cli("validate", ".", "--fix", "--strict", "--format", "json")

    assert (done.returncode, json.loads(done.stdout)) == (0, [])
    assert workflow.read_bytes() == expected.encode()
    assert prompt.read_bytes() == b"\nHi\r{{ input.kind }}"
    assert "w.yaml:7: changed `reveiw` to `review`" in done.stderr
    assert "Fixed 9 slips." in done.stderr
    written = workflow.stat().st_mtime_ns
    assert "Changed nothing." in cli("validate", ".", "--fix").stderr
    assert workflow.stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("typed", "known", "meant"),
    [
        ("ouput", ["input", "output"], "output"),
        ("custmr", ["customer"], "customer"),
        ("First_Name", ["first-name", "first-names"], "first-name"),
        ("modle", ["mode", "model"], None),
        ("revie", ["review", "reviews"], None),
        ("name", ["Name", "NAME"], None),
        ("step3", ["step2"], None),
        ("draft_a", ["draft_b"], None),
        ("unpaid", ["paid"], None),
        ("min_price", ["max_price"], None),
        ("approve", ["improve"], None),
    ],
)
def test_only_a_slip_with_no_rival_is_corrected(typed, known, meant):
    found = correction(typed, known)
    assert (found and found.meant) == meant


@pytest.mark.parametrize(
    "steps",
    [
        "{a: {set: 1, routes: [{end: 1}], rotues: []}}",
        "{a: {set: 1, routes: [{end: 1, next: a}]}}",
        "{a: {set: \"{{ 'a b' | splitlines }}\"}}",
        "{a: {prompt: {text: Hi}, params: {temperature: 0, temprature: 1}}}",
        "{a: {set: 1}}\nvars: {limit: 1}\nprofiles: {dev: {vars: {limit: 2, limti: 3}}}",
    ],
)
def test_a_change_that_would_clash_or_mean_something_else_is_not_made(write, steps):
    path = write("w.yaml", f"steps: {steps}")
    fix_files([path])
    assert path.read_text() == f"steps: {steps}"


@pytest.mark.parametrize(
    ("other", "expected"),
    [(["title"], "title"), (["tile"], "titel"), (["titel"], "titel"), (["title", "titel"], "titel")],
)
@pytest.mark.parametrize("sharer", ["step", "workflow"])
def test_a_shared_prompt_is_changed_only_if_all_agree(write, monkeypatch, tmp_path, sharer, other, expected):
    monkeypatch.chdir(tmp_path)
    prompt = write("p.md", "{{ item.titel }}")
    a, b = (
        f"{{each: '[{json.dumps(dict.fromkeys(keys, 1))}]', prompt: ../p.md" for keys in (["title"], other)
    )
    if sharer == "step":
        path = write("one/w.yaml", f"steps:\n  a: {a}, routes: [{{goto: b}}]}}\n  b: {b}}}")
    else:
        path = write("one/w.yaml", f"steps:\n  a: {a}}}")
        write("two/not-named.yaml", f"steps:\n  b: {b}}}")
    fix_files([path])
    assert prompt.read_text() == f"{{{{ item.{expected} }}}}"


def test_a_file_keeps_its_link_and_its_mode(write, tmp_path):
    real = write("real.txt", "steps: {a: {set: 1, rotues: [{end: 1}]}}")
    real.chmod(0o640)
    (link := tmp_path / "w.yaml").symlink_to(real)
    fix_files([link])
    assert (link.is_symlink(), real.stat().st_mode & 0o777, "routes" in real.read_text()) == (
        True,
        0o640,
        True,
    )


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"type": "interger"', '"type": "integer"'),
        ('"type": ["str", "null"]', '"type": ["string", "null"]'),
        ('"type": "strnig", "maxLenght": 5', '"type": "string", "maxLength": 5'),
        ('"type": "array", "max_items": 5', '"type": "array", "maxItems": 5'),
        ('"type": "string", "min": 1', None),
        ('"type": "date"', None),
        ('"type": "nul"', None),
        ('"properties": {"type": "strnig"}', None),
    ],
)
def test_a_slip_in_a_schema_is_fixed_in_place_and_in_its_own_file(write, written, meant):
    texts = {"w.yaml": "input: {%s}\noutput: s.json\nsteps: {a: {set: '{{ input }}'}}", "s.json": "{%s}"}
    paths = {write(name, text % written): text for name, text in texts.items()}
    fix_files([next(iter(paths))])
    for path, text in paths.items():
        assert path.read_text() == text % (meant or written)


@pytest.mark.parametrize(("mode", "meant"), [("promted", "prompted"), ("Tool", "tool"), ("json", "json")])
def test_a_slip_in_one_of_the_formats_own_words_is_fixed(write, mode, meant):
    text = "defaults: {mode: %s}\nsteps: {a: {prompt: {text: Hi}}}"
    path = write("w.yaml", text % mode)
    fix_files([path])
    assert path.read_text() == text % meant
