"""Plain rules give one chain, whether one process calls them or several."""

import enum
import os
import random
from dataclasses import dataclass
from typing import NamedTuple

import pytest

import markovgames as mg
from markovgames.chains import plain
from markovgames.chains.models import as_chain
from markovgames.rules.side_effects import NondeterminismError, Snapshot
from markovgames.spaces import sharing
from rule_games import contents, rules

SIDE = 24


@pytest.fixture
def shared(monkeypatch):
    """Has small games go to workers. Gives the pieces that came from them."""
    for name in ("START_AT", "LOADING", "WAITING_MOVES", "TASK_MOVES", "TRIAL_MOVES"):
        monkeypatch.setattr(sharing, name, 40)
    monkeypatch.setattr(sharing, "FEWEST_MOVES", 1)
    monkeypatch.setattr(sharing, "cores", lambda: 2)
    monkeypatch.setattr(plain, "BATCH_MOVES", 40)
    pieces, next_piece = [], sharing.Sharing.next_piece

    def recording(self, *arguments):
        if piece := next_piece(self, *arguments):
            pieces.append(piece)
        return piece

    monkeypatch.setattr(sharing.Sharing, "next_piece", recording)
    return pieces


def field(late=lambda spot: None):
    """A walk over a square, on which the far corner may be special."""

    def step(spot):
        x, y = spot
        return (x > SIDE - 3 and y > SIDE - 3 and late(spot)) or mg.Die([(x + 1, y), (x, y + 1)])

    return rules(step, lambda spot: not isinstance(spot, tuple) or SIDE in spot, (0, 0))


def test_the_chain_is_the_same(shared, monkeypatch):
    class Way(enum.Enum):
        EAST, NORTH = (1, 0), (0, 1)

    class Spot(NamedTuple):
        x: int
        y: int

    @dataclass(frozen=True)
    class Hike(mg.Game):
        start = Spot(0, 0)

        def is_over(self, spot):
            return max(spot) >= SIDE

        def step(self, spot):
            def go(way, roll):
                there = Spot(spot.x + roll * way.value[0], spot.y + roll * way.value[1])
                return [mg.Move(there, 0.75, gold=roll), (spot, "1/4"), ("lost", 0)]

            return mg.d(2).map(lambda roll: mg.Choice(0, {way: go(way, roll) for way in Way}))

    before = Snapshot(Hike())
    chain = as_chain(Hike(), stop={Spot(20, 20)}.__contains__, trace=False)
    assert sum(len(piece.roots) for piece in shared) > SIDE**2 / 2
    assert {type(state) for state in chain.states} == {Spot, mg.After}
    assert chain.states.are_copies
    assert not before.is_in_doubt()
    monkeypatch.setattr(sharing, "START_AT", 10**9)
    alone = as_chain(Hike(), stop={Spot(20, 20)}.__contains__, trace=False)
    assert contents(chain) == contents(alone)


def test_a_late_draw_is_noticed(shared):
    game = field(lambda spot: random.random() < 1e-9 and "struck")
    with pytest.raises(NondeterminismError, match="draw a random number"):
        mg.explore(game, trace=False)
    assert shared


def test_this_process_takes_over_from_a_worker_that_dies(shared):
    home = os.getpid()
    game = field(lambda spot: 1 / 0 if os.getpid() == home else os._exit(1))
    with pytest.raises(mg.MarkovGamesError, match=r"(?s)\(22, 22\): ZeroDiv.*test_sharing.py"):
        mg.explore(game, trace=False)
    assert shared


def test_rules_that_compare_identity_stay_in_one_process(shared):
    corner = (SIDE - 1, SIDE - 1)
    chain = mg.explore(field(lambda spot: spot is corner), trace=False)
    assert not shared
    assert not chain.states.are_copies


def test_a_state_that_would_not_equal_its_copy_stays_in_one_process(shared):
    home = object()
    chain = mg.explore(field(lambda spot: home), trace=False)
    assert shared
    assert home in chain.states
