"""Steps that nest, measures, seats and several starts."""

import pickle
from dataclasses import dataclass
from fractions import Fraction as F
from itertools import combinations

import pytest

import markovgames as mg
from markovgames.chains.models import as_chain, explore
from markovgames.rules.game_reader import GameReader
from markovgames.rules.measures import measure
from markovgames.rules.states import After
from rule_games import rules


@dataclass(frozen=True)
class Box(mg.Game):
    start = tuple(range(1, 10))

    def is_over(self, tiles):
        return tiles in ((), "stuck")

    def payoff(self, tiles):
        return int(tiles == ())

    @measure
    def shut(self, tiles):
        return tiles == ()

    def step(self, tiles):
        def choose(roll):
            ways = [way for n in range(1, 5) for way in combinations(tiles, n) if sum(way) == roll]
            left = {way: mg.Move(tuple(t for t in tiles if t not in way)) for way in ways}
            return mg.Choice(0, left) if ways else "stuck"

        return mg.d("2d6").map(choose)


def test_a_roll_and_then_a_choice():
    play = mg.optimal_play(Box())
    assert play.value == pytest.approx(0.071432, abs=5e-7)  # the published figure
    assert play.policy[After(Box.start, 2)] == (2,)
    assert repr(After((1, 2), 3)) == "After((1, 2), 3)"


def test_a_die_of_moves_pays_for_each_roll():
    game = rules(lambda state: mg.d(6).map(lambda roll: mg.Move("end", duration=2, gold=roll)))
    assert list(explore(game).states) == [0, "end"]
    assert mg.expected_reward(game, reward="gold", exact=True).value == F(7, 2)
    assert mg.expected_time(game).value == 2


def take(*amounts):
    return mg.Choice(0, {amount: mg.Move("end", gold=amount) for amount in amounts})


@pytest.mark.parametrize(
    ("step", "decision", "gold"),
    [
        (lambda: mg.d(2).map(lambda a: take(a, 0)), After(0, 2), F(3, 2)),
        (
            lambda: mg.d(2).map(lambda a: mg.d(3).map(lambda b: take(a, b))),
            After(After(0, 1), 3),
            F(13, 6),
        ),
        (lambda: [("end", "1/2"), (take(4, 1), "1/2")], After(0, 1), 2),
        (lambda: {take(4, 1): 0.25, take(8): 0.75}, After(0, 0), 7),
        (lambda: mg.Choice(0, {"a": take(1, 2), "b": take(3, 0)}), After(0, "b"), 3),
        (
            lambda: mg.Choice(0, {n: mg.d(n).map(lambda a: take(a * a, 2)) for n in (2, 3)}),
            After(After(0, 3), 2),
            5,
        ),
        (lambda: mg.d(2).map(lambda a: {take(a): 0.5, "end": 0.5}), After(After(0, 2), 0), F(3, 4)),
        (lambda: mg.d(2).map(lambda a: mg.Move(take(a), 1, 0, gold=10)), After(0, 1), F(23, 2)),
        (
            lambda: mg.Die([mg.d(1).map(lambda a: take(2)), mg.d(1).map(lambda a: take(4))]),
            After(0, 1),
            3,
        ),
    ],
)
def test_every_way_to_nest(step, decision, gold):
    game = rules(lambda state: step())
    play = mg.optimal_play(game, maximize="gold", exact=True)
    assert play.value == gold
    assert mg.expected_time(play.chain).value == 1
    restarted = mg.optimal_play(game, decision, maximize="gold", exact=True)
    assert restarted.value == play[decision] == play.policy[decision]
    assert GameReader(game).level(decision).player == 0


def test_a_nested_part_must_sum_to_one_by_itself():
    game = rules(lambda state: mg.d(2).map(lambda roll: mg.Move("end", roll - 0.5)))
    with pytest.raises(mg.MarkovGamesError, match=r"After\(0, 1\) sum to 0.5"):
        explore(game)


def test_a_step_that_first_nests_late():
    game = rules(lambda n: {n + 1: 1} if n < 50 else mg.d(2).map(lambda roll: take(roll)))
    play = mg.optimal_play(game, target=lambda n: n == "end" or n > 99, minimize="time")
    assert play.value == 51


def test_a_die_can_still_be_a_state():
    game = rules(lambda s: {mg.d(2): 1} if s is None or type(s) is int else s.map(lambda _: "end"))
    game.is_over = lambda state: isinstance(state, str)
    assert mg.expected_time(game).value == 2


def test_an_after_that_no_step_has():
    with pytest.raises(mg.MarkovGamesError, match=r"no step .* After\(.*, 13\)"):
        explore(Box(), After(Box.start, 13))


def test_an_explored_game_keeps_what_questions_need():
    class Small(Box):
        start = (1, 2)

        def shut(self, tiles):
            return len(tiles)

    chain = pickle.loads(pickle.dumps(explore(Small())))
    assert chain.objective == {"maximize": "payoff"}
    assert chain.measures["shut"](After((1, 2), 3)) == 2
    assert mg.hitting_probability(mg.optimal_play(chain).chain, target=(7,)).value == 0


def test_each_seat_has_a_payoff():
    game = rules(lambda state: mg.Choice(2, {"stop": mg.Move("end")}))
    type(game).payoff = lambda self, state: (1, 0, F(1, 2))
    chain = explore(game)
    assert (chain.payoff, chain.seats, chain.choices.player[0]) == (None, 3, 2)
    assert [paid.tolist() for paid in chain.seat_payoffs] == [[0, 1], [0, 0], [0, F(1, 2)]]
    type(game).payoff = lambda self, state: (1, 0)
    with pytest.raises(mg.MarkovGamesError, match=r"state 'end' is \(1, 0\).*3 seats"):
        explore(game)


def test_several_starts_come_first():
    chain = as_chain(rules(lambda n: {n + 1 if n < 6 else "end": 1}), {5: 0.5, 2: 0.5})
    assert chain.states == (5, 2, 6, 3, "end", 4)
