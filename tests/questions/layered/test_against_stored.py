"""Generated games, solved in layers, against the flattened game in plain Python."""

import math
from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.layered_games import Track, tracks

import markovgames as mg
from markovgames.questions.layered.answers import LayeredAnswers
from markovgames.rules.states import own_state


def is_layered(result):
    return isinstance(result._answers, LayeredAnswers)


def assert_within_bound(result, exact):
    if exact in (math.inf, -math.inf):
        assert result.value == exact
    else:
        assert abs(Fraction(result.value) - exact) <= result.absolute_error_bound < 1e-8


def near(number):
    return pytest.approx(number, rel=1e-9, abs=1e-9)


def flat(game):
    return mg.explore(game, trace=False)


@settings(max_examples=25)
@given(
    game=tracks(("subgame", "subgame", "rerolls", "roll")),
    way=st.sampled_from(["maximize", "minimize"]),
    objective=st.sampled_from(["payoff", "gold", "time", "probability"]),
    policy=st.sampled_from([None, None, "random", (None, "random")]),
    discount=st.sampled_from([None, None, "9/10"]),
)
@example(Track(seats=2, returns=True, nested=True, tip=-1), "maximize", "gold", None, None)
@example(Track(turn="roll", may_wait=True, back=2), "maximize", "payoff", None, None)
def test_best_play_is_that_of_the_flattened_game(in_layers, game, way, objective, policy, discount):
    asked = {way: objective, "policy": policy, "discount": discount}
    targets = {(game.size, 0), (game.size, 1), (2, 1)} if objective == "probability" else set()
    asked["target"] = targets.__contains__ if targets else None
    try:
        exact = mg.optimal_play(flat(game), exact=True, **asked)
    except mg.MarkovGamesError:
        with in_layers(), pytest.raises(mg.MarkovGamesError):
            mg.optimal_play(game, **asked)
        return
    with in_layers():
        play = mg.optimal_play(game, **asked)
    assert_within_bound(play, exact.value)
    decisions = [state for state in exact.policy if own_state(state) not in targets]
    for state in decisions[::3]:
        worths = {action: float(worth) for action, worth in exact.action_values(state).items()}
        assert play.action_values(state) == near(worths)
        assert (play[state], play.player(state)) == (near(exact[state]), exact.player(state))
    if is_layered(play):
        assert len(play.policy) == len(decisions) and set(decisions) <= set(play.policy)
    asked["policy"] = None
    assert mg.optimal_play(play.chain, **asked).value == near(play.value)


@settings(max_examples=8)
@given(game=tracks(("subgame", "rerolls", "roll")).filter(lambda game: not game.may_wait))
def test_the_chain_is_played_by_the_policy(in_layers, game):
    with in_layers():
        play = mg.optimal_play(game)
    assert is_layered(play)
    followed = mg.optimal_play(flat(game), policy=play.policy)
    assert followed.value == near(play.value)
    for question in (mg.expected_time, lambda chain: mg.expected_reward(chain, reward="gold")):
        assert question(play.chain).value == near(question(followed.chain).value)


@settings(max_examples=6)
@given(game=tracks(("both",)))
def test_simultaneous_choices(in_layers, game):
    stored = mg.optimal_play(flat(game))
    with in_layers():
        play = mg.optimal_play(game)
    assert is_layered(play)
    assert abs(play.value - stored.value) <= play.absolute_error_bound + stored.absolute_error_bound
    assert play.action_values(game.start) == near(stored.action_values(game.start))
    assert mg.optimal_play(play.chain).value == near(play.value)
    worths, (first, second) = play.action_values(game.start), play.policy[game.start]
    assert play.player(game.start) == (0, 1)
    for a, b in worths:
        assert sum(p * worths[own, b] for own, p in first.items()) >= play.value - 1e-9
        assert sum(p * worths[a, own] for own, p in second.items()) <= play.value + 1e-9


@settings(max_examples=6)
@given(game=tracks(("chance",)), start=st.sampled_from([None, {(0, 0): "1/3", (1, 0): "2/3"}]))
def test_questions_about_games_without_choices(in_layers, game, start):
    for question, asked in [
        (mg.expected_time, {}),
        (mg.expected_time, {"target": (game.size, 0)}),
        (mg.hitting_probability, {"target": lambda state: state[0] == game.size, "avoid": (2, 0)}),
        (mg.expected_reward, {"reward": "gold"}),
    ]:
        exact = question(game, start, exact=True, **asked)
        with in_layers():
            result = question(game, start, **asked)
        assert is_layered(result)
        assert_within_bound(result, exact.value)
        assert list(result.states) == list(exact.states)
        assert result.to_numpy() == near(exact.to_numpy(float))
