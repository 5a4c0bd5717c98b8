"""Cycles that have no best play, and games in which a player can pass for ever."""

import math
from dataclasses import dataclass
from fractions import Fraction as F

import networkx as nx
import pytest

import markovgames as mg
from choice_games import Table
from markovgames.solvers.play import arena, iteration


def field(sign):
    """Leaving it fallow when it is poor earns 6 a year, and always sowing earns 1."""
    actions = {"sow": [[0.75, 0.25], [0, 1]], "fallow": [[1, 0], [1, 0]]}
    crop = [[7.25 * sign, 0.5 * sign], [sign, sign]]
    return mg.Chain.from_actions(actions, ["rich", "poor"], rewards={"crop": crop})


@pytest.mark.parametrize("start", ["rich", None])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("aim", ["maximize", "minimize"])
def test_a_total_that_every_policy_makes_infinite_is_refused(aim, sign, start):
    with pytest.raises(mg.MarkovGamesError, match="discount=.*horizon="):
        mg.optimal_play(field(sign), start, **{aim: "crop"})


def test_an_infinite_total_that_has_to_be_played_for_is_an_answer():
    game = Table({0: mg.Choice(0, {"sell": mg.Move("end", crop=9), "farm": mg.Move(0, crop=1)})})
    play = mg.optimal_play(game, maximize="crop")
    assert (play.value, play.policy[0]) == (math.inf, "farm")


@pytest.mark.parametrize("horizon", [None, 2])
@pytest.mark.parametrize("costs", [(-0.1, -0.2, 0.3), (-3 * 0.1, 0.1, 0.2), (-1 / 3, -1 / 6, 0.5)])
def test_a_round_trip_that_costs_nothing_in_decimals(costs, horizon):
    on, second, third = (mg.Move(s, duration=0, cost=c) for s, c in zip((1, 2, 0), costs))
    game = Table({0: mg.Choice(0, {"stop": mg.Move("end", cost=1), "on": on}), 1: second, 2: third})
    play = mg.optimal_play(game, minimize="cost", horizon=horizon)
    assert play.value == pytest.approx(1, rel=1e-14) and play.error_bound < 1e-12


SHOP = mg.Choice(0, {"refund": mg.Move(3, duration=0, cost=-1), "go": mg.Move("home")})
WALK = {k: mg.Choice(0, {c: mg.Move(k + 1, cost=c) for c in (2, 1)}) for k in range(3)}
FAR_SHOP = Table(WALK | {3: SHOP})


@pytest.mark.parametrize("exact", [True, False])
def test_a_cycle_matters_only_within_the_horizon(exact):
    play = mg.optimal_play(FAR_SHOP, minimize="cost", horizon=2, exact=exact)
    assert (play.value, play[1, 1], play.policy[0, 2], play.policy[1, 1]) == (2, 1, 1, 1)
    assert mg.expected_reward(play.chain, reward="cost").value == 2
    with pytest.raises(mg.MarkovGamesError):
        play[1]
    with pytest.raises(mg.MarkovGamesError, match="no best play.*state 3"):
        mg.optimal_play(FAR_SHOP, minimize="cost", horizon=3, exact=exact)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("horizon", [None, 5])
def test_a_cycle_that_the_start_does_not_lead_to(horizon, exact):
    G = nx.MultiDiGraph(start="a")
    G.add_nodes_from(["a", "shop"], player=0)
    G.add_edge("a", "end", action="bus", probability=1, cost=3)
    G.add_edge("a", "end", action="taxi", probability=1, cost=8)
    G.add_edge("shop", "shop", action="refund", probability=1, duration=0, cost=-1)
    G.add_edge("shop", "end", action="go", probability=1, cost=0)
    play = mg.optimal_play(G, minimize="cost", horizon=horizon, exact=exact)
    assert (play.value, set(play.policy.values())) == (3, {"bus"})
    with pytest.raises(mg.MarkovGamesError):
        play["shop"]


@dataclass(frozen=True)
class TugOfWar(mg.Game):
    """A pull moves the rope either way, and a pass hands the turn over with some chance."""

    length: int
    seats: tuple = (0, 1)
    handover: float = 1
    prize: float = 1

    @property
    def start(self):
        return self.length // 2, 0

    def is_over(self, state):
        return not 0 < state[0] < self.length

    def payoff(self, state):
        return self.prize * (state[0] > 0)

    def step(self, state):
        place, turn = state
        wait = {(place, 1 - turn): self.handover, state: 1 - self.handover}
        pull = {(place - 1, 1 - turn): 0.5, (place + 1, 1 - turn): 0.5}
        return mg.Choice(self.seats[turn], {"pass": wait, "pull": pull})


@pytest.fixture
def few_rounds(monkeypatch):
    """More than 20 passes over the game then go past the work limit."""
    monkeypatch.setattr(iteration, "FREE_ROUNDS", 20)
    monkeypatch.setattr(arena, "FREE_TURNS", 20)
    with mg.limits(max_work=10**5):
        yield


@pytest.mark.parametrize(
    "game",
    [TugOfWar(300), TugOfWar(300, handover=0.5), TugOfWar(300, prize=-1), TugOfWar(300, (0, 0))],
)
def test_passing_takes_few_rounds(few_rounds, game):
    truth = 0 if game.prize < 0 and game.seats == (0, 0) else game.prize / 2
    assert mg.optimal_play(game).value == pytest.approx(truth, rel=1e-10)


def test_so_does_finding_that_no_play_is_sure_to_arrive(few_rounds):
    play = mg.optimal_play(TugOfWar(300, (0, 0)), minimize="time", target=lambda s: s[0] == 0)
    assert play.value == math.inf


def test_many_rounds_count_against_the_work_limit(few_rounds, monkeypatch):
    monkeypatch.setattr(iteration, "SPREAD_FROM", math.inf)
    with pytest.raises(mg.LimitError, match="finding the best play"):
        mg.optimal_play(TugOfWar(300))


LINE = Table(
    {k: mg.Choice(0, {p: {k + 1: p, k: 1 - p} for p in (F(1, 10), F(1, 2))}) for k in range(6)}
)


def test_the_chain_ends_where_the_play_ended():
    play = mg.optimal_play(LINE, minimize="time", target=3, exact=True)
    assert play.value == mg.expected_time(play.chain, exact=True).value == 6
    assert mg.expected_time(play.chain, target=3, exact=True).value == 6
    hurry = mg.optimal_play(LINE, minimize="time", target=3, horizon=5, exact=True)
    assert hurry.value == mg.expected_time(hurry.chain, exact=True).value == F(73, 16)


def test_an_objective_that_is_missing_or_unclear_is_refused():
    G = nx.MultiDiGraph(start=0)
    G.add_node(0, player=0)
    G.add_edge(0, 1, action="walk", probability=1, time=30)
    G.add_edge(0, 1, action="ride", probability=1, time=5)
    with pytest.raises(mg.MarkovGamesError, match="nothing to play for"):
        mg.optimal_play(G)
    with pytest.raises(mg.MarkovGamesError, match="another name"):
        mg.optimal_play(G, minimize="time")
    walking = mg.optimal_play(G, policy={0: "walk"})
    assert mg.expected_reward(walking.chain, reward="time").value == 30
    with pytest.raises(mg.MarkovGamesError, match="nothing to play for"):
        float(walking)


def test_a_policy_that_names_no_state_is_refused():
    with pytest.raises(mg.MarkovGamesError, match="no state of the policy, such as '0'"):
        mg.optimal_play(LINE, minimize="time", policy={"0": F(1, 10)})
