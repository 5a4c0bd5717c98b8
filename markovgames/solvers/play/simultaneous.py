"""Best play where both players may choose at once.

Without cycles, one pass from the end solves a matrix game in each state. With cycles, mixes are
guessed, by value iteration and Newton's method, and then proved: one side's fixed mixes leave a
game of turns, whose value that side is sure of. The game's value lies between the two.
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
from markovgames.solvers.play.iteration import ExactWork
from markovgames.solvers.play.mixing import Estimate, Mixer, Mixes
from markovgames.solvers.play.problem import NoBestPlay, NoFraction, Outcome, Part, Problem

FIRST_SWEEPS, LATER_SWEEPS = 60, 3
FIRST_STEPS = 12  # of Newton's method
MAX_ROUNDS = 100
PATIENCE = 4  # rounds in which no gap closes much, after which the search ends
ROUND_WORK = 300  # for each edge, in the units of the work limit
THREAT = Fraction(1, 10**17)  # the chance of an action that is played only to keep a reply barred
RARE = 1000  # to one: an action with less chance may be played only through an error of the values
SPARE_BITS = 256  # fractions are looked for up to this much longer than those of the input


def solve(problem: Problem, rtol: float, inherited: Reals, work: ExactWork) -> Outcome:
    """As `solving.solve`."""
    mixer, arena = Mixer(problem), problem.arena
    if problem.arithmetic.exact:
        return _exactly(mixer, work)
    with np.errstate(all="ignore"):
        if arena.has_cycles or problem.infinite is not None:
            return _Bracket(mixer, rtol, inherited, work).close()
        estimate = Estimate(problem.final.copy(), inherited.copy(), mixer.even())
        mixer.sweep(estimate, 1, np.zeros(len(problem.rows), np.int8))
    return _outcome(mixer, estimate, np.zeros(len(arena), np.int8))


def _outcome(mixer: Mixer, estimate: Estimate, infinite: Indices) -> Outcome:
    """Where only one player chooses, its mix has best actions alone, and it takes the first."""
    arena, (x, error, mixes) = mixer.problem.arena, estimate
    policy = arena.first[:-1].copy()
    own = np.where(arena.by_row(arena.side == MIN), mixes.minimiser, mixes.maximiser)
    arena.pick(policy, own != mixer.problem.arithmetic.zero)
    return Outcome(x, error, infinite, policy, mixer.by_row(mixes))


def _exactly(mixer: Mixer, work: ExactWork) -> Outcome:
    """A component at a time, so that fractions have to be guessed only for the values in cycles."""
    problem, arena = mixer.problem, mixer.problem.arena
    order, starts = arena.components.order, arena.components.starts
    estimate = Estimate(problem.final.copy(), np.zeros(len(arena)), mixer.even())
    infinite = (
        np.zeros(len(arena), np.int8) if problem.infinite is None else problem.infinite.copy()
    )
    nothing_barred = np.zeros(len(problem.rows), np.int8)
    for component in range(len(starts) - 1):
        state = order[starts[component]]
        ahead = arena.indices[slice(*arena.indptr[arena.first[state : state + 2]])]
        if starts[component + 1] > starts[component] + 1 or state in ahead or infinite[ahead].any():
            _close_exactly(problem, component, estimate, infinite, work)
        else:
            work.spend(5 * len(ahead), max(value.height_bits() for value in estimate.x[ahead]))
            mixer.sweep(estimate, 1, nothing_barred, range(component, component + 1))
    return _outcome(mixer, estimate, infinite)


def _close_exactly(
    problem: Problem, component: int, estimate: Estimate, infinite: Indices, work: ExactWork
) -> None:
    """Fill in the values and mixes of one component."""
    assert problem.columns is not None
    part = Part.of(problem, component, component + 1, estimate.x)
    own = replace(
        part.problem, columns=problem.columns[part.states], infinite=infinite[part.states]
    )
    bracket, count = _Bracket(Mixer(own), 0.0, np.zeros(len(own.arena)), work), len(part.solved)
    try:
        outcome = bracket.close()
    except (NoBestPlay, NoFraction) as error:
        raise type(error)(int(part.states[error.args[0]])) from None
    estimate.x[part.solved], infinite[part.solved] = outcome.x[:count], outcome.infinite[:count]
    chosen = own.arithmetic.indicator(own.arena.mask(outcome.policy))
    at_once = own.arena.by_row(own.columns > 0)
    for side in (MAX, MIN):
        mix = np.where(at_once, bracket.sides[side].mix, chosen)
        estimate.mixes.of(side)[part.rows] = mix[: len(part.rows)]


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


class _Bracket:
    """Improves the mixes of both sides, until what they are sure of nearly meets."""

    def __init__(self, mixer: Mixer, rtol: float, inherited: Reals, work: ExactWork) -> None:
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
            simpler = (
                self._simplest(mix, self._proved_bits(self._gaps()) // 3)
                for mix in self._best_mixes()
            )
            self._offer(Mixes(*map(self._mixer.normalised, simpler)))
        rare = [(mix * RARE < 1) & (mix != 0) for mix in mixes]
        for power in (1, 0) if np.any(rare) else ():
            rarer = (np.where(mask, power * mix * mix, mix) for mask, mix in zip(rare, mixes))
            self._offer(Mixes(*map(self._mixer.normalised, rarer)))

    def _best_for(
        self, x: Vector, mixes: Mixes, sweeps: int = LATER_SWEEPS, threaten: bool = True
    ) -> Mixes:
        """The mixes that are best for values near x, or those given where they are as good."""
        estimate = Estimate(x.copy(), np.zeros(len(x)), Mixes(*map(np.copy, mixes)))
        infinite = self._infinite()
        barred, mixer = self._mixer.barred(infinite), self._mixer
        playing = replace(self._problem, arena=self._arena.stopped(infinite != 0))
        (Mixer(playing) if infinite.any() else mixer).sweep(
            estimate, 0 if self._exact else sweeps, barred
        )
        found = []
        for side, own in self.sides.items():
            mix = np.where(self._arena.by_row(infinite != 0), own.mix, estimate.mixes.of(side))
            if barred.any() and threaten:
                threatening = csr.row_any(self._arena.first, barred == side) & (infinite == 0)
                mix = mixer.with_every_action(
                    side, mix, threatening, self._problem.arithmetic.number(THREAT)
                )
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
        enough = 1e-3 * self._rtol * np.maximum(size, 1e-6 * size.max()) + 3 * (
            high.error + low.error
        )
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
