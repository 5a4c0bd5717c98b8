"""Simultaneous play with cycles: the value between what each side can be sure of.

Mixes are guessed, by value iteration and Newton's method, and then proved: one side's fixed mixes
leave a game of turns, whose value that side is sure of.
"""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Mask, Reals, Vector, csr, objects
from markovgames.numbers.floats import UNIT
from markovgames.solvers.play import turns
from markovgames.solvers.play.arena import MAX, MIN
from markovgames.solvers.play.iteration import FractionWork
from markovgames.solvers.play.mixing import Guess, Mixer, Mixes
from markovgames.solvers.play.problem import NoBestPlay, NoFraction, Outcome, Problem

FIRST_SWEEPS, LATER_SWEEPS = 60, 3
FIRST_STEPS = 12  # of Newton's method
MAX_ROUNDS = 100
PATIENCE = 4  # rounds in which no gap closes much, after which the search ends
ROUND_WORK = 300  # for each edge, in the units of the work limit
THREAT = Fraction(1, 10**17)  # the chance of an action that is played only to keep a reply barred
RARE = 1000  # to one: an action with less chance may be played only through an error of the values
SPARE_BITS = 256  # fractions are looked for up to this much longer than those of the input


class _Side:
    """The best mixes so far of one side, and the least that they get it in each state."""

    def __init__(self, side: int, mix: Vector, problem: Problem) -> None:
        self.side, self.mix = side, mix
        count = len(problem.arena)
        self.sure: Vector = np.full(count, -math.inf, problem.arithmetic.dtype)
        nothing = np.zeros(count, np.int8)
        self.outcome = Outcome(
            problem.final, np.full(count, math.inf), nothing, problem.arena.first[:-1]
        )


