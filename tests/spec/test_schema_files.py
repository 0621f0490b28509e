"""Schemas in other files, large OpenAPI documents among them."""

import json
from dataclasses import replace

import pytest
from ruamel.yaml import YAML

from surestep.spec.bundles import pack, unpack
from surestep.spec.loader import compile_bundle, compile_file
from surestep.text_files import MAX_FILE_BYTES

API = """\
openapi: 3.0.3
info: {description: PADDING}
components:
  schemas:
    Broken: {type: file, $ref: "#/nowhere", requried: [a]}
    Note: &note {type: string, nullable: true, description: "🙂 {{ a }}"}
    Order:
      type: object
      properties:
        note: {<<: *note, maxLength: 3}
        parent: {$ref: "#/components/schemas/Order"}
        tag: {$ref: "#/components/schemas/Tags/oneOf/1"}
    Tags: {oneOf: [{type: int}, {enum: [1, "2"]}]}
    Misspelt:
      allOf:
        - type: string
        - maxLenght: 3
"""


@pytest.fixture(params=[("yaml", 1), ("yaml", MAX_FILE_BYTES), ("json", MAX_FILE_BYTES)], ids=str)
def refer(request, write):
    suffix, padding = request.param
    text = API.replace("PADDING", "a" * padding)
    if suffix == "json":
        text = json.dumps(YAML(typ="safe").load(text), indent=1)
    write(f"api.{suffix}", text)

    def refer(name):
        ref = f"api.{suffix}#/components/schemas/{name}"
        return compile_file(write("a.yaml", f"input: {{$ref: '{ref}'}}\nsteps: {{a: {{set: 1}}}}"))

    refer.lines = text.splitlines()
    return refer


def test_only_what_is_referred_to_is_read_and_a_stored_run_reads_the_same(refer):
    compiled = refer("Order")
    assert compiled.diagnostics == []
    schema = compiled.program.flow.input
    values = [{"note": None, "parent": {"tag": "2"}}, {"note": "long"}, {"parent": {"tag": 2}}]
    assert [schema.is_valid(value) for value in values] == [True, False, False]
    text = pack(compiled.program)[1]
    assert len(text) < 2000
    assert unpack(text).flow.input.document == schema.document


def test_a_misspelling_is_reported_on_its_line(refer):
    [finding] = refer("Misspelt").diagnostics
    assert "Did you mean `maxLength`?" in finding.message
    assert "maxLenght" in refer.lines[finding.line - 1]


def test_a_name_that_is_not_there_is_reported_at_the_reference(refer):
    [finding] = refer("Ordre").diagnostics
    assert finding.file.endswith("a.yaml") and "Did you mean `Order`?" in finding.message


def test_a_stray_dash_under_items_is_reported(write):
    [finding] = compile_file(
        write("a.yaml", "input: {items: [{type: string}]}\nsteps: {a: {set: 1}}")
    ).diagnostics
    assert "only the first" in finding.message


def test_a_run_that_began_without_nullable_goes_on_without_it(write):
    program = compile_file(
        write("a.yaml", "input: {type: string, nullable: true}\nsteps: {a: {set: 1}}")
    ).program
    stored = json.loads(pack(program)[1])
    del stored["nullable"]
    earlier = unpack(json.dumps(stored)).flow.input
    assert program.flow.input.is_valid(None) and not earlier.is_valid(None)
    assert program.flow.input.as_written == earlier.document


def test_a_stored_run_is_not_refused_for_a_misspelling(write):
    bundle = compile_file(write("a.yaml", "steps: {a: {set: 1}}")).program.bundle
    texts = {bundle.root: "version: 1\ninput: {tpye: string}\nsteps: {a: {set: 1}}"}
    assert compile_bundle(replace(bundle, texts=texts)).diagnostics == []


@pytest.mark.parametrize(
    ("fault", "words"), [("NaN", "finite"), ('"\\ud800"', "surrogate"), ("", "not valid JSON")]
)
def test_what_is_not_json_in_a_large_document_is_reported(write, fault, words):
    write("api.json", f'{{"x": "{"a" * MAX_FILE_BYTES}",\n"a": {{"const": {fault}}}}}')
    [finding] = compile_file(
        write("a.yaml", "input: {$ref: 'api.json#/a'}\nsteps: {a: {set: 1}}")
    ).diagnostics
    assert finding.line == 2 and words in finding.message
