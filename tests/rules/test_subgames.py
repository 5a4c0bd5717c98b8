"""Bare states, subgames and simultaneous choices, as the flattened game has them."""

from dataclasses import dataclass
from fractions import Fraction as F

import pytest

import markovgames as mg
from markovgames import After
from markovgames.chains import plain
from markovgames.chains.models import as_chain
from markovgames.plugins import sampling
from markovgames.rules.game_reader import GameReader
from markovgames.rules.steps import BOTH
from markovgames.testing import CheckError, check_game
from rule_games import rules


def once(step):
    """A game of one step, from 0."""
    return rules(lambda _: step, lambda state: state != 0)


def successors(chain, state):
    number = chain.index(state)
    edges = chain.indices[slice(*chain.state_indptr[number : number + 2])]
    return list(dict.fromkeys(chain.states[target] for target in edges.tolist()))


def assert_read_alike_one_at_a_time(game):
    chain = mg.explore(game, trace=False)
    assert len(set(chain.states)) == len(chain)
    for state in chain.states:
        assert GameReader(game).successors(state) == successors(chain, state)
    found = dict.fromkeys([game.start, *(chain.states[each] for each in chain.indices.tolist())])
    assert list(found) == list(chain.states)  # breadth-first
    return chain


@pytest.mark.parametrize(
    "state", [3, "end", (), (1, 2), ((1, 2), (3, 4)), ((0, 0), (1, 0)), frozenset({1, 2}), 0.5]
)
def test_a_bare_state_is_a_certain_move(state):
    for step in (state, mg.Choice(0, {"go": state})):
        assert list(mg.explore(once(step)).states) == [0, state]
        assert mg.optimal_play(once(step), minimize="time").value == 1


@pytest.mark.parametrize("step", [((1, 0.5), (2, 0.5)), (("a", "1/2"), ("b", F(1, 2))), ((5, 1),)])
def test_a_tuple_that_reads_both_ways_is_refused_with_both_spellings(step):
    with pytest.raises(mg.MarkovGamesError) as refusal:
        mg.explore(once(step))
    assert f"mg.Move({step!r})" in str(refusal.value)
    assert repr(list(step)) in str(refusal.value)


def test_a_tuple_of_moves_is_outcomes_and_nothing_is_no_state():
    assert len(mg.explore(once((mg.Move(1, 0.5), mg.Move(2, 0.5))))) == 3
    with pytest.raises(mg.MarkovGamesError, match=r"state 0.*but got None"):
        mg.explore(once(None))


@dataclass(frozen=True)
class Push(mg.Game):
    """Flip for a point, or stop. Tails lose the points."""

    most: int = 2
    who: int = 0
    start = 0, True

    def is_over(self, state):
        return not state[1] or state[0] >= self.most

    def step(self, state):
        flip = [
            mg.Move((state[0] + 1, True), "1/2", 7, flips=1),
            mg.Move((0, False), "1/2", flips=1),
        ]
        return mg.Choice(self.who, {"flip": flip, "stop": (state[0], False)})


def test_a_subgame_is_one_move_that_keeps_its_rewards():
    game = once(
        mg.subgame(Push()).map(lambda end: end[0]).map(lambda n: mg.Move("end", gold=n * n))
    )
    chain = assert_read_alike_one_at_a_time(game)
    assert successors(chain, 0) == [After(0, (0, True))]
    assert successors(chain, After(0, (2, True))) == ["end"]
    play = mg.optimal_play(game, maximize="gold", exact=True)
    assert (play.value, play.policy[After(0, (1, True))]) == (1, "flip")
    assert mg.expected_time(play.chain, exact=True).value == 1
    assert mg.expected_reward(play.chain, reward="flips", exact=True).value == F(3, 2)


def test_subgames_nest_and_follow_actions_and_rolls():
    middle = once(mg.d(2).map(lambda n: mg.subgame(Push(n)).map(lambda end: ("got", end[0]))))
    cash = mg.subgame(middle).map(lambda end: mg.Choice(0, {"cash": mg.Move("end", gold=end[1])}))
    game = once(mg.Choice(0, {"play": cash, "leave": "end"}))
    assert_read_alike_one_at_a_time(game)
    play = mg.optimal_play(game, maximize="gold", exact=True)
    assert play.value == F(1, 2)
    assert play.policy[After(After(0, "play"), After(After(0, 1), (0, True)))] == "flip"
    assert play.policy[After(After(0, "play"), ("got", 1))] == "cash"


@pytest.mark.parametrize(
    ("seats", "player", "who", "seat"),
    [(2, 0, 1, 1), (2, 1, 0, 1), (2, 1, 1, 0), (3, 1, 1, 2), (3, 2, 1, 0)],
)
def test_a_subgames_players_take_their_seats(seats, player, who, seat):
    game = once(mg.subgame(Push(who=who), player))
    type(game).payoff = lambda self, state: (0,) * seats
    chain = mg.explore(game)
    assert chain.choices.player[chain.index(After(0, (0, True)))] == seat


