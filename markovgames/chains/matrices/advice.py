"""Why rows do not sum to 1, and what to do about it.

Dividing each row by its sum silences any such error, so it is advised only for rounded numbers
and for counts, and only if nothing else explains the sums better.
"""

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.base import BaseChain
from markovgames.chains.matrices.meaning import Meaning
from markovgames.chains.validation import RowSumError, row_sum_error
from markovgames.tables.matrix import CLOSE, ROUNDED, distance_from, unit_of_columns

_RATES = "the numbers are rates in continuous time"


class RowSums:
    """The evidence in a chain whose numbers are not yet checked, but are not negative."""

    def __init__(self, chain: BaseChain, meaning: Meaning) -> None:
        self.chain, self.meaning, self.values = chain, meaning, chain.weights.floats
        rows = csr.row_of_each(chain.indptr)
        self.loops = (chain.indices == chain.row_states[rows]) & (self.values > 0)
        # The rows that lead somewhere else. An ending's loop may be 1, 100 or any count.
        self.moving = csr.row_any(chain.indptr, ~self.loops & (self.values > 0))
        self.stays = bool((self.loops & self.moving[rows]).any())
        self.all_sums = csr.row_sums(chain.indptr, self.values)
        self.sums = self.all_sums[self.moving]
        self.whole = bool((self.values == np.floor(self.values)).all())
        self.rounded = min(distance_from(self.sums, 1), distance_from(self.sums, 100)) <= ROUNDED
        self.joint = len(self.sums) > 1 and abs(self.values.sum() - 1) <= CLOSE

    @property
    def are_percentages(self) -> bool:
        may_be = self.meaning.called in ("", "weights")
        endings = np.isin(self.all_sums[~self.moving], (0, 1, 100)).all()
        return may_be and bool(endings) and distance_from(self.sums, 100) <= self.meaning.tolerance

    def explained(self, error: RowSumError) -> RowSumError:
        """The error with its likely cause and the remedy, if the sums suggest any."""
        if not (advice := self.other_reading()):
            for unit in (100,) if self.whole else (1, 100):
                off = self.moving & (abs(self.all_sums / unit - 1) > ROUNDED)
                if 0 < 2 * off.sum() <= len(self.sums):
                    error = row_sum_error(self.chain, int(np.argmax(off)))
                    advice = f"other rows sum to {unit}, so look for a slip in this one"
                    break
            advice = "; ".join(filter(None, [advice, self.remedies(slip=bool(advice))]))
        error.args = (f"{error}; {advice}" if advice else str(error),)
        return error

    def other_reading(self) -> str:
        """An explanation that fits too well to be chance."""
        chain, remedies = self.chain, self.meaning.remedies
        if self.meaning.called == "rates" and distance_from(self.sums, 1) > CLOSE:
            return f"if {_RATES}, {remedies['rates']}"
        entered = np.bincount(chain.indices, self.values * ~self.loops, len(chain)) > 0
        by_column = np.bincount(chain.indices, self.values, len(chain))[entered]
        unit = unit_of_columns(self.sums, by_column, self.whole)
        by_chance = unit == 1 and self.whole and self.meaning.normalize  # one count in each column
        if unit and "transpose" in remedies and not by_chance:
            return f"the columns sum to {unit} instead, so {remedies['transpose']}"
        return ""

    def remedies(self, slip: bool) -> str:
        meaning, choices = self.meaning, self.chain.choices
        is_chance = meaning.called == "probabilities"
        rounded, joint = self.rounded, self.joint
        counts = self.whole and not is_chance
        short = not choices and (self.all_sums <= 1 + meaning.tolerance).all()
        endless = (self.moving | (self.all_sums > 0) & (self.all_sums < 1 - CLOSE)).all()
        leaks = short and (endless or not (rounded or slip))
        conditions = [
            ("leak", "the rest of each row ends the game", leaks),
            ("normalize", "the numbers are rounded", rounded),
            ("normalize", "the numbers are counts", counts and not (rounded or slip)),
            ("normalize", "the numbers are shares of all moves", joint and not slip),
            ("rates", _RATES, not choices and (is_chance or not (self.stays or rounded))),
        ]
        sign = "no state ends the game; " * bool(short and endless and "leak" in meaning.remedies)
        return sign + "; ".join(
            f"if {condition}, {meaning.remedies[name]}"
            for name, condition, holds in conditions
            if holds and name in meaning.remedies
        )


def misgiving(chain: BaseChain, meaning: Meaning) -> str:
    """Why `normalize`, which was given and is obeyed, may not have been meant."""
    if not meaning.normalize or chain.formulas or chain.choices:
        return ""
    with np.errstate(all="ignore"):
        sums = RowSums(chain, meaning)
        counts = sums.whole and meaning.called != "probabilities"
        plain = counts or sums.rounded or sums.joint or not len(sums.sums)
        other = sums.other_reading() or ("" if plain else sums.remedies(slip=False))
    return other and f"each row is divided by its sum, but check that this is right: {other}"
