"""The other tools. Each function prepares its input, and returns the call to time."""

import tempfile
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog
from scipy.sparse import linalg

import classics
from harness import Call
from workloads import Workload


def scipy_solver(build: Callable[[], Workload], method: str) -> Call:
    """From the assembled I - Q."""
    warnings.simplefilter("ignore")
    P, start = build()
    n = P.shape[0] - 1
    A, ones = (sp.eye_array(n) - P[:n, :n]).tocsr(), np.ones(n)
    if method == "spsolve":
        columns = A.tocsc()
        return lambda: linalg.spsolve(columns, ones)[start]
    return lambda: linalg.bicgstab(A, ones, rtol=1e-11)[0][start]


def storm_on_matrix(build: Callable[[], Workload], sound: bool) -> Call:
    """From a model that Storm has already built. Given an Environment, it uses its fast method."""
    import stormpy

    P, start = build()
    n, entries = P.shape[0], P.tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder[float](n, n, P.nnz)
    for i, j, p in zip(entries.row.tolist(), entries.col.tolist(), entries.data.tolist()):
        builder.add_next_value(i, j, p)
    labels = stormpy.models.StateLabeling(n)
    for label, state in (("init", start), ("end", n - 1)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    parts = stormpy.models.SparseModelComponents[float](builder.build(), labels)
    model = stormpy.models.SparseDtmc[float](parts)
    question = stormpy.parse_properties('T=? [F "end"]')[0]
    options = {} if sound else {"environment": stormpy.Environment()}
    return lambda: stormpy.model_checking(model, question, **options).get_value(start)


def storm_on_program(text: str, exact: bool = False) -> Call:
    """Building a PRISM program, and finding the expected number of steps to its end."""
    import stormpy

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "game.prism").write_text(text)
        program = stormpy.parse_prism_program(str(Path(folder, "game.prism")))
    questions = stormpy.parse_properties('R=? [F "end"]', program)
    build = stormpy.build_model[stormpy.Rational if exact else float]

    def solve() -> float:
        model = build(program, questions)
        return float(stormpy.model_checking(model, questions[0]).get_value(model.initial_states[0]))

    return solve


def _program(variables: str, commands: list[str], end: str) -> str:
    body = "\n".join(commands)
    module = f"dtmc\nmodule game\n{variables}\n{body}\nendmodule\n"
    return f'{module}label "end" = {end};\nrewards\ntrue: 1;\nendrewards\n'


def sushi_program(n: int) -> str:
    variables = f"a: [0..{n}] init 0; b: [0..{n}] init 0; c: [0..{n}] init {n};"
    step = (
        f"[] a+b+c>0 -> a/{n}: (a'=a-1) + b/{n}: (a'=a+1)&(b'=b-1)"
        f" + c/{n}: (b'=b+1)&(c'=c-1) + ({n}-a-b-c)/{n}: true;"
    )
    return _program(variables, [step], "a+b+c=0")


def cards_program(kinds: int) -> str:
    cards = range(1, kinds + 1)
    variables = " ".join(f"has{card}: bool;" for card in cards)
    moves = " + ".join(f"{card}/{sum(cards)}: (has{card}'=true)" for card in cards)
    end = " & ".join(f"has{card}" for card in cards)
    return _program(variables, [f"[] !({end}) -> {moves};"], end)


def board_program(length: int) -> str:
    moves = " + ".join(f"1/6: (s'=s+{k}-(mod(s+{k},97)=0 ? 40 : 0))" for k in range(1, 7))
    return _program(f"s: [0..{length + 5}] init 0;", [f"[] s<{length} -> {moves};"], f"s>={length}")


def zoj_program(n: int, sums: dict[int, Any], reset: Any) -> str:
    moves = " + ".join(f"{p}: (i'=i+{k})" for k, p in sums.items())
    step = f"[] i<={n} -> {moves} + {reset}: (i'=0);"
    return _program(f"i: [0..{n + max(sums)}] init 0;", [step], f"i>{n}")


def box_program(side: int) -> str:
    variables = " ".join(f"{v}: [-1..{side}] init {side // 2};" for v in "xy")
    inside = f"x>=0 & x<{side} & y>=0 & y<{side}"
    moves = " + ".join(f"1/4: ({v}'={v}{way}1)" for v in "xy" for way in "+-")
    return _program(variables, [f"[] {inside} -> {moves};"], f"!({inside})")


def icepool_zoj(n: int, sums: dict[int, Any], reset: Any) -> Call:
    import icepool

    roll = icepool.Die({k: int(p / reset) for k, p in sums.items()} | {0: 1})

    def step(counter: int) -> Any:
        return counter if counter > n else roll.map(lambda k: counter + k if k else 0)

    return lambda: icepool.Die([0]).mean_time_to_absorb(step)


def pig_value_iteration(goal: int = 100) -> Call:
    """Sweeps of all states in NumPy until none changes by 1e-12, which proves no bound."""
    i, j, k = np.ogrid[:goal, :goal, :goal]
    playing = np.broadcast_to(i + k < goal, (goal,) * 3)

    def solve() -> float:
        wins = np.ones((goal, goal, goal + 6))
        while True:
            passed = 1 - wins[:, :, 0].T
            roll = (passed[:, :, None] + sum(wins[:, :, f : goal + f] for f in range(2, 7))) / 6
            hold = np.where(k > 0, passed[np.minimum(i + k, goal - 1), j], 0)
            new = np.where(playing, np.maximum(roll, hold), 1)
            if abs(new - wins[:, :, :goal]).max() < 1e-12:
                return new[0, 0, 0]
            wins[:, :, :goal] = new

    return solve


def yatzy_solver() -> Call:
    """PyPI's `yatzy-solver`, written in Rust for this game alone."""
    from yatzy_solver import Solver, Variant

    return lambda: Solver.build(Variant("american+forced-joker")).state_value("upper 0 | filled -")


def farkle_by_hand(goal: int) -> Call:
    import farkle_baseline

    farkle_baseline.first_player_wins(classics.scoring, 200)  # compiles it
    return lambda: farkle_baseline.first_player_wins(classics.scoring, goal)


def goofspiel_by_linprog(game: classics.Goofspiel) -> Call:
    """A memoised recursion, with a linear program for each round of bids."""
    Cards = frozenset[int]

    def solve() -> float:
        @cache
        def lead(mine: Cards, theirs: Cards, prizes: Cards) -> float:
            def after(a: int, b: int, prize: int) -> float:
                won = prize * ((a > b) - (a < b))
                return won + lead(mine - {a}, theirs - {b}, prizes - {prize})

            rounds = ([[after(a, b, prize) for b in theirs] for a in mine] for prize in prizes)
            return sum(map(_value_of_matrix, rounds)) / len(prizes) if prizes else 0.0

        return lead(*game.start)

    return solve


def _value_of_matrix(payoffs: list[list[float]]) -> float:
    """The highest v for which some mix of the rows earns at least v against every column."""
    n = len(payoffs)
    if n == 1:
        return payoffs[0][0]
    return -linprog(
        c=[0] * n + [-1],
        A_ub=np.c_[-np.transpose(payoffs), np.ones(n)],
        b_ub=np.zeros(n),
        A_eq=[[1] * n + [0]],
        b_eq=[1],
        bounds=[(0, None)] * n + [(None, None)],
    ).fun
