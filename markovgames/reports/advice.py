"""A page's advice: what to choose in each position, and what each choice is worth."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from numbers import Real
from typing import TypeAlias

from markovgames.numbers import Number
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.reports import wording
from markovgames.reports.data import Advice, Control, Rule, Table
from markovgames.reports.fields import PART, REROLLS, ROLL, Field
from markovgames.reports.policy import (
    TIME_LEFT,
    Mix,
    PolicyTable,
    Run,
    is_pair_of_mixes,
    spanning,
    worths_against,
)
from markovgames.reports.seats import seat_name
from markovgames.reports.worth import Worth, worth_to
from markovgames.rules.steps import BOTH

Values: TypeAlias = dict[Hashable, Number]  # what each action is worth
LEAST_DIGITS, MOST_DIGITS = 4, 9  # of a worth
ROUND_OFF = 1e-12  # worths this close, relatively, are equal whatever the bound
SHARP = 1e-6  # a relative bound up to this says more than an absolute one
MOST_ITEMS = 40  # that are offered to pick from
LOOKED_THROUGH = 1000  # positions, for one to show first


class Adviser:
    """Puts a policy in a reader's words."""

    def __init__(self, inquiry: Inquiry, policy: PolicyTable) -> None:
        self._play, self._policy = inquiry.play, policy
        self._is_best = "policy" not in inquiry.keywords
        self._worths = [worth_to(seat, inquiry) for seat in range(max(1, inquiry.outline.seats))]
        self._relative, self._absolute = _doubt(inquiry)
        self._named = policy.named

    def advice(self, valued: int) -> Advice:
        """For all of the policy, with the worth of each choice in its first `valued` positions."""
        singles = (Run(first, 1) for first in range(len(self._policy.positions)))
        runs = singles if valued else self._policy.runs
        return Advice(
            [self._control(field) for field in self._policy.fields],
            [rule for run in runs for rule in self._rules(run, run.first < valued)],
            self._parts(self._example()),
            [self._prompt(seat) for seat in range(len(self._worths))],
            [worth.name for worth in self._worths],
            BOTH in self._policy.movers,
        )

    def table(self, valued: bool) -> Table:
        """The whole policy. Ties are known only if it is `valued`."""
        policy = self._policy
        runs = policy.runs
        if valued:
            runs = policy.runs_of([self.choice(i) for i in range(len(policy.positions))])
        seats = policy.has_several_players and not policy.mover_field
        rows = [
            [
                *spanning(rule.parts, rule.length),
                *[seat_name(rule.player)] * seats,
                _with_ties(rule),
            ]
            for run in runs
            for rule in self._rules(run, valued)
        ]
        header = [self._control(field).name for field in policy.fields]
        return Table([*header, *["who chooses"] * seats, "choice"], rows)

    def choice(self, position: int) -> str:
        """What is chosen in one of the policy's positions, with any choice that is as good."""
        return " against ".join(map(_with_ties, self._rules(Run(position, 1), valued=True)))

    def _prompt(self, seat: int) -> str:
        if len(self._worths) > 1:
            return f"The {seat_name(seat)}'s {'best ' * self._is_best}choice"
        return f"The {'best ' * self._is_best}choice"

    def _control(self, field: Field) -> Control:
        if field is self._policy.mover_field:
            return Control("whose turn" if field.name.startswith(PART) else field.name)
        items = {item for each in field.collections for item in each}
        if not items:
            return Control(field.name)
        texts = sorted(map(wording.bare_label, items), key=wording.reading_order)
        repeats = any(len(set(each)) < len(each) for each in field.collections)
        kind = "dice" if repeats or field.name.startswith(ROLL) else "set"
        offered = texts if len(texts) <= MOST_ITEMS else []
        return Control(field.name, kind, offered, max(map(len, field.collections)))

    def _parts(self, position: int) -> list[str]:
        parts, policy = self._policy.parts(position), self._policy
        if policy.mover_field:
            parts[policy.fields.index(policy.mover_field)] = seat_name(policy.movers[position])
        return parts

    def _rules(self, run: Run, valued: bool) -> Iterator[Rule]:
        """One, or one for each of two players who choose at once."""
        position, chosen = run.first, self._policy.actions[run.first]
        values = self._play.action_values(self._policy.positions[position]) if valued else {}
        if is_pair_of_mixes(chosen):
            sides = [(s, chosen[s], worths_against(chosen[1 - s], s, values)) for s in (0, 1)]
        else:
            sides = [(int(self._policy.movers[position]), _as_mix(chosen), values)]
        for seat, mix, own_values in sides:
            shares = [(self._words(k, position), wording.plain_chance(p)) for k, p in mix.items()]
            rule = Rule(self._parts(position), run.length, seat, shares[0][0])
            if len(mix) > 1:
                rule = rule._replace(action=", ".join(map(" ".join, shares)), mix=shares)
            # Against a mix, another action of equal worth is not as good: it can be exploited.
            has_ties = self._is_best and len(sides) == len(mix) == 1
            if valued:
                rule = self._valued(rule, position, next(iter(mix)), own_values, has_ties)
            yield rule

    def _valued(
        self, rule: Rule, position: int, chosen: Hashable, values: Values, has_ties: bool
    ) -> Rule:
        """With the choices from best to worst, and those that are as good as the chosen one."""
        worth = self._worths[rule.player]
        equal = [k for k, v in values.items() if k != chosen and self._equal(v, values[chosen])]
        values = values | dict.fromkeys(equal, values[chosen])
        ranked = sorted(
            ((action, worth.of(value)) for action, value in values.items()),
            key=lambda pair: (-pair[1] if worth.more_is_better else pair[1], pair[0] != chosen),
        )
        figures = self._figures([value for _, value in ranked], worth)
        return rule._replace(
            ties=[self._words(action, position) for action in equal if has_ties],
            worths=[(self._words(a, position), f) for (a, _), f in zip(ranked, figures)],
        )

    def _equal(self, one: Number, other: Number) -> bool:
        """As far as the error bound can tell."""
        if not isinstance(one, float):
            return bool(one == other)
        relative = max(2 * self._relative, ROUND_OFF)
        return math.isclose(one, other, rel_tol=relative, abs_tol=2 * self._absolute)

    def _figures(self, worths: Sequence[Number], worth: Worth) -> list[str]:
        """With enough digits to tell the best from the next, if the bound supports them."""
        worths = [0 if abs(x) <= self._absolute else x for x in worths]
        if worth.is_chance:  # a sum of sixths may miss 1 by rounding
            worths = [round(x) if abs(x - 1) < 1e-15 else x for x in worths]
            worths = [0 if worth.shared and abs(x) < 1e-15 else x for x in worths]
        write = wording.plain_chance if worth.is_chance else wording.plain_number
        most = wording.supported_digits(self._relative, MOST_DIGITS)
        leading = list(dict.fromkeys(worths))[:2]
        enough = (
            digits
            for digits in range(LEAST_DIGITS, most + 1)
            if len({write(each, digits) for each in leading}) == len(leading)
        )
        digits = next(enough, min(LEAST_DIGITS, most))
        return [write(each, digits) for each in worths]

    def _words(self, action: object, position: int) -> str:
        """An action as a reader would say it. A bare number would be taken for an amount."""
        if type(action) is tuple and self._value(REROLLS, position):
            return _keeping(action, self._value(ROLL, position))
        if type(action) is tuple and action and self._is_on_the_table(action, position):
            return f"take {wording.listing(action)}"
        parts = action if type(action) is tuple else (action,)
        if parts and all(isinstance(each, Real) and type(each) is not bool for each in parts):
            return f"option {wording.bare_label(action)}"
        return wording.plain_label(action)

    def _is_on_the_table(self, items: tuple[Hashable, ...], position: int) -> bool:
        """Whether they are among the position's dice, or in one of its sets."""
        held = (self._value(name, position) for name, f in self._named.items() if f.collections)
        return any(isinstance(x, tuple | frozenset) and Counter(items) <= Counter(x) for x in held)

    def _value(self, name: str, position: int) -> Hashable:
        field = self._named.get(name)
        return field and field.values[field.codes[position]]

    def _example(self) -> int:
        """An early position with a real choice, all the time left, and a roll like most others."""
        positions, clock = self._policy.positions, self._named.get(TIME_LEFT)
        order = (-clock.codes).argsort(kind="stable").tolist() if clock else range(len(positions))
        early = order[:LOOKED_THROUGH]
        first = next((i for i in early if self._is_open(i)), early[0])
        others = [field.codes for field in self._policy.fields if field.name != ROLL]
        rolls = [i for i in early if all(codes[i] == codes[first] for codes in others)]
        rolls.sort(key=lambda i: _variety(self._value(ROLL, i)))
        return next((i for i in rolls[len(rolls) // 2 :] if self._is_open(i)), first)

    def _is_open(self, position: int) -> bool:
        return len(self._play.action_values(self._policy.positions[position])) > 1


def _doubt(inquiry: Inquiry) -> tuple[float, float]:
    """The relative and the absolute error of worths, going by the value's own. Only where gains
    and losses cancel is the second of any use."""
    play = inquiry.play
    if not inquiry.has_start:
        return min(getattr(play, "worst_error_bound", 0.0), SHARP), 0.0
    relative, absolute = play.error_bound or 0.0, play.absolute_error_bound or 0.0
    return (relative, 0.0) if relative <= SHARP else (0.0, absolute)


def _variety(roll: Hashable) -> int:
    return len(set(roll)) if isinstance(roll, tuple) else 1


def _with_ties(rule: Rule) -> str:
    return f"{' or '.join([rule.action, *rule.ties])} (a tie)" if rule.ties else rule.action


def _as_mix(action: object) -> Mix:
    return action if isinstance(action, Mapping) else {action: 1}


def _keeping(kept: tuple[Hashable, ...], dice: Hashable) -> str:
    if not kept:
        return "roll them all again"
    is_all = isinstance(dice, tuple) and Counter(kept) == Counter(dice)
    return "keep them all" if is_all else f"keep {wording.listing(kept)}"
