import copy
import itertools
import math
import pickle
import random
import time
from dataclasses import dataclass
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import stats

import markovgames as mg
from markovgames.questions.simulation import rules_board


@dataclass(frozen=True)
class Market(mg.Game):
    """Roll, then sell for the roll or keep it; three rounds. Keeping a 1 may cost a fine."""

    start = (0, 0)

    def is_over(self, state):
        return state[0] == 3

    def step(self, state):
        day, kept = state

        def choose(roll):
            sell, keep = mg.Move((day + 1, kept), gold=roll), mg.Move((day + 1, kept + roll))
            return mg.Choice(0, {"sell": sell, "keep": keep})

        return mg.d(6).map(choose)

    @mg.measure
    def hoarder(self, state):
        return state[1] > 0

    def default_objective(self):
        return {"maximize": "gold"}


@dataclass(frozen=True)
class Diary(mg.Game):
    """Remembers each of its rolls, so it has 6^rolls states. Only a late roll pays a bonus."""

    rolls: int = 20
    start = ()

    def is_over(self, seen):
        return len(seen) == self.rolls

    def step(self, seen):
        bonus = {"bonus": 1} if len(seen) == self.rolls - 1 else {}
        return mg.d(6).map(lambda roll: mg.Move((*seen, roll), pips=roll, **bonus))


@dataclass(frozen=True)
class Pit(mg.Game):
    """Each step leads on, wins, or falls into a pit that is never left."""

    length: float = 50
    start = 0

    def is_over(self, place):
        return place in ("won", self.length)

    def step(self, place):
        if place == "pit":
            return mg.Move("pit", fee=1)
        return {place + 1: F(1, 2), "won": F(1, 4), "pit": F(1, 4)}


def from_rules(*arguments, **options):
    with mg.limits(max_states=1):
        played = mg.simulate(*arguments, **options)
    assert not played.explored
    return played


def same(first, second):
    assert first.times.tolist() == second.times.tolist()
    assert (first.endings, first.measures) == (second.endings, second.measures)
    assert first.rewards.keys() == second.rewards.keys()
    for name, totals in first.rewards.items():
        np.testing.assert_array_equal(totals, second.rewards[name])
    assert repr(first.sample_game()) == repr(second.sample_game())
    assert first.confidence_interval() == second.confidence_interval()


def sell_high(after):
    return "sell" if after.roll > 3 else "keep"


@pytest.mark.parametrize(
    ("policy", "gold"),
    [
        (sell_high, 7.5),
        ("random", 5.25),
        (lambda _: {"sell": 0.2, "keep": 0.8}, 2.1),
        ({}, 10.5),
    ],
)
def test_rewards_under_a_policy(policy, gold):
    played = mg.simulate(Market(), policy=policy, games=20_000, seed=1)
    assert played.rewards["gold"].mean() == pytest.approx(gold, abs=0.12)
    assert set(played.times) == {3}


def test_measures_of_the_endings():
    played = mg.simulate(Market(), policy=sell_high, games=20_000, seed=1)
    assert played.measures == {"hoarder": pytest.approx({False: 2500, True: 17_500}, abs=200)}


def test_a_sample_game_shows_rolls_and_actions():
    moments = mg.simulate(Market(), policy=sell_high, games=1, seed=2).sample_game()
    assert [when for when, _ in moments] == [0, 0, 1, 1, 2, 2, 3]
    for before, chosen in zip(moments[::2], moments[1::2]):
        assert (before.action, before.player) == (None, None)
        assert chosen.state.state == before.state
        assert (chosen.action, chosen.player) == (sell_high(chosen.state), 0)


def test_choices_need_a_policy():
    for play in (mg.simulate, from_rules):
        with pytest.raises(mg.MarkovGamesError, match='policy="random"'):
            play(Market())
    with pytest.raises(mg.MarkovGamesError, match="too large to find the best"):
        from_rules(Market(), policy={})


def test_the_best_policy_plays_as_its_chain():
    game = mg.load("pig", goal=12)
    best = mg.optimal_play(game)
    on_chain = mg.simulate(best.chain, games=200, seed=3)
    same(on_chain, mg.simulate(game, policy=best.policy, games=200, seed=3))
    same(on_chain, mg.simulate(game, policy=(best.policy, None), games=200, seed=3))


