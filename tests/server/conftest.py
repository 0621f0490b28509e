from contextlib import ExitStack

import pytest

from support.consoles import apps, project, talker  # noqa: F401
from support.serving import APPROVE, GREET, HeldModel, in_thread
from surestep.server import create_app


@pytest.fixture
def model():
    return HeldModel()


@pytest.fixture
def flows(write, tmp_path):
    write("flows/greet.yaml", GREET)
    write("flows/approve.yaml", APPROVE)
    return tmp_path / "flows"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.db"


@pytest.fixture
def serve(flows, store, model):
    """Starts a server on the test's store, and gives a client for it."""
    with ExitStack() as stack:

        def serve(workflows=flows, **options):
            app = create_app(workflows, **{"store": store, "model": model, **options})
            return stack.enter_context(in_thread(app))

        yield serve
        model.go.set()
