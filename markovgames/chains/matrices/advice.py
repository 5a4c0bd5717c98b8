"""Why rows do not sum to 1, and what to do about it.

Dividing each row by its sum silences any such error, so it is advised only for rounded numbers
and for counts, and only if nothing else explains the sums better.
"""

import re
from functools import cached_property
from itertools import combinations

import numpy as np

from markovgames.arrays import Reals, Vector, csr
from markovgames.chains.base import BaseChain
from markovgames.chains.matrices.labels import TOTALS
from markovgames.chains.matrices.meaning import Meaning
from markovgames.errors import show

ROUNDED = 0.025  # the share by which rounded numbers, such as six times 0.17, may miss their sum
CLOSE = 0.005  # a sum this near to 1 or 100 is no coincidence
_NO_STATE = re.compile(  # headings of what tables of counts often have beside their states
    r"n|#|(n|no|num|number)[ _.].+|obs(ervations)?|counts?|(sample )?size|cases|year|id|unnamed: 0",
    re.IGNORECASE,
)


class RowSums:
    """The evidence in a chain whose numbers are not yet checked, but are not negative."""

    def __init__(self, chain: BaseChain, meaning: Meaning) -> None:
        self.chain, self.meaning, self.remedies = chain, meaning, meaning.remedies
        self.values = chain.weights.floats
        self.rows = csr.row_of_each(chain.indptr)
        self.loops = (chain.indices == chain.row_states[self.rows]) & (self.values > 0)
        # The rows that lead somewhere else. An ending's loop may be 1, 100 or any count.
        self.moving = csr.row_any(chain.indptr, ~self.loops & (self.values > 0))
        self.all_sums = csr.row_sums(chain.indptr, self.values)
        self.sums = self.all_sums[self.moving]

    @cached_property
    def whole(self) -> bool:
        return bool((self.values == np.floor(self.values)).all())

    @property
    def are_percentages(self) -> bool:
        may_be = self.meaning.called in ("", "weights")
        endings = np.isin(self.all_sums[~self.moving], (0, 1, 100)).all()
        return may_be and bool(endings) and _near(self.sums, 100, self.meaning.tolerance)

    def odd_one_out(self) -> tuple[int, int] | None:
        """The first row that is far from the sum that most rows have, and that sum."""
        for unit in (100,) if self.whole else (1, 100):
            off = abs(self.all_sums / unit - 1) > ROUNDED
            if 0 < 2 * off[self.moving].sum() <= len(self.sums):
                return int(np.argmax(off & self.moving)), unit
        return None

    def advice(self) -> str:
        """The likely cause and its remedy, or "" if the sums suggest none."""
        if other := self.other_reading():
            return other
        if self._rounded:
            rates = self._may_be_rates if self.meaning.called == "probabilities" else ""
            return self._offer(normalize="the numbers are rounded", rates=rates)
        if total := self._total_column():
            return f"{total}; {self._offer(normalize='the others are counts')}"
        if odd := self.odd_one_out():
            slip = f"other rows sum to {odd[1]}, so look for a slip in this one"
            return "; ".join(filter(None, [slip, self._offer(rates=self._may_be_rates)]))
        if self.whole and self.meaning.called != "probabilities":
            return self._offer(normalize="the numbers are counts", rates=self._may_be_rates)
        if self._joint:
            return self._offer(normalize="the numbers are shares of all moves")
        return self._offer(leak=self._rest_may_end, rates=self._may_be_rates)

    def concern(self) -> str:
        """What the numbers seem to be, if not weights."""
        if other := self.other_reading() or self._total_column():
            return other
        counts = self.whole and self.meaning.called != "probabilities"
        if counts or self._rounded or self._joint or self.meaning.called == "weights":
            return ""
        return self._offer(leak=self._rest_may_end, rates=self._may_be_rates)

    def other_reading(self) -> str:
        """An explanation that fits too well to be chance."""
        if not len(self.sums) or _near(self.sums, 1, CLOSE):
            return ""
        if self.meaning.called == "rates":
            return self._offer(rates="the numbers are rates in continuous time")
        if _near(self.sums, 100, CLOSE) or _near(self.sums, 1000, CLOSE):
            return ""
        return self._transposed() or self._stray_columns() or self._repeated() or self._block()

    def _repeated(self) -> str:
        """Several tables in one list, such as one for each year."""
        times = round(min(self.sums[0], 100))
        listed = not (self.meaning.matrix or self.whole or self.meaning.called)
        if listed and times > 1 and self.values.max() <= 1 and _near(self.sums, times, 1e-6):
            return f"every row sums to {times}, as if {times} tables were listed; keep only one"
        return ""

    def _block(self) -> str:
        """The moves among the states that are no endings, as textbooks print them."""
        endless = (self.moving | (self.all_sums > 0) & (self.all_sums < 1 - CLOSE)).all()
        if "leak" not in self.remedies or not endless:
            return ""
        if self._rest_may_end and not self._joint:
            rounded = "the numbers are rounded" if self._rounded else ""
            offers = self._offer(
                leak=self._rest_may_end, normalize=rounded, rates=self._may_be_rates
            )
            return f"no state ends the game; {offers}"
        short_of_100 = ((self.all_sums >= 70) & (self.all_sums <= 100)).all()
        if not (short_of_100 and self.meaning.matrix) or self._rounded:
            return ""
        counts = "; " + self._offer(normalize="the numbers are counts")
        return (
            "no state ends the game; if the numbers are percentages whose rest ends it, write "
            f"each with a % and {self.remedies['leak']}"
        ) + (counts if self.whole and not self.meaning.normalize else "")

    def _offer(self, **conditions: str) -> str:
        return "; ".join(
            f"if {condition}, {self.remedies[name]}"
            for name, condition in conditions.items()
            if condition and name in self.remedies
        )

    @property
    def _rounded(self) -> bool:
        return _near(self.sums, 1, ROUNDED) or _near(self.sums, 100, ROUNDED)

    @property
    def _joint(self) -> bool:
        return len(self.sums) > 1 and _near(self.values.sum(keepdims=True), 1, CLOSE)

    @property
    def _rest_may_end(self) -> str:
        fits = not self.chain.choices and (self.all_sums <= 1 + self.meaning.tolerance).all()
        return "the rest of each row ends the game" if fits else ""

    @property
    def _may_be_rates(self) -> str:
        stays = (self.loops & self.moving[self.rows]).any()
        if self.chain.choices or (stays and self.meaning.called != "probabilities"):
            return ""
        return "the numbers are rates in continuous time"

    def _transposed(self) -> str:
        if "transpose" not in self.remedies:
            return ""
        chain = self.chain
        entered = np.bincount(chain.indices, self.values * ~self.loops, len(chain)) > 0
        sums = np.bincount(chain.indices, self.values, len(chain))[entered]
        if self.whole and len(sums) < 2:
            return ""
        # Counts may well have a single 1 in each column.
        for unit in (100, 1000) if self.whole and self.meaning.normalize else (1, 100, 1000):
            if _near(sums, unit, CLOSE if self._rounded else ROUNDED):
                return f"the columns sum to {unit} instead, so {self.remedies['transpose']}"
        return ""

    @cached_property
    def _always_entered(self) -> list[int]:
        """States that every moving row leads to, as a column of totals or of notes would."""
        chain = self.chain
        if chain.choices or not len(self.sums):
            return []
        entries = np.bincount(chain.indices, self.moving[self.rows] & (self.values > 0), len(chain))
        full = np.flatnonzero(entries >= len(self.sums))
        full = np.append(full[self.all_sums[full] == 0], full[self.all_sums[full] != 0][-1:])
        return (full if len(full) <= 11 else np.append(full[:5], full[-6:])).tolist()

    def _may_be_no_state(self, state: int) -> bool:
        fewest = 2 if self.whole else 1  # in a single row of counts, a sum may be chance
        return self.meaning.matrix and len(self.sums) >= fewest and not self.all_sums[state]

    def _column(self, state: int) -> Reals:
        chosen = self.chain.indices == state
        return csr.row_sums(self.chain.indptr, self.values * chosen)[self.moving]

    def _stray_columns(self) -> str:
        columns = {s: self._column(s) for s in self._always_entered if self._may_be_no_state(s)}
        for states in (each for count in (1, 2, 3) for each in combinations(columns, count)):
            rest = self.sums - sum(columns[state] for state in states)
            for unit in (100,) if self.whole else (1, 100):
                if _near(rest, unit, CLOSE):
                    names = " and ".join(show(self.chain.states[state]) for state in states)
                    return (
                        f"every row sums to {unit} without the column {names}; remove a column "
                        "that is no state"
                    )
        return ""

    def _total_column(self) -> str:
        """A column of sums or of sample sizes, which among counts passes for an ending."""
        for state in self._always_entered:
            name = self.chain.states[state]
            odd = self._may_be_no_state(state) and len(self.sums) > 1
            total = TOTALS.fullmatch(str(name))
            if (odd or total) and np.allclose(2 * self._column(state), self.sums, 1e-3, 0):
                sign = "is the sum of the others in every row"
            elif odd and (total or _NO_STATE.fullmatch(str(name))):
                sign = "is headed like a count of cases"
            else:
                continue
            return (
                f"the column {show(name)} is read as a state, but {sign}; if it is none, remove it"
            )
        return ""


def _near(sums: Vector, unit: int, share: float) -> bool:
    return bool(len(sums) and (abs(sums / unit - 1) <= share).all())
