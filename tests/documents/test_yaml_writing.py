"""Whatever is written as YAML is read back the same."""

from hypothesis import given, settings
from hypothesis import strategies as st

from surestep.documents.parsing import parse_yaml
from surestep.documents.writing import dump_yaml, list_item, with_values

TEXTS = st.text() | st.text(" \n\t#:-?,[]{}'\"|>&*!%@`~=<.01eoxn\x85\u2028\ufeff")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
@settings(deadline=None)
def test_any_value_is_written_so_that_it_reads_back(value):
    assert repr(parse_yaml(dump_yaml(value))) == repr(value)
    assert repr(parse_yaml(list_item({"value": value, "next": []}))[0]["value"]) == repr(value)


@given(VALUES, st.sampled_from(["# Mine.\na:\n  b: 1\n  c: no\n", "# Mine.\na: {b: 1, c: no}\n"]))
@settings(deadline=None)
def test_any_value_is_put_into_a_file_and_the_rest_stays(value, text):
    written = with_values(text, {("a", "b"): value})
    assert repr(parse_yaml(written)) == repr({"a": {"b": value, "c": "no"}})
    assert written.startswith("# Mine.\n") and "c: no" in written
