"""A chain's probabilities in each arithmetic, and the arithmetic that a question asks for."""

from fractions import Fraction

import numpy as np

from markovgames.arrays import Vector, csr, objects
from markovgames.chains.chain import Chain
from markovgames.chains.validation import row_sum_error, rows_with
from markovgames.errors import MarkovGamesError
from markovgames.numbers.arithmetic import FLOATS, Arithmetic, Floats, Rationals, Residues
from markovgames.numbers.reading import Rounded


def choose_arithmetic(exact: bool, modulus: int | None, *chains: Chain) -> Arithmetic:
    """The arithmetic that a question's `exact` and `modulus` ask for."""
    if exact and modulus is not None:
        raise MarkovGamesError("give exact=True or a modulus, not both")
    formulas = [formula for chain in chains for formula in chain.formulas]
    if formulas and exact:
        from markovgames.numbers.formulas import Formulas

        return Formulas(formulas)
    for formula in formulas:
        if modulus is not None or formula.free_symbols:
            raise MarkovGamesError(f"the model holds the formula {formula}, so it needs exact=True")
    return Rationals() if exact else FLOATS if modulus is None else Residues(modulus)


def edge_weights(chain: Chain, arithmetic: Arithmetic) -> Vector:
    """The probability of each edge.

    Rows of floats are left as they are, summing to `row_totals`, since the equations do not
    change when a row is scaled. In any other arithmetic each row sums to 1.
    """
    if isinstance(arithmetic, Floats):
        return chain.probabilities
    weights = chain.weights
    has_floats = weights.codes is None or bool((weights.codes < 0).any())
    if has_floats and isinstance(arithmetic, Residues):
        return _by_way_of_fractions(chain, arithmetic)
    values = arithmetic.column(weights, lambda e: f"the probability of {chain.describe_edge(e)}")
    rounded = [isinstance(value, Rounded) for value in weights.table]
    if not (chain.normalize or has_floats or any(rounded)):
        return values
    sums = csr.row_sums(chain.indptr, values, arithmetic.one)
    off = np.flatnonzero(sums != arithmetic.one)
    if len(off) and not (chain.normalize or arithmetic.literal):
        strict = rows_with(chain.indptr, weights, [False] * len(rounded), True)
        for row in off[strict[off]][:1]:
            raise row_sum_error(chain, int(row), arithmetic.export(sums[row]))
    return values / np.repeat(sums, np.diff(chain.indptr)) if len(off) else values


def row_totals(chain: Chain, arithmetic: Arithmetic) -> Vector:
    """The sum of each row of `edge_weights`."""
    if isinstance(arithmetic, Floats):
        return chain.totals
    return np.full(len(chain.indptr) - 1, arithmetic.one, arithmetic.dtype)


def _by_way_of_fractions(chain: Chain, residues: Residues) -> Vector:
    """Rows with floats are checked in fractions, as a sum can be 1 modulo m without being 1."""
    ratios = [(value.p, value.q) for value in edge_weights(chain, Rationals())]
    known = {(p, q): residues.number(Fraction(int(p), int(q))) for p, q in set(ratios)}
    return objects([known[ratio] for ratio in ratios])
