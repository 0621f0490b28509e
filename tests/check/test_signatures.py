"""The checker's tables and the language's closed lists stay in step."""

import pytest

from surestep.check.flow.kinds import KINDS
from surestep.check.infer.signatures import RESULTS
from surestep.check.infer.syntax import COMPARISON_TESTS
from surestep.check.types.narrowing import KIND_TESTS
from surestep.expr.filters import FILTERS, FUNCTIONS, TESTS
from surestep.spec.compiled import Step


def test_every_filter_and_function_has_a_result_type():
    guarding = {name for name, builtin in FILTERS.items() if builtin.takes_absent}
    assert guarding == {"default", "d"}
    assert set(RESULTS) == {*FILTERS, *FUNCTIONS} - guarding


def test_every_test_that_takes_an_absent_value_narrows():
    equalities = {name for name, operator in COMPARISON_TESTS.items() if operator in ("eq", "ne")}
    assert {name for name, builtin in TESTS.items() if builtin.takes_absent} == {*KIND_TESTS, *equalities}
    assert set(COMPARISON_TESTS) <= set(TESTS)


@pytest.mark.parametrize("kind", Step.__subclasses__())
def test_every_kind_of_step_is_checked(kind):
    assert kind in KINDS
