"""One fault at a time is planted in each shipped example, and must be reported where it is."""

import re

import pytest
from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

import surestep
from support.paths import EXAMPLES, copy_examples
from surestep.spec.loader import compile_file

READ = re.compile(r"\b(?:input|output|state|steps|item|error|calls|run|vars|data)((?:\.\w+)+)")
CODE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|(?:when|check|each): .*")


def nodes_under(node, key):
    if isinstance(node, MappingNode):
        for name, member in node.value:
            if name.value == key:
                yield node, name, member
            yield from nodes_under(member, key)
    elif isinstance(node, SequenceNode):
        for item in node.value:
            yield from nodes_under(item, key)


def get(mapping, key):
    return next((member for name, member in mapping.value if name.value == key), None)


def blanked(text, first, last):
    """Without a block entry, but with every line where it was."""
    start, end = text.rfind("\n", 0, first.start_mark.index) + 1, last.end_mark.index
    end = start + len(text[start:end].rstrip(" \n"))
    return text[:start] + re.sub(r"[^\n]", "", text[start:end]) + text[end:]


def lines_of(node):
    return range(node.start_mark.line + 1, node.end_mark.line + 2)


def line_at(text, offset):
    return [text.count("\n", 0, offset) + 1]


def rename_a_field(text, _):
    for code in CODE.finditer(text):
        for read in READ.finditer(text, *code.span()):
            yield f"{text[: read.end()]}x{text[read.end() :]}", line_at(text, read.end())
        for name in re.compile(r"(?:attribute=|attr\()'[\w.]+").finditer(text, *code.span()):
            yield f"{text[: name.end()]}x{text[name.end() :]}", line_at(text, name.end())


def change_an_enum_value(text, _):
    for code in CODE.finditer(text):
        for value in re.compile(r"(?:[=!]= |'eq', )'\w+").finditer(text, *code.span()):
            yield f"{text[: value.end()]}x{text[value.end() :]}", line_at(text, value.end())


def drop_a_route(text, tree):
    """Those that leave a value with no route: the others only change where a run goes."""
    for _, _, table in nodes_under(tree, "routes"):
        has_default = not get(table.value[-1], "when")
        for route in (table.value[-1:] if has_default else table.value) if len(table.value) > 1 else ():
            yield blanked(text, route, route), lines_of(table)


def drop_a_max(text, tree):
    for route, key, value in nodes_under(tree, "max"):
        if isinstance(value, ScalarNode):
            yield blanked(text, key, value), lines_of(route)[:1]


def drop_a_with_key(text, tree):
    """It is reported where it is read, and renaming it leaves the mapping as valid as it was."""
    for _, _, state in nodes_under(tree, "with"):
        for key, _ in state.value if isinstance(state, MappingNode) else ():
            yield f"{text[: key.start_mark.index]}zz{text[key.end_mark.index :]}", f"state.{key.value}"


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    copy_examples(folder)
    return folder


def mutants(copy, mutate):
    """The errors of each mutant, with its file and where they are due."""
    for example in (copy / "workflows" / path.name for path in EXAMPLES):
        for file, text in compile_file(example).texts.items():
            is_prompt = file.endswith(".md") and mutate in (rename_a_field, change_an_enum_value)
            if file != str(example) and not is_prompt:
                continue
            for mutant, due in mutate(text, None if is_prompt else YAML().compose(text)):
                (copy / file).write_text(mutant)
                findings = surestep.validate(example)
                (copy / file).write_text(text)
                yield example, file, due, findings


@pytest.mark.parametrize(
    ("mutate", "codes", "fewest"),
    [
        (rename_a_field, {"unknown-field", "unknown-tool"}, 40),
        (change_an_enum_value, {"impossible-value"}, 3),
        (drop_a_route, {"missing-route"}, 4),
        (drop_a_max, {"unbounded-loop"}, 1),
    ],
)
def test_a_planted_fault_is_the_one_error_and_is_at_its_line(copy, mutate, codes, fewest):
    planted = 0
    for _, file, lines, findings in mutants(copy, mutate):
        errors = [each for each in findings if each.severity == "error"]
        assert len(errors) == 1, (file, lines, findings)
        assert (errors[0].file, errors[0].line in lines, errors[0].code in codes) == (file, True, True), (
            errors
        )
        planted += 1
    print(f"{mutate.__name__}: {planted}")
    assert planted >= fewest


def places_named(finding):
    yield finding.file, finding.line
    for file, line in re.findall(r"(?:line |(\S+):)(\d+)", finding.message.partition("The same goes for")[2]):
        yield file or finding.file, int(line)


def test_a_dropped_with_key_is_reported_at_each_read_that_has_no_guard(copy):
    reported = 0
    for example, _, read, findings in mutants(copy, drop_a_with_key):
        unguarded = {
            (file, number)
            for file, text in compile_file(example).texts.items()
            for number, line in enumerate(text.splitlines(), 1)
            if read in line and not re.search(rf"if {read}\b|{read} \| default", text)
        }
        errors = [each for each in findings if each.severity == "error"]
        assert {place for each in errors for place in places_named(each)} == unguarded, (example, read)
        assert {each.code for each in findings} == {"maybe-missing" if unguarded else "never-set"}
        reported += bool(findings)
    print(f"drop_a_with_key: {reported}")
    assert reported >= 3
