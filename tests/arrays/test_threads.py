"""Work on a second thread keeps the caller's limits, and ends when the caller gives up."""

import threading

import pytest

import markovgames as mg
from markovgames import budget
from markovgames.arrays import threads
from markovgames.progress import Progress


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)


def test_the_callers_limits_hold():
    with mg.limits(max_states=7):
        assert threads.in_parallel(lambda k: k * budget.state_limit(), [1, 2, 3]) == [7, 14, 21]


def test_an_error_ends_the_other_work():
    begun, ended = threading.Event(), threading.Event()

    def work(fails):
        if fails:
            begun.wait()
            raise ValueError
        begun.set()
        try:
            while not ended.wait(0.001):
                Progress("waiting").update(0)
        except KeyboardInterrupt:
            ended.set()

    with pytest.raises(ValueError):
        threads.in_parallel(work, [True, False])
    was_ended = ended.wait(30)
    ended.set()
    assert was_ended