def test_free_seats_of_three_play_for_themselves():
    game, policy = mg.load("pig", goal=6, players=3), ("random", None, None)
    wins = mg.simulate(game, policy=policy, games=20_000, seed=1).measures["winner"]
    shares = [wins[seat] / 20_000 for seat in range(3)]
    assert shares == pytest.approx(mg.equilibrium(game, policy=policy).values, abs=0.012)


@pytest.mark.parametrize("kept_edges", [40, 10**6])
@pytest.mark.parametrize(
    ("game", "options"),
    [
        (mg.load("snakes"), {}),
        (mg.load("snakes"), {"target": {26, 84}, "avoid": lambda square: square == 60}),
        (mg.load("snakes"), {"start": {0: 0.25, 50: 0.25, 100: 0.5}, "max_steps": 9}),
        (mg.load("cherry_o"), {"start": mg.d(4)}),
        (mg.load("left_center_right"), {}),
        (mg.load("pig", goal=9, players=3), {"policy": "random"}),
        (Market(), {"policy": sell_high}),
        (Diary(3), {}),
    ],
)
def test_rules_give_the_same_games_as_their_chain(game, options, kept_edges, monkeypatch):
    monkeypatch.setattr(rules_board, "KEPT_EDGES", kept_edges)
    options = options | {"games": 15, "seed": 4}
    same(from_rules(game, **options), mg.simulate(game, **options))


def test_a_game_too_large_to_explore():
    played = mg.simulate(Diary(), games=200, seed=1)
    assert not played.explored and played.mean == 20
    assert sorted(played.rewards["pips"]) == sorted(map(sum, played.endings))
    assert played.rewards["pips"].mean() == pytest.approx(70, abs=2)
    assert set(played.rewards["bonus"]) == {1}


def test_a_trap_in_a_game_too_large_to_explore():
    played = from_rules(Pit(math.inf), games=2000, seed=1)
    assert played.unfinished == pytest.approx(1000, abs=100)
    assert np.isnan(played.rewards["fee"]).tolist() == (~played.finished).tolist()


def test_the_clock_changes_no_seeded_game(monkeypatch):
    quickly, hours = mg.simulate(Pit(), games=100, seed=1), itertools.count(step=3600)
    for clock in ("monotonic", "thread_time", "perf_counter"):
        monkeypatch.setattr(time, clock, hours.__next__)
    slowly = mg.simulate(Pit(), games=100, seed=1)
    assert slowly.explored
    same(quickly, slowly)


def test_games_that_were_cut_off_give_no_mean():
    wait = mg.Chain.from_matrix([[0.99, 0.01], [0, 1]], start=0)
    played = mg.simulate(wait, max_steps=50, seed=1)
    assert math.isnan(played.mean) and played.confidence_interval()[1] == math.inf
    assert played.cut_off == played.unfinished == pytest.approx(10_000 * 0.99**50, abs=200)
    assert mg.simulate(wait, seed=1).mean == pytest.approx(100, abs=4)


@pytest.mark.parametrize("play", [mg.simulate, from_rules])
def test_games_that_miss_the_target_take_for_ever(play):
    played = play(mg.load("craps"), target="win", games=50, seed=1)
    assert played.mean == mg.expected_time(mg.load("craps"), target="win").value == math.inf
    with pytest.raises(mg.MarkovGamesError, match="did you mean 'win'"):
        play(mg.load("craps"), target="won", games=50, seed=1)


def test_a_start_distribution_and_states_to_avoid():
    # A fair gambler with k coins gets to 4 before 0 with chance k/4.
    game = mg.load("gamblers_ruin", stake=2, goal=10)
    played = mg.simulate(game, {1: 0.75, 3: 0.25}, 4, avoid=0, games=20_000, seed=1)
    assert played.finished.mean() == pytest.approx(3 / 8, abs=0.012)
    assert set(played.endings) == {0, 4}
    assert played.sample_game()[0] in [(0, 1), (0, 3)]


