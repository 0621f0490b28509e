import json

import pytest

from surestep import UsageError
from surestep.evaluation.baseline import mcnemar


@pytest.fixture
def wrong_on(flow, tmp_path, monkeypatch):
    """Loads a workflow whose fields `a` and `b` are false for those values of `n`."""
    monkeypatch.chdir(tmp_path)

    def wrong_on(a, b=(), n="{type: integer}", more=""):
        return flow(f"""
            input: {{type: object, required: [n], properties: {{n: {n}, {more}}}}}
            steps:
              s:
                set:
                  a: "{{{{ input.n not in {[-1, *a]} }}}}"
                  b: "{{{{ input.n not in {[-1, *b]} }}}}"
        """)

    return wrong_on


def rows(numbers, **more):
    return [{"n": n, "a": True, **more} for n in numbers]


@pytest.mark.parametrize(
    ("fixed", "broken", "p_value"),
    [(0, 0, 1), (3, 3, 1), (0, 5, 1 / 16), (6, 0, 1 / 32), (1, 9, 22 / 1024), (2, 10, 158 / 4096)],
)
def test_the_p_value_is_exact(fixed, broken, p_value):
    assert mcnemar(fixed, broken) == p_value


def test_thousands_of_changes_do_not_overflow():
    assert mcnemar(4_900, 5_100) == pytest.approx(0.0466, abs=1e-4)


def test_rows_are_paired_though_some_were_added_removed_moved_or_relabelled(wrong_on):
    before = wrong_on([1, 4]).evaluate(rows([1, 2, 3, 4, 5]))
    after = wrong_on([2, 9]).evaluate([*rows([9, 3, 2, 1]), {"n": 5, "a": False}], baseline=before)
    comparison = after.trials[0].comparison
    assert [(row.row, row.was, row.fixed, row.broken) for row in comparison.rows] == [
        (3, 2, [], ["a"]),
        (4, 1, ["a"], []),
    ]
    assert (comparison.added, comparison.removed, comparison.not_compared) == (1, 1, 1)
    assert (comparison.all_fields.rows, after.passed) == (3, True)


def test_equal_inputs_are_paired_once_each_and_by_their_labels(wrong_on):
    twins = [*rows([1, 1]), {"n": 1, "a": False}]
    after = wrong_on([]).evaluate(twins[::-1], baseline=wrong_on([]).evaluate(twins))
    assert (after.trials[0].comparison.all_fields.rows, after.trials[0].comparison.rows) == (3, [])


def test_a_workflow_may_take_another_column_or_default(wrong_on):
    before = wrong_on([], more="d: {default: 1}").evaluate(rows([1, 2], note="x"))
    after = wrong_on([2], more="d: {default: 2}, note: {}").evaluate(rows([1, 2], note="x"), baseline=before)
    assert [row.row for row in after.trials[0].comparison.rows] == [2]


@pytest.mark.parametrize(("before", "after", "verdict"), [(0, 5, "chance"), (0, 6, "loss"), (6, 0, "gain")])
def test_only_a_real_loss_fails(wrong_on, before, after, verdict):
    earlier = wrong_on(range(before)).evaluate(rows(range(20)))
    evaluation = wrong_on(range(after)).evaluate(rows(range(20)), baseline=earlier)
    assert evaluation.trials[0].comparison.all_fields.verdict == verdict
    assert evaluation.passed == (verdict != "loss")


def test_a_loss_in_one_field_shows_though_another_was_always_wrong(wrong_on):
    labelled = rows(range(8), b=True)
    evaluation = wrong_on(range(8), range(8)).evaluate(
        labelled, baseline=wrong_on([], range(8)).evaluate(labelled)
    )
    assert ["`a` is worse" in sentence for sentence in evaluation.unmet] == [True]


def test_an_edit_does_not_pass_by_refusing_rows(wrong_on):
    before = wrong_on([]).evaluate(rows(range(4)))
    after = wrong_on([], n="{type: integer, maximum: 1}").evaluate(rows(range(4)), baseline=before)
    assert "2 of the rows could not be run" in after.unmet[0]


def test_what_cannot_be_compared_is_refused_with_its_cause(wrong_on, write):
    workflow = wrong_on([])
    before = workflow.evaluate(rows([1]))
    old = before.model_dump(mode="json", exclude={"scorers": True, "trials": {0: {"marks"}}})
    two = before.model_copy(update={"trials": before.trials * 2})
    for baseline, options, message in [
        (write("old.json", json.dumps(old)), {}, "lists only its wrong rows"),
        (write("empty.json", ""), {}, "is empty"),
        (write("table.json", "Model  x"), {}, "is not what .* prints .*line 1"),
        (write("other.json", "[]"), {}, "is not what"),
        ("none.json", {}, "does not exist"),
        (before, {"score": {"a": "text"}}, "scored `a` by `exact`"),
        (workflow.evaluate(rows([2])), {}, "has no row with the input"),
        (two, {}, "has the trials"),
    ]:
        with pytest.raises(UsageError, match=message):
            workflow.evaluate(rows([1]), baseline=baseline, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_command_names_the_rows_and_exits_1_on_a_loss(wrong_on, write, cli, tmp_path, encoding):
    write("rows.csv", "n,a\n" + "".join(f"{n},true\n" for n in range(1, 11)))
    wrong_on([10])
    (tmp_path / "before.json").write_text(cli("eval", "flow.yaml", "rows.csv", "--json").stdout, encoding)
    wrong_on(range(10))
    ran = cli("eval", "flow.yaml", "rows.csv", "--baseline", "before.json")
    assert ran.returncode == 1
    assert "1 fixed and 9 broken of 10: a real loss (p = 0.0215)" in ran.stderr
    fixed, broken = ran.stdout.split("Fixed rows")[1].split("Broken rows")
    assert "row 10, a:" in fixed and all(f"row {n}, a:" in broken for n in range(1, 10))
