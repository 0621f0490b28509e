import asyncio

import pytest

from support.paths import EXAMPLES, ROOT
from surestep.testing.coverage import measure
from surestep.testing.reading import read_cases
from surestep.testing.running import run_case


def coverage_of(*results):
    return measure((result.case.program, result.events) for result in results)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_has_cases_that_take_every_edge(example):
    cases = read_cases(ROOT / "tests/workflows" / f"{example.stem}.test.yaml")
    results = [asyncio.run(run_case(case)) for case in cases]
    assert [note for result in results for note in result.notes] == []
    assert cases[0].program.flow.id == example.name
    assert coverage_of(*results).missed == ()


def test_edges_are_listed_by_line_across_sub_workflows(play, write):
    write(
        "sub/inner.yaml",
        """
        steps:
          judge:
            prompt: {text: Hi}
            fallback: [openai/other]
            repair: {attempts: 0}
            rules:
              - {check: output != 'a', message: Not a.}
              - {check: output != 'b', message: Not b.}
        """,
    )
    workflow = """
    defaults:
      degrade: {fail: bad}
      on_error: {fail: down}
    steps:
      sub:
        workflow: sub/inner.yaml
        routes:
          - {when: output == 'c', goto: last}
          - end: 1
      last: {set: 2}
    """
    played = play(workflow, "replies: {sub.judge: [a, c]}")
    coverage = coverage_of(played)
    assert [(edge.position.file, edge.position.line, edge.kind, edge.step) for edge in coverage.missed] == [
        ("flow.yaml", 2, "degrade", "sub"),
        ("flow.yaml", 3, "on_error", "sub"),
        ("flow.yaml", 9, "route", "sub"),
        ("sub/inner.yaml", 8, "rule", "judge"),
    ]
    assert coverage.percent == pytest.approx(100 * 2 / 6)

    write("inner.test.yaml", "workflow: sub/inner.yaml\ncases: [{name: b, replies: {judge: [b, c]}}]")
    inner = asyncio.run(run_case(read_cases("inner.test.yaml")[0]))
    together = coverage_of(played, inner)
    assert (len(together.edges), {edge.position.file for edge in together.missed}) == (6, {"flow.yaml"})


def test_a_refused_answer_counts_as_its_rule_failing(play):
    workflow = "steps: {q: {ask: Name, rules: [{check: output != 'a', message: Not a.}]}}"
    assert coverage_of(play(workflow, "answers: {q: [b]}")).percent == 0
    assert coverage_of(play(workflow, "answers: {q: [a, b]}")).percent == 100