def test_a_start_inside_a_subgame_is_one_state():
    game = rules(lambda _: mg.subgame(Push()).map(lambda end: "end" if end[0] == 2 else 0))
    chain = mg.explore(game, After(0, (1, True)))
    assert sorted(map(repr, chain.states)) == sorted(map(repr, mg.explore(game).states))
    assert mg.optimal_play(chain, minimize="time", exact=True).value == 3


def test_an_endless_subgame_is_refused():
    endless = once(mg.subgame(rules(lambda n: n + 1)))
    with mg.limits(max_states=2000), pytest.raises(mg.LimitError, match="subgame must have an end"):
        mg.explore(endless)
    with pytest.raises(mg.LimitError, match="keep growing"):
        mg.explore(once(mg.subgame(rules(lambda n: n * n, start=2))))
    itself = rules(lambda _: mg.subgame(itself))
    with pytest.raises(mg.LimitError):
        mg.explore(itself)


def test_keeping_dice_for_three_of_a_kind():
    game = once(mg.d(6).keep_and_reroll(3, rolls=2).map(lambda dice: dice[0] == dice[2] or "no"))
    chain = assert_read_alike_one_at_a_time(game)
    assert len(chain) == 2 + 2 * 56 + 2
    play = mg.optimal_play(game, target=True, maximize="probability", exact=True)
    assert play.value == F(6, 216) + F(90, 216) / 6 + F(120, 216) / 36
    assert play.policy[After(0, ((2, 2, 5), 1))] == (2, 2)


def test_equal_keeps_share_their_step_and_faces_need_no_order():
    turn = mg.Die(["claw", 1, 2]).keep_and_reroll(2).game
    assert turn is mg.Die(["claw", 1, 2]).keep_and_reroll(2).game
    first, second = turn.step((("claw", 1), 1)), turn.step(((1, 2), 1))
    assert first.actions[1,] is second.actions[1,]
    assert set(first.actions[1,]) == {("claw", 1), (1, 1), (1, 2)}
    with pytest.raises(mg.MarkovGamesError, match="name the faces otherwise"):
        mg.Die([(1, 1), 1]).keep_and_reroll(2)


def test_a_simultaneous_step_has_a_row_for_each_pair():
    table = {("a", "y"): 1, ("b", "x"): 2, ("a", "x"): 3, ("b", "y"): mg.Choice(1, {"on": 4})}
    chain = assert_read_alike_one_at_a_time(once(mg.Simultaneous(table)))
    assert chain.choices.player[0] == BOTH
    assert chain.choices.actions[:4] == (("a", "y"), ("a", "x"), ("b", "y"), ("b", "x"))
    assert successors(chain, 0) == [1, 3, After(0, ("b", "y")), 2]
    swapped = mg.explore(once(mg.subgame(once(mg.Simultaneous(table)), player=1)))
    assert swapped.choices.actions[1:5] == (("y", "a"), ("y", "b"), ("x", "a"), ("x", "b"))
    del table["a", "x"]
    with pytest.raises(mg.MarkovGamesError, match=r"lacks the pair of actions \('a', 'x'\)"):
        mg.explore(once(mg.Simultaneous(table)))


def test_exploring_can_be_cut_short():
    game = rules(lambda n: mg.d(2).map(lambda roll: mg.Choice(0, {"on": n + roll})))
    chain = as_chain(game, expand=10)
    read = chain.exploration.expanded
    assert read >= 10
    assert chain.terminal.tolist() == [False] * read + [True] * (len(chain) - read)


def test_a_game_names_its_unit_of_time():
    game = once("end")
    assert mg.explore(game).time_unit == "turn"
    type(game).time_unit = "roll"
    assert mg.explore(game).time_unit == "roll"


def test_check_takes_subgames_and_simultaneous_steps(monkeypatch):
    def statuses(game):
        return [finding.status for finding in check_game(game)]

    def turns(late):
        turn = mg.subgame(Push())
        return rules(lambda n: turn.map(lambda _: late if n == 39 else n + 1), lambda n: n == 40)

    assert statuses(once(mg.Simultaneous({("a", "x"): 1, ("a", "y"): 2}))) == ["ok"] * 4
    assert statuses(turns(40)) == ["ok"] * 4
    with pytest.raises(CheckError, match="can never end"):
        check_game(once(mg.subgame(rules(lambda n: n))))
    monkeypatch.setattr(sampling, "MOST_MOVES", 20)
    monkeypatch.setattr(plain, "BATCH_MOVES", 20)
    assert statuses(turns(40)) == ["ok"] * 3 + ["skipped"]
    with pytest.raises(CheckError, match=r"After\(39, .* sum to 0.5"):
        check_game(turns({40: 0.5}))


def test_too_many_dice_to_keep_are_refused():
    with pytest.raises(mg.LimitError, match="ways to keep"):
        mg.d(20).keep_and_reroll(6)
    assert len(mg.d(2).keep_and_reroll(40).game.step(((1,) * 40, 1)).actions) == 41


def test_a_die_of_steps_cannot_be_mapped_again():
    paying = mg.d(2).map(lambda roll: mg.Move(roll, gold=1))
    with pytest.raises(mg.MarkovGamesError, match="do both in one function"):
        paying.map(lambda _: "end")
