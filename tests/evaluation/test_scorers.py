import asyncio

import pytest

from surestep import UsageError, loads
from surestep.cli.scoreboard import as_text

TAGS = "{type: array, uniqueItems: true, items: {enum: [a, b, c, d]}}"


def rows(*pairs):
    return [{"given": given, "got": label} for given, label in pairs]


@pytest.mark.parametrize(
    ("how", "given", "label", "right"),
    [
        ("exact", "Paris", "paris", False),
        ("exact", 1, 1.0, True),
        ("exact", 1, True, False),
        ("text", " New\xa0 york\n", "NEW YORK", True),
        ("text", "Stra\xdfe Caf\xe9", "STRASSE CAFE\u0301", True),
        ("text", "\uff21\uff22", "ab", True),
        ("text", ["A b"], ["a  B"], True),
        ("text", "Caf\xe9", "Cafe", False),
        ("text", "10\xb2", "102", False),
        ("text", "now here", "nowhere", False),
        ("set", ["b", "a", "a"], ["a", "b"], True),
        ("set", [{"x": 1, "y": 2.0}], [{"y": 2, "x": 1}], True),
        ("set", None, [], True),
        ("set", [1], [True], False),
        ("set", ["a"], ["a", "b"], False),
        ("within:0.1", 1.1, 1.0, True),
        ("within:0.1", 1.11, 1.0, False),
        ("within:2%", -102, -100, True),
        ("within:2%", 103, 100, False),
        ("within:1", [1, {"n": 5}], [2, {"n": 4}], True),
        ("within:1", True, 1, False),
        ("within:1", None, 0, False),
    ],
)
def test_what_each_scorer_calls_right(echo, how, given, label, right):
    [trial] = echo().evaluate(rows((given, label)), score={"got": how}).trials
    assert (trial.fields["got"].count, trial.fields["got"].total) == (right, 1)


def test_a_sets_figures_count_items_and_a_row_with_no_result_misses_all(echo):
    labelled = rows((["a", "b"], ["b", "a"]), (["a", "d"], ["a", "c"]), ([], []), (["?"], ["b", "c"]))
    evaluation = echo(TAGS).evaluate(labelled, score={"got": "set"}, min_f1="61%")
    score = evaluation.trials[0].sets["got"]
    # 3 found, 1 extra and 3 missed. The items' own F1s are 1, 2/3, 0 and 0.
    assert (score.precision, score.recall, score.f1) == (3 / 4, 3 / 6, 6 / 10)
    assert score.macro_f1 == pytest.approx(5 / 12)
    assert [(one.item, one.count) for one in score.missed] == [("c", 2), ("b", 1)]
    assert "the F1 of `got` is 60.0%, below 61%" in evaluation.unmet[0]
    assert 'row 2: got lacks "c" and should not have "d"' in as_text(evaluation)


@pytest.mark.parametrize("cell", ["b, a", "A; b;", "a|b", '[""b"", ""a"", ""a""]'])
def test_a_cell_lists_an_enums_items_in_any_usual_way(flow, write, cell):
    workflow = flow(f"output: {{properties: {{got: {TAGS}}}}}\nsteps: {{s: {{set: {{got: [a, b]}}}}}}")
    evaluation = workflow.evaluate(write("a.csv", f'n,got\n1,"{cell}"\n2,\n'), score={"got": "set"})
    assert evaluation.trials[0].sets["got"].f1 == 1
    assert ["not scored in 1 of the rows" in warning for warning in evaluation.warnings] == [True]


def test_a_cell_of_free_text_is_not_split_on_a_guess(echo, write):
    data = write("a.csv", 'given,got\nx,"Oslo, Norway"\nx,Oslo\n')
    evaluation = echo("{type: array, items: {type: string}}").evaluate(data, score={"got": "set"})
    assert [bad.error.split(". ")[0] for bad in evaluation.bad_rows] == [
        'a.csv:2: got: "Oslo, Norway" may be one item or several'
    ]


def test_a_label_that_only_its_scorer_can_meet_gets_no_warning(echo):
    evaluation = echo("{enum: [bug]}").evaluate(rows(("bug", "BUG")), score={"got": "text"})
    assert (evaluation.trials[0].all_fields.rate, evaluation.warnings) == (1, [])


def test_the_nearest_scorer_holds_inside_an_object(echo):
    workflow = echo("{type: object, properties: {a: {}, b: {}}}")
    labelled = rows(({"a": "x", "b": "x"}, {"a": "X", "b": "X"}))
    [trial] = workflow.evaluate(labelled, score={"got": "text", "got.b": "exact"}).trials
    assert {name: share.count for name, share in trial.fields.items()} == {"got.a": 1, "got.b": 0}


def test_a_field_is_named_as_freely_as_its_column(echo):
    evaluation = echo().evaluate(rows(("a", "A"), ("a", "b")), score={"Got": "text"}, min_accuracy={"GOT": 1})
    assert "the accuracy of `got` is 50.0%" in evaluation.unmet[0]


def test_an_enums_confusions_come_commonest_first_without_rows_that_had_no_result(echo):
    labelled = rows(("a", "c"), ("b", "a"), ("b", "a"), ("a", "a"), ("?", "a"))
    evaluation = echo("{enum: [a, b, c]}").evaluate(labelled)
    found = evaluation.trials[0].confusions["got"]
    assert [(one.expected, one.actual, one.count) for one in found] == [("a", "b", 2), ("c", "a", 1)]
    assert '2 x "a" taken for "b"' in as_text(evaluation)
    assert echo("{type: string}").evaluate(labelled).trials[0].confusions == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": {"gott": "text"}}, "no field `gott`. Did you mean `got`"),
        ({"score": {"got": "txt"}}, "Did you mean `text`"),
        ({"score": {"got": "set"}}, "`set` compares lists, but `got` has the type string"),
        ({"score": {"got": "within:-1"}}, "margin of 0 or more"),
        ({"score": "text"}, "needs the name of its field"),
        ({"min_f1": {"got": 0.5}}, "Only a `set` has an F1"),
        ({"min_valid": 95}, "such as 0.9 or 90%"),
    ],
)
def test_settings_that_make_no_sense_are_refused(echo, options, message):
    with pytest.raises(UsageError, match=message):
        echo("{type: string}").evaluate(rows(("a", "a")), **options)


@pytest.mark.parametrize(
    "columns",
    [
        {"input.id": ["a", "b"], "expect.id": ["a", "c"]},
        {"input": [{"id": "a"}, {"id": "b"}], "expect": [{"id": "a"}, {"id": "c"}]},
    ],
)
def test_a_frames_input_and_label_may_have_one_name(columns):
    frame = pytest.importorskip("pandas").DataFrame(columns)
    workflow = loads("steps: {a: {set: {id: '{{ input.id }}'}}}")
    assert workflow.evaluate(frame).trials[0].fields["id"].rate == 0.5


def test_python_takes_a_frame_and_an_async_iterable_and_reports_events(echo):
    pandas = pytest.importorskip("pandas")
    workflow, labelled, heard = echo(TAGS), rows((["a"], ["a"]), (["a"], ["b"]), (["a"], None)), []

    async def one_by_one():
        for row in labelled[:2]:
            yield row

    for evaluation in (
        workflow.evaluate(pandas.DataFrame(labelled), score={"got": "set"}),
        asyncio.run(workflow.aevaluate(one_by_one(), score={"got": "set"}, on_event=heard.append)),
    ):
        assert evaluation.trials[0].sets["got"].f1 == 0.5
    assert [event.type for event in heard].count("run_finished") == 2
