from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

from markovgames.numbers.arithmetic import Rationals
from markovgames.solvers.matrix_games import MatrixGame, solve_matrix_game

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "many ties": lambda rng, shape: rng.integers(-1, 2, shape).astype(float),
    "ties up to rounding": lambda rng, shape: (
        rng.integers(0, 3, shape) / 3 + 1e-16 * rng.normal(size=shape)
    ),
    "near ties": lambda rng, shape: rng.integers(0, 3, shape) + 1e-10 * rng.normal(size=shape),
    "rank two": lambda rng, shape: rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1])),
    "repeated rows": lambda rng, shape: rng.normal(size=shape)[rng.integers(0, shape[0], shape[0])],
    "unlike sizes": lambda rng, shape: 10 ** rng.uniform(-12, 0, shape),
}


def matrices(kind):
    rng = np.random.default_rng(5)
    return [KINDS[kind](rng, tuple(rng.integers(1, 9, 2))) for _ in range(40)]


def value_by_linprog(payoffs):
    m, n = payoffs.shape
    result = linprog(
        [0] * m + [-1],
        np.column_stack([-payoffs.T, np.ones(n)]),
        np.zeros(n),
        [[1] * m + [0]],
        [1],
        [(0, None)] * m + [(None, None)],
    )
    return -result.fun


def guarantees(payoffs, mixes):
    """What each of the two mixes is sure of, in fractions."""
    exact = np.vectorize(lambda number: Fraction(*number.as_integer_ratio()), otypes=[object])
    rows, columns = np.split(exact(mixes), [len(payoffs)])
    assert min(rows) >= 0 and min(columns) >= 0
    return min(rows @ exact(payoffs)) / sum(rows), max(exact(payoffs) @ columns) / sum(columns)


@pytest.mark.parametrize("kind", KINDS)
def test_float_bounds_hold_are_tight_and_agree_with_linprog(kind):
    game = MatrixGame.with_room_for(8, 8)
    for payoffs in matrices(kind):
        m, n = payoffs.shape
        game.payoffs[: m * n] = payoffs.ravel()
        lower, upper = solve_matrix_game(game, m, n)
        least, most = guarantees(payoffs, game.mixes[: m + n])
        assert lower <= least <= most <= upper < lower + 1e-12
        assert lower == pytest.approx(value_by_linprog(payoffs), abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_in_fractions_both_mixes_guarantee_the_value(kind):
    fractions = Rationals()
    game = MatrixGame.with_room_for(8, 8, fractions)
    for payoffs in matrices(kind):
        m, n = payoffs.shape
        game.payoffs[: m * n] = [fractions.number(Fraction(each)) for each in payoffs.flat]
        bounds = tuple(map(fractions.export, solve_matrix_game(game, m, n)))
        mixes = [fractions.export(each) for each in game.mixes[: m + n]]
        assert bounds == guarantees(payoffs, mixes)
        assert bounds[0] == bounds[1]


def test_a_small_value_keeps_its_relative_accuracy():
    game = MatrixGame.with_room_for(2, 3)
    game.payoffs[:] = 3e-30, 0, 1, 0, 1e-30, 1
    lower, upper = solve_matrix_game(game, 2, 3)
    assert 7.5e-31 * (1 - 1e-13) < lower <= 7.5e-31 <= upper < 7.5e-31 * (1 + 1e-13)
