"""The JSON Schema Test Suite, with its instances given as model replies."""

import json

import pytest
from jsonschema import Draft7Validator, Draft202012Validator

from support.paths import ROOT
from surestep.spec.schema import Schema, SchemaError
from surestep.structured.describe import describe
from surestep.structured.gate import gate
from surestep.structured.reader import read_reply
from surestep.values import same

SUITE = ROOT.parent / "shared/data/json-schema-test-suite"
LEFT_OUT = ("format", "default", "vocabulary")

pytestmark = pytest.mark.skipif(not SUITE.is_dir(), reason=f"the JSON Schema Test Suite is not at {SUITE}")
each_file = pytest.mark.parametrize(
    "file",
    [file for file in sorted(SUITE.glob("draft*/*.json")) if file.stem not in LEFT_OUT],
    ids=lambda file: f"{file.parent.name}/{file.stem}",
)


def cases(file):
    for group in json.loads(file.read_text("utf-8")):
        contents = group["schema"]
        if file.parent.name == "draft7" and isinstance(contents, dict):
            contents = {"$schema": Draft7Validator.META_SCHEMA["$id"], **contents}
        try:
            schema = Schema.from_json(contents)
        except SchemaError as error:
            assert "fetched" in error.message
            assert "localhost:1234" in json.dumps(contents)
            continue
        assert isinstance(describe(schema), str)
        for test in group["tests"]:
            yield schema, test["data"], test["valid"], f"{group['description']}: {test['description']}"


@each_file
def test_a_valid_reply_comes_back_and_an_invalid_one_never_unchanged(file):
    for schema, data, valid, name in cases(file):
        reading = read_reply(json.dumps(data), schema)
        verdict = reading if reading.problems else gate(reading.value, schema)
        if valid and '"default"' in json.dumps(schema.document):
            # The meta-schemas have defaults, which the gate fills in.
            assert same(reading.value, data) and not verdict.problems, name
        else:
            assert (not verdict.problems and same(verdict.value, data)) == valid, name


@each_file
def test_the_document_judges_as_the_original_does(file):
    for schema, data, valid, name in cases(file):
        assert schema.accepts(schema.document, data) == valid, name
        if "\\\\p{" not in json.dumps(schema.document):  # Python's `re` has no Unicode properties.
            assert Draft202012Validator(schema.document).is_valid(data) == valid, name