def test_stays_are_exponential_in_continuous_time():
    chain = mg.Chain.from_rates([[0, 2, 0], [0, 0, 2], [0, 0, 0]], rewards={"fuel": [3, 3, 0]})
    played = mg.simulate(chain, 0, games=5000, seed=1)
    assert stats.kstest(played.times, stats.gamma(2, scale=0.5).cdf).pvalue > 0.001
    assert played.rewards["fuel"] == pytest.approx(3 * played.times)


@pytest.mark.parametrize("play", [mg.simulate, from_rules])
def test_simulations_pickle_and_copy(play):
    played = play(Market(), policy=lambda after: sell_high(after), games=20, seed=1)
    for other in (pickle.loads(pickle.dumps(played)), copy.copy(played), copy.deepcopy(played)):
        same(played, other)


class Sixes(mg.Game):
    """Two turns. In each, roll two dice up to three times, and score a point for each six."""

    start = 0

    def is_over(self, turn):
        return turn == 2

    def step(self, turn):
        dice = mg.d(6).keep_and_reroll(2)
        return dice.map(lambda faces: mg.Move(turn + 1, points=faces.count(6)))

    def default_objective(self):
        return {"maximize": "points"}


def keep_sixes(after):
    return tuple(face for face in after.roll[0] if face == 6)


@pytest.mark.parametrize(("play", "policy"), [(mg.simulate, {}), (from_rules, keep_sixes)])
def test_a_subgame_is_played_as_one_move(play, policy):
    played = play(Sixes(), policy=policy, games=4000, seed=1)
    assert played.rewards["points"].mean() == pytest.approx(4 * 91 / 216, abs=0.06)
    assert played.mean == 2
    assert {each.player for each in played.sample_game()} == {None, 0}


def test_whole_games_of_yahtzee_are_played_without_exploring():
    played = mg.simulate(mg.load("yahtzee_full"), policy="random", games=30, seed=1)
    assert not played.explored and played.mean == 13
    assert 25 < played.rewards["score"].mean() < 70  # random play averages about 46


class Haggle(mg.Game):
    """A subgame with both seats, a cycle, rewards and a subgame of its own."""

    @property
    def start(self):
        return {"ask": "2/3", "answer": "1/3"}

    def is_over(self, state):
        return isinstance(state, int)

    def step(self, state):
        if state == "ask":
            return mg.Choice(0, {"wait": mg.Move("answer", duration=5, fee=1), "go": {0: 1}})
        dice = mg.d(2).keep_and_reroll(1, rolls=2)
        return mg.Choice(1, {"roll": dice.map(sum), "refuse": {"ask": 0.5, 0: 0.5, 9: 0}})


@dataclass(frozen=True)
class Bazaar(mg.Game):
    seats: int
    start = 0

    def is_over(self, day):
        return day >= 4

    def step(self, day):
        def settle(price):
            return mg.d(2).map(lambda luck: mg.Move(day + luck, duration=2, gold=price))

        return mg.subgame(Haggle(), player=day % self.seats).map(settle)


@pytest.mark.parametrize(
    ("game", "options"),
    [
        (Sixes(), {"policy": keep_sixes}),
        (Bazaar(2), {"policy": "random", "start": {0: 0.5, 1: 0.25, 4: 0.25}}),
        (Bazaar(3), {"policy": "random", "target": 4, "avoid": 5, "max_steps": 20}),
    ],
)
def test_subgames_give_the_same_games_as_their_chain(game, options):
    options = options | {"games": 40, "seed": 4}
    same(from_rules(game, **options), mg.simulate(game, **options))


class Pennies(mg.Game):
    """The first player wins on two heads, and half as much on two tails."""

    start = "play"

    def is_over(self, state):
        return state != "play"

    def step(self, state):
        return mg.Simultaneous(
            {("H", "H"): "won", ("H", "T"): "lost", ("T", "H"): "lost", ("T", "T"): "half"}
        )

    def payoff(self, state):
        return {"won": 1, "half": F(1, 2), "lost": 0}[state]


