"""A label is read by the schema of the field that the workflow ends with, wherever that is declared."""

import pytest

import surestep

FIELDS = """{type: object, required: [kind, tags, due], properties: {
    kind: {enum: [bug, billing]}, tags: {type: array, items: {enum: [old, new]}},
    due: {type: string, format: date}}}"""
INPUT = f"input: {{type: object, required: [given], properties: {{given: {FIELDS}}}}}"
GIVEN = '"{""kind"": ""bug"", ""tags"": [""old""], ""due"": ""2031-03-14""}"'


def fields_of(owner):
    return "{" + ", ".join(f'{name}: "{{{{ {owner}.{name} }}}}"' for name in ("kind", "tags", "due")) + "}"


def first(routes):
    return f'a: {{set: "{{{{ input.given }}}}", output: {FIELDS}, routes: {routes}}}'


@pytest.mark.parametrize(
    "steps",
    [
        first(f"[{{end: {fields_of('output')}}}]"),
        first(f"[{{end: {fields_of('input.given')}}}]"),
        first("[{goto: b}]") + f", b: {{set: {fields_of('steps.a.output')}}}",
        first(f"[{{goto: b, with: {fields_of('output')}}}]")
        + f", b: {{set: 1, routes: [{{end: {fields_of('state')}}}]}}",
        first(
            "[{when: output.kind == 'billing', end: {kind: other, why: money}},"
            f" {{end: {fields_of('output')}}}]"
        ),
    ],
)
def test_labels_as_people_type_them_need_no_output_schema(write, steps):
    workflow = surestep.load(write("w.yaml", f"{INPUT}\nsteps: {{{steps}}}"))
    table = write("rows.csv", f'given,Kind,Tags,Due\n{GIVEN},Bug,"[""OLD""]",14.03.2031\n')
    [trial] = workflow.evaluate(table).trials
    assert {name: score.count for name, score in trial.fields.items()} == {"kind": 1, "tags": 1, "due": 1}


@pytest.mark.parametrize(
    ("schema", "given", "label", "right"),
    [
        ("{enum: [bug, billing]}", "bug", "BUG", True),
        ("{type: array, items: {enum: [a, b]}}", ["a", "b"], ["A", "b"], True),
        ("{enum: [us, US]}", "us", "Us", False),
        ("{type: string}", "bug", "Bug", False),
    ],
)
def test_a_choice_in_another_letter_case_is_that_choice_in_json_too(echo, schema, given, label, right):
    [trial] = echo(schema).evaluate([{"given": given, "got": label}]).trials
    assert trial.fields["got"].count == right
