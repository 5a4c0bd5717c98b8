"""Sending a game's code elsewhere, and knowing it again, leave the user's own objects alone."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

import markovgames as mg
from markovgames.processes.shipping import dumps
from markovgames.rules.fingerprint import fingerprint

CHANCE = 0.5


def notebook_game():
    """A class that cannot be imported by name, and whose rules read a global."""

    @dataclass(frozen=True)
    class Waiting(mg.Game):
        goal: int = 1
        start = 0

        def is_over(self, state):
            return state == self.goal

        def step(self, state):
            return {state + 1: CHANCE, state: 1 - CHANCE}

        @mg.measure
        def score(self, state):
            return 10 * state

    return Waiting


class OwnExecutor(ThreadPoolExecutor):
    """Is sent pickles, like any unknown executor, but opens them in this process."""


def sweep_on_threads(game):
    with OwnExecutor(1) as executor:
        assert mg.sweep(game, {"goal": [3]}, executor)[0].value == 6


@pytest.mark.parametrize("send", [sweep_on_threads, lambda game: pickle.loads(dumps(game))])
def test_a_class_that_comes_home_still_reads_the_users_globals(send, monkeypatch):
    send(game := notebook_game())
    monkeypatch.setitem(globals(), "CHANCE", 0.25)
    assert mg.sweep(game, {"goal": [1]}, workers=0)[0].value == 4


def test_a_class_is_whole_in_another_process():
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer)().step(0))"
    sent = dumps(notebook_game())
    printed = subprocess.check_output([sys.executable, "-c", program], input=sent)
    assert printed.strip() == b"{1: 0.5, 0: 0.5}"


@pytest.mark.parametrize(
    "ask, read",
    [
        (mg.explore, mg.expected_time),
        (mg.expected_time, lambda result: (result.value, result[1])),
        (mg.expected_visits, dict),
        (mg.time_distribution, lambda lengths: lengths.sf(4)),
    ],
)
def test_an_answer_that_rules_read_keeps_its_fingerprint(ask, read):
    answer = ask(notebook_game()(2))
    before = fingerprint(answer)
    read(answer)
    assert fingerprint(answer) == before == fingerprint(ask(notebook_game()(2)))
    assert fingerprint(ask(notebook_game()(3))) != before


def test_a_policy_is_known_by_its_actions():
    def best(**objective):
        return mg.optimal_play(mg.load("pig", goal=5, players=1), **objective).policy

    assert fingerprint(best()) == fingerprint(best(exact=True))
    assert fingerprint(best()) != fingerprint(
        best(policy=lambda state: "hold" if state[1] else "roll")
    )
