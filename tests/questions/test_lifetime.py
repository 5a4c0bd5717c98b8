"""A dropped answer frees its arrays at once. NumPy's allocations never trigger the cycle
collector, so a reference cycle would let a loop over large games fill the memory."""

import gc

import networkx as nx
import numpy as np
import pytest

import markovgames as mg
from markovgames.chains.models import as_chain


def board():
    return as_chain(mg.load("snakes"))


def lattice():
    return mg.random_walk(nx.grid_2d_graph(40, 40))


QUESTIONS = {
    "time": lambda: mg.expected_time(board()).value,
    "exact time": lambda: mg.expected_time(mg.load("craps"), exact=True, solver="generic").value,
    "own solver": lambda: mg.expected_time(mg.load("zoj3329", n=20))[3],
    "lattice": lambda: mg.expected_time(lattice(), (0, 0), [(39, 39)]).value,
    "lu": lambda: mg.expected_time(board(), solver="lu").value,
    "chance": lambda: mg.hitting_probability(board(), target=[50]).value,
    "reward": lambda: mg.expected_reward(board(), reward="duration").value,
    "visits": lambda: dict(mg.expected_visits(board())),
    "endings": lambda: dict(mg.absorption_probabilities(board())),
    "stationary": lambda: dict(mg.stationary_distribution(lattice())),
    "quantile": lambda: mg.time_distribution(board()).ppf(0.9),
    "variance": lambda: mg.time_distribution(board()).var(),
    "race": lambda: mg.race(board(), players=2).win_probabilities,
    "play": lambda: mg.optimal_play(mg.load("pig", goal=6, players=2)).value,
    "exact play": lambda: mg.optimal_play(mg.load("pig", goal=8), exact=True).value,
    "compare": lambda: mg.compare(mg.load("zoj3329", n=20)),
    "simulate": lambda: mg.simulate(board(), seed=1),
}


def garbage_of(ask):
    ask()  # imports and compiling leave garbage of their own
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        ask()
        gc.collect()
        return list(gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


@pytest.mark.parametrize("question", QUESTIONS)
def test_no_array_waits_for_the_cycle_collector(question):
    garbage = garbage_of(QUESTIONS[question])
    held = [each for each in gc.get_referents(*garbage) if type(each) is np.ndarray]
    ours = {type(each) for each in garbage if "markovgames." in repr(type(each))}
    assert (len(held), ours) == (0, set())


def test_the_states_of_a_traced_game_do_not_wait_for_it():
    """The tracer's own objects do, but they are many and small, and so call the collector."""
    game = mg.load("pig", goal=45, players=2)
    assert mg.explore(game).exploration.traced
    kinds = {type(each).__name__ for each in garbage_of(lambda: mg.optimal_play(game).value)}
    assert kinds.isdisjoint({"frame", "Search", "Space", "Chain", "Bounds", "PlainExplorer"})
