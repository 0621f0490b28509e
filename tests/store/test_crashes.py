"""A short form of benchmarks/crashes.py."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from support.crashes import trial

KILLS = 6


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return trial(tmp_path_factory.mktemp("crashes") / "unbroken")


def test_a_killed_run_ends_the_same_and_repeats_only_what_was_in_flight(unbroken, tmp_path):
    assert (unbroken.result["structured"], unbroken.paid.total()) == ({"n": 116}, 18)
    random, killed = Random(0), 0
    for number in range(KILLS):
        # One moment from each stretch of the run.
        moment = unbroken.seconds * (number + random.random()) / KILLS
        broken = trial(tmp_path / str(number), moment, allow_again=number % 2)
        assert broken.faults(unbroken) == [], f"killed after {moment:.3f} s"
        killed += broken.killed
    assert killed


def test_the_audit_sees_a_repeated_call(unbroken):
    assert unbroken.recorded == set(unbroken.paid)
    [again, undecided] = replace(unbroken, paid=unbroken.paid + Counter(["charge 0"])).faults(unbroken)
    assert "recorded calls were repeated" in again and "no decision" in undecided
