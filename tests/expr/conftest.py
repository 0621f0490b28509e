import pytest

from surestep.expr import Expression, ExpressionError, Template
from surestep.position import Source

DATA = {
    "order": {"items": ["tea", "café"], "note": None, "paid": 20, "rush": False, "tag": "", "zero": 0},
    "lines": [
        {"name": "tea", "price": 10.10, "kind": "Drink", "size": {"ml": 300}},
        {"name": "Cake", "price": 20.20, "kind": "food"},
        {"name": "ale", "price": 5, "kind": "drink", "size": {"ml": 500}},
    ],
    "sly": "{{ 7*7 }}",
}


@pytest.fixture
def evaluate():
    return lambda text, **names: Expression(Source.of_file(text, "f")).evaluate(DATA | names)


@pytest.fixture
def render():
    return lambda text, **names: Template(Source.of_file(text, "f")).render(DATA | names)


@pytest.fixture
def fault():
    """Runs text in which `§` marks the place that its error must point at, and returns the error."""

    def fault(run, marked, **names):
        with pytest.raises(ExpressionError) as caught:
            run(marked.replace("§", ""), **names)
        assert caught.value.position == Source.of_file(marked, "f").locate(marked.index("§"))
        return caught.value

    return fault
