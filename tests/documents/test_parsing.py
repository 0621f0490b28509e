import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surestep.documents.parsing import parse_document


def value_of(text, name="a.yaml"):
    document = parse_document(text, name)
    assert document.diagnostics == []
    return document.root.value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[no, on, 2024-01-02, 1_000, 0b1]", ["no", "on", "2024-01-02", "1_000", "0b1"]),
        ("a: 1:30", {"a": "1:30"}),
        ("[~, True, 010, 0x1F, 0o17, 1e3, .5, !!str 1]", [None, True, 10, 31, 15, 1000.0, 0.5, "1"]),
        ("{200: a, true: b}", {"200": "a", "true": "b"}),
        (
            "a: 1\nb: {url: http://host:80/x, m: llama3:8b}",
            {"a": 1, "b": {"url": "http://host:80/x", "m": "llama3:8b"}},
        ),
        ("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}", {"a": {"x": 1, "y": 2}, "b": {"y": 3, "x": 1}}),
        ("a: x\u2028y", {"a": "x\u2028y"}),
        ('"\\ud83d\\ude00"', "😀"),
        ("---\na: 1\n---\n", {"a": 1}),
    ],
)
def test_yaml_has_the_core_schema_and_json_types(text, value):
    assert value_of(text) == value


def test_json_may_have_tabs_and_surrogate_escapes():
    assert value_of('{\n\t"a":\t["\\ud83d\\ude00", -1.5e2, null]}', "a.json") == {"a": ["😀", -150.0, None]}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("a.yaml", "# nothing\n", 1, "empty"),
        ("a.json", "", 1, "empty"),
        ("a.yaml", "a: 1\n---\nb: 2", 2, "second document"),
        ("a.yaml", "a: 1\na: 2", 2, "Duplicate key `a`"),
        ("a.json", '{"a": 1,\n"a": 2}', 2, "Duplicate key `a`"),
        ("a.json", '{\n"a": 1,}', 2, "not valid JSON"),
        ("a.json", "[NaN]", 1, "finite"),
        ("a.json", '["\\ud83d"]', 1, "surrogate"),
        ("a.yaml", "a: .inf", 1, "finite"),
        ("a.yaml", "a: " + "9" * 5000, 1, "at most 800"),
        ("a.yaml", "a: 1\nb: {{ x }}", 2, "in quotes"),
        ("a.yaml", "a: 1\nb: {{ x }} and more", 2, "in quotes"),
        ("a.yaml", "a: 1\nb: {{ x | f(a: [1) }}", 2, "in quotes"),
        ("a.yaml", "a: 1\nb: {% if x %}y{% endif %}", 2, "in quotes"),
        ("a.yaml", "a: 1\nb: {c: hi {{ x }}}", 2, "in quotes"),
        ("a.yaml", "a: 1\nb: Note: this", 2, "in quotes"),
        ("a.yaml", 'a: "open\nb: 2\n', 1, "never closed"),
        ("a.yaml", "a:\n\tb: 1", 2, "tab"),
        ("a.yaml", "a: !!python/object/apply:os.system [x]", 1, "not one of JSON's types"),
        ("a.yaml", "a: 1\nb: [\n", 2, "still open"),
        ("a.yaml", "- &a x\n- *a?: ", 2, "in quotes"),
        ("a.yaml", "a:\xa01\nb: 2", 1, "no-break space"),
        ("a.yaml", "```yaml\na: 1\n```", 1, "fence"),
        ("a.yaml", "a: &a [*a]", 1, "own anchor"),
        ("a.yaml", "a: 1\nb: \x00", 2, "U+0000"),
        pytest.param("a.yaml", BOMB, 7, "200,000 values", id="alias bomb"),
        pytest.param("a.yaml", "[" * 100_000, 1, "100 levels", id="deep YAML"),
        pytest.param("a.json", "[" * 100_000, 1, "100 levels", id="deep JSON"),
        pytest.param(
            "a.yaml", f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}", 2, "100", id="deep alias"
        ),
    ],
)
def test_bad_text_gets_one_finding(name, text, line, words):
    [finding] = parse_document(text, name).diagnostics
    assert (finding.code, finding.line) == ("syntax", line)
    assert words in finding.message


@pytest.mark.parametrize(
    "scalar",
    [
        "é😀 plain\n   folded  @here",
        "'it''s\n\n   @here'",
        '"\\t\\"\\u00e9\\x20\\\\n \\\n   \\ud83d\\ude00 @here"',
        "|  # a comment\n  one\n\n    two @here\n",
        ">-\n  one\n  two\n\n  @here\n",
        "&name !!str  # a comment\n  text @here",
    ],
)
def test_an_offset_in_a_scalar_maps_to_its_line_and_column(scalar):
    text = f"first: 1\nkey: {scalar}"
    source = parse_document(text, "a.yaml").root.find("key").source
    position = source.locate(source.text.index("@here"))
    assert text.split("\n")[position.line - 1][position.column - 1 :].startswith("@here")


FRAGMENTS = [
    *"{}[],\"'\\\n\t#|>?!%-a1é",
    ": ",
    "  ",
    "- ",
    "&a ",
    "*a",
    "<<",
    "{{",
    "}}",
    "---",
    "...",
    "!!int ",
]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join), st.sampled_from(["a.yaml", "a.json"]))
def test_any_text_gives_a_root_or_a_finding(text, name):
    document = parse_document(text, name)
    assert document.root is not None or document.diagnostics


@pytest.mark.parametrize(
    ("text", "cause"),
    [("// saved\n{}", "no comments"), ('{"a": 1 /* one */}', "no comments"), ("```json\n{}\n```", "fence")],
)
def test_pasted_json_is_told_what_to_remove(text, cause):
    (fault,) = parse_document(text, "pasted.json").diagnostics
    assert cause in fault.message


def test_a_byte_that_is_not_utf8_as_from_a_command_line_is_a_finding():
    document = parse_document("[a, \udcff]", "var")
    assert document.root is None and "not valid YAML" in document.diagnostics[0].message
