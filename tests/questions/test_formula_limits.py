"""Formulas can grow exponentially, so their work is counted."""

import pytest
import sympy

import markovgames as mg


def walk(squares):
    """Each square has a chance of its own to go right."""
    chances = sympy.symbols(f"p:{squares}")
    rows = {i: {i + 1: p, max(i - 1, 0): 1 - p} for i, p in enumerate(chances)}
    return mg.Chain.from_matrix(rows), chances


def test_several_symbols():
    chain, chances = walk(6)
    formula = mg.expected_time(chain, 0, exact=True).value
    values = [sympy.Rational(1, k + 2) for k in range(6)]
    crossing, total = 0, 0
    for p in values:
        crossing = (1 + (1 - p) * crossing) / p
        total += crossing
    assert formula.subs(dict(zip(chances, values))) == total
    assert sympy.denom(formula) == sympy.prod(chances)


@pytest.mark.parametrize("limit", [{"max_work": 10**6}, {"max_memory": 2**20}, {}])
def test_too_many_symbols_are_refused(limit):
    with mg.limits(**limit), pytest.raises(mg.LimitError, match="formulas this long"):
        mg.expected_time(walk(25)[0], 0, exact=True)