class Bracket:
    """Improves the mixes of both sides, until what they are sure of nearly meets."""

    def __init__(self, mixer: Mixer, rtol: float, inherited: Reals, work: FractionWork) -> None:
        self._mixer, self._problem, self._arena = mixer, mixer.problem, mixer.problem.arena
        self._rtol, self._inherited, self._work = rtol, inherited, work
        self._exact = self._problem.arithmetic.exact
        even = mixer.even()
        self.sides = {side: _Side(side, even.of(side), self._problem) for side in (MAX, MIN)}
        self._failure: NoBestPlay | None = None

    def close(self) -> Outcome:
        """Each round tries Newton's method and, if that gains little, the surer ways."""
        problem, mixes = self._problem, self._mixer.even()
        if problem.must_end or problem.pays or problem.infinite is not None:
            self._offer(mixes)  # which finds most of the infinite values
        if not self._exact:
            self._offer(mixes := self._first_guess(mixes))
        idle, gaps = 0, self._gaps()
        for rounds in range(MAX_ROUNDS):
            if idle > PATIENCE or not (self._is_open(gaps).any() and self._may_go_on(rounds, gaps)):
                break
            x = self._values_of(mixes)
            self._offer(mixes := self._best_for(x, mixes, threaten=not self._exact))
            if not self._has_closed(gaps, percent=6):
                strayed = not self._has_closed(gaps)
                self._try_surer_ways(mixes)
                if strayed and (self._has_closed(gaps) or idle % 2):
                    mixes = self._best_mixes()
            idle, gaps = 0 if self._has_closed(gaps) else idle + 1, self._gaps()
        return self._result(gaps)

    def _first_guess(self, mixes: Mixes) -> Mixes:
        """Value iteration, and then Newton's method for as long as it converges quickly. Proving
        costs far more than either, so that waits."""
        x, change = self._problem.final, math.inf
        mixes = self._best_for(x, mixes, sweeps=FIRST_SWEEPS)
        for _ in range(FIRST_STEPS):
            before, x = x, self._values_of(mixes)
            last, change = change, float(abs(x - before).max())
            if not change < last or change <= 100 * UNIT * abs(x).max():
                break
            mixes = self._best_for(x, mixes)
        return mixes

    def _best_mixes(self) -> Mixes:
        return Mixes(self.sides[MAX].mix, self.sides[MIN].mix)

    def _try_surer_ways(self, mixes: Mixes) -> None:
        """Improve each side on what it is sure of (Hoffman and Karp), which converges for a side
        that has to bring play to an end. Then try the rare actions more rarely, as a value that
        is only approached asks, and not at all, as a side does that gains by stalling."""
        for own in self.sides.values():
            self._offer(self._best_for(self._as_guess(own.outcome), self._best_mixes()))
        if self._exact:  # the best mix may be one that these only come ever nearer to
            bits = self._proved_bits(self._gaps()) // 3
            simpler = (self._simplest(mix, bits) for mix in self._best_mixes())
            self._offer(Mixes(*map(self._mixer.normalised, simpler)))
        rare = [(mix * RARE < 1) & (mix != 0) for mix in mixes]
        for power in (1, 0) if np.any(rare) else ():
            rarer = (np.where(mask, power * mix * mix, mix) for mask, mix in zip(rare, mixes))
            self._offer(Mixes(*map(self._mixer.normalised, rarer)))

    def _best_for(
        self, x: Vector, mixes: Mixes, sweeps: int = LATER_SWEEPS, threaten: bool = True
    ) -> Mixes:
        """The mixes that are best for values near x, or those given where they are as good."""
        guess = Guess(x.copy(), np.zeros(len(x)), Mixes(*map(np.copy, mixes)))
        infinite = self._infinite()
        barred, mixer = self._mixer.barred(infinite), self._mixer
        playing = replace(self._problem, arena=self._arena.stopped(infinite != 0))
        finite_part = Mixer(playing) if infinite.any() else mixer
        finite_part.sweep(guess, 0 if self._exact else sweeps, barred)
        found, least = [], self._problem.arithmetic.number(THREAT)
        for side, own in self.sides.items():
            mix = np.where(self._arena.by_row(infinite != 0), own.mix, guess.mixes.of(side))
            if barred.any() and threaten:
                threatening = csr.row_any(self._arena.first, barred == side) & (infinite == 0)
                mix = mixer.with_every_action(side, mix, threatening, least)
            found.append(mix)
        return Mixes(*found)

    def _offer(self, mixes: Mixes) -> None:
        """Each side takes these mixes in the states where they make it sure of more."""
        for side, own in self.sides.items():
            mix = mixes.of(side)
            for _ in range(2):
                if not (tried := self._sure_of(side, mix)):
                    break
                outcome, sure = tried
                better = sure > own.sure
                if not (sure + self._noise(outcome) < own.sure).any():
                    own.mix, own.outcome, own.sure = mix, outcome, sure
                    break
                if not better.any():
                    break
                mix = np.where(self._arena.by_row(better), mix, own.mix)

    def _noise(self, outcome: Outcome) -> Reals | int:
        return 0 if self._exact else np.nan_to_num(2 * outcome.error, posinf=0)

    def _solved(self, mixes: dict[int, Vector]) -> Outcome | None:
        """The game of turns that these mixes leave, unless that has no best play."""
        game = self._mixer.fixed(mixes)
        try:
            outcome = turns.solve(game, self._rtol / 10, self._inherited, None, self._work)
        except NoBestPlay as error:
            self._failure = type(error)(*error.args)
            return None
        return outcome._replace(
            policy=outcome.policy - game.arena.first[:-1] + self._arena.first[:-1]
        )

    def _sure_of(self, side: int, mix: Vector) -> tuple[Outcome, Vector] | None:
        """The outcome against the best reply to a mix, and a proved least worth to its side."""
        if (outcome := self._solved({side: mix})) is None:
            return None
        if self._exact:
            sure = objects([side * self._problem.arithmetic.export(each) for each in outcome.x])
        else:
            sure = side * outcome.x - outcome.error
            sure -= 4 * UNIT * abs(sure) * ((outcome.error > 0) | ~self._arena.stop)
            sure[np.isnan(sure)] = -math.inf
        sure[outcome.infinite == side], sure[outcome.infinite == -side] = math.inf, -math.inf
        return outcome, sure

    def _values_of(self, mixes: Mixes) -> Vector:
        """A step of Newton's method: the values when both sides keep to these mixes.

        In fractions, each is replaced by the simplest that is about as near to the truth.
        """
        outcome = self._solved({MAX: mixes.maximiser, MIN: mixes.minimiser})
        x = self._as_guess(outcome or self.sides[MAX].outcome)
        if self._exact:
            live = ~self._arena.stop
            x[live] = self._simplest(x[live], 3 * self._proved_bits(self._gaps()) // 4)
        return x

    def _simplest(self, values: Vector, bits: int) -> Vector:
        """The nearest fractions whose denominators have few more bits than this."""
        number, export = self._problem.arithmetic.number, self._problem.arithmetic.export
        return objects([number(export(each).limit_denominator(256 << bits)) for each in values])

    def _as_guess(self, outcome: Outcome) -> Vector:
        """Its values, with a large number for an infinite one."""
        x = outcome.x.copy() if self._exact else np.where(np.isfinite(outcome.x), outcome.x, 0.0)
        large = 1000 * (abs(x).max() + self._problem.gains.max() + self._problem.losses.max() + 1)
        x[outcome.infinite > 0], x[outcome.infinite < 0] = large, -large
        return x

    def _proved_bits(self, gaps: Vector) -> int:
        """In fractions: how many binary places of every value are known."""
        widest = Fraction(min(gaps.max(), 1))
        return widest.denominator.bit_length() - widest.numerator.bit_length()

    def _may_go_on(self, rounds: int, gaps: Vector) -> bool:
        if not self._exact:
            work = ROUND_WORK * len(self._arena.indices) * (rounds - 3)
            return work <= budget.current().max_work
        problem = self._problem
        inputs = (problem.weights, problem.gains, problem.losses)
        bits = sum(each.height_bits() for column in inputs for each in column)
        bits += sum(each.height_bits() for each in problem.final)
        return bool(self._proved_bits(gaps) < 4 * bits + SPARE_BITS)

    def _infinite(self) -> Indices:
        """The sign of each value that is proved infinite."""
        high, low = ((self.sides[side].sure == math.inf).view(np.int8) for side in (MAX, MIN))
        return high - low

    def _gaps(self) -> Vector:
        """By state: from what one side is sure of to what the other gives away at most."""
        gaps = np.zeros(len(self._arena), self._problem.arithmetic.dtype)
        live = ~self._arena.stop & (self._infinite() == 0)
        gaps[live] = -(self.sides[MAX].sure[live] + self.sides[MIN].sure[live])
        return gaps

    def _is_open(self, gaps: Vector) -> Mask:
        """Where a gap is worth closing further."""
        if self._exact:
            return gaps != 0
        high, low = self.sides[MAX].outcome, self.sides[MIN].outcome
        size = np.maximum(abs(high.x), abs(low.x))
        aim = 1e-3 * self._rtol * np.maximum(size, 1e-6 * size.max())  # layers' errors add up
        enough = aim + 3 * (high.error + low.error)
        return ~(gaps <= enough) | np.isinf(gaps)

    def _has_closed(self, before: Vector, percent: int = 75) -> bool:
        """Whether some gap that was open has since closed to this part of what it was."""
        gaps = self._gaps()
        still_open = self._is_open(gaps)
        return bool(not still_open.any() or (100 * gaps < percent * before)[still_open].any())

    def _result(self, gaps: Vector) -> Outcome:
        high, low, infinite = self.sides[MAX], self.sides[MIN], self._infinite()
        if self._failure and (gaps == math.inf).any():
            raise self._failure
        if self._exact and gaps.any():
            raise NoFraction(int(np.argmax(gaps != 0)))
        x, error = high.outcome.x, self._inherited
        if not self._exact:
            finite = ~self._arena.stop & (infinite == 0)
            x = np.where(finite, x + (low.outcome.x - x) / 2, self._problem.final)
            error = np.where(
                finite, np.maximum(x - high.sure, -low.sure - x) * (1 + 4 * UNIT), error
            )
        policy = np.where(self._arena.side == MAX, high.outcome.policy, low.outcome.policy)
        return Outcome(x, error, infinite, policy, self._mixer.by_row(self._best_mixes()))