@pytest.mark.parametrize(
    ("play", "policy", "won"),
    [
        (mg.simulate, {}, 1 / 9),  # each shows heads a third of the time
        (mg.simulate, "random", 1 / 4),
        (from_rules, "random", 1 / 4),
        (from_rules, ({"play": {"H": 0.9, "T": 0.1}}, "random"), 0.45),
    ],
)
def test_simultaneous_choices_and_mixed_policies(play, policy, won):
    played = play(Pennies(), policy=policy, games=10_000, seed=1)
    assert played.endings["won"] / 10_000 == pytest.approx(won, abs=0.02)
    assert len(played.sample_game()[0].action) == 2


class Tip(mg.Game):
    """The subgame's player 1 alone decides."""

    start = "asked"

    def is_over(self, state):
        return state != "asked"

    def step(self, state):
        return mg.Choice(1, {coins: mg.Move(coins, tip=coins) for coins in range(3)})


@dataclass(frozen=True)
class Dinner(mg.Game):
    """The third seat is paid, and decides only as the player after the second."""

    courses: int
    start = 0

    def is_over(self, course):
        return course > self.courses

    def step(self, course):
        if course < self.courses:
            return mg.Move(course + 1)
        return mg.subgame(Tip(), player=1).map(lambda _: course + 1)

    def payoff(self, course):
        return 0, 0, 0


@pytest.mark.parametrize("courses", [1, 400])
@pytest.mark.parametrize("play", [mg.simulate, from_rules])
def test_a_subgames_second_player_has_the_third_seat(play, courses):
    tips_its_seat = tuple(lambda state, seat=seat: seat for seat in range(3))
    played = play(Dinner(courses), policy=tips_its_seat, games=3, seed=1)
    assert played.rewards["tip"].tolist() == [2, 2, 2]


@dataclass(frozen=True)
class Dessert(Dinner):
    """Play goes on for a while after the tip, so a game can be cut off before anyone is paid."""

    def is_over(self, course):
        return course > self.courses + 10

    def step(self, course):
        return super().step(course) if course <= self.courses else mg.Move(course + 1)


@pytest.mark.parametrize("max_steps", [405, 1000])
def test_a_sample_game_shows_the_third_seat_in_a_late_subgame(max_steps):
    played = from_rules(Dessert(400), policy="random", games=2, seed=1, max_steps=max_steps)
    assert [each.player for each in played.sample_game() if each.player is not None] == [2]


class Stuck(mg.Game):
    """Half of the games enter a subgame that never ends."""

    start = "door"

    def is_over(self, place):
        return place == "out"

    def step(self, place):
        if place == "door":
            return {"out": F(1, 2), "cellar": F(1, 2)}
        return mg.subgame(Pit(math.inf)).map(lambda _: "out")


def test_a_trap_inside_a_subgame():
    played = from_rules(Stuck(), games=2000, seed=1)
    assert (played.cut_off, played.unfinished) == (0, pytest.approx(500, abs=80))


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        (lambda n: mg.Move(n + 1, duration=-1), "negative"),
        (lambda n: {n + 1: 0.5, n + 2: 0.4}, "sum to 1"),
        (lambda n: mg.Move((n + 1, [])), "not hashable"),
        (lambda n: mg.Move(n + random.randint(1, 3)), "not draw one"),
        (lambda n, calls=itertools.count(): mg.Move(n + 1 + next(calls) % 7), "keep all"),  # noqa: B008
    ],
)
def test_faulty_rules_are_refused_without_exploring(move, reason):
    class Faulty(mg.Game):
        start = 0

        def is_over(self, n):
            return n >= 50

        def step(self, n):
            return move(n) if n > 20 else mg.Move(n + 1)

    with pytest.raises(mg.MarkovGamesError, match=reason):
        from_rules(Faulty(), games=5, seed=1)


@pytest.mark.parametrize(
    ("game", "start", "policy"),
    [(Market(), mg.After((0, 0), 5), sell_high), (Sixes(), mg.After(0, ((1, 6), 2)), keep_sixes)],
)
def test_play_can_start_within_a_step(game, start, policy):
    options = {"policy": policy, "games": 20, "seed": 4}
    same(from_rules(game, start, **options), mg.simulate(game, start, **options))
