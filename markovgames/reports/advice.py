"""A page's advice: what to choose in each position, and what each choice is worth."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real

from markovgames.numbers import Number
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.reports import wording
from markovgames.reports.data import Advice, Control, Rule, Table
from markovgames.reports.fields import PART, REROLLS, ROLL, Field
from markovgames.reports.policy import TIME_LEFT, PolicyTable, spanning
from markovgames.reports.seats import seat_name
from markovgames.reports.worth import Worth, worth_to

LEAST_DIGITS, MOST_DIGITS = 4, 9  # of a worth
ROUND_OFF = 1e-12  # worths this close, relatively, are equal whatever the bound
MOST_ITEMS = 40  # that are offered to pick from
LOOKED_THROUGH = 1000  # positions, for one to show first


class Adviser:
    """Puts a policy in a reader's words."""

    def __init__(self, inquiry: Inquiry, policy: PolicyTable) -> None:
        self._play, self._policy = inquiry.play, policy
        self._is_best = "policy" not in inquiry.keywords
        self._worths = [worth_to(seat, inquiry) for seat in range(policy.movers.max() + 1)]
        self._names_players = inquiry.chain.seats > 1
        self._named = {field.name: field for field in policy.fields}

    def advice(self, valued: bool) -> Advice:
        """For all of the policy and, if `valued`, with the worth of each choice."""
        if valued:
            rules = [self._valued(position) for position in range(len(self._policy.positions))]
        else:
            rules = [self._rule(*run) for run in self._policy.runs]
        seats = range(len(self._worths))
        return Advice(
            [self._control(field) for field in self._policy.fields],
            rules,
            self._parts(self._example()),
            [self._prompt(seat) for seat in seats],
            [self._worths[seat].name for seat in seats],
        )

    def table(self) -> Table:
        policy = self._policy
        seats = policy.has_several_players and not policy.mover_field
        rows = [
            [*spanning(rule.parts, rule.length), *[seat_name(rule.player)] * seats, rule.action]
            for rule in (self._rule(*run) for run in policy.runs)
        ]
        header = [self._control(field).name for field in policy.fields]
        return Table([*header, *["whose turn"] * seats, "choice"], rows)

    def _prompt(self, seat: int) -> str:
        if self._names_players:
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

    def _rule(self, position: int, length: int = 1) -> Rule:
        action = self._words(self._policy.actions[position], position)
        return Rule(self._parts(position), length, int(self._policy.movers[position]), action)

    def _valued(self, position: int) -> Rule:
        """With the choices from best to worst, and those that are as good as the policy's."""
        rule, chosen = self._rule(position), self._policy.actions[position]
        worth = self._worths[rule.player]
        values = self._play.action_values(self._policy.positions[position])
        ties = []
        if self._is_best and isinstance(chosen, Hashable):
            ties = [k for k, v in values.items() if k != chosen and self._equal(v, values[chosen])]
            values |= dict.fromkeys(ties, values[chosen])
        ranked = sorted(
            ((action, worth.of(value)) for action, value in values.items()),
            key=lambda pair: (-pair[1] if worth.more_is_better else pair[1], pair[0] != chosen),
        )
        figures = self._figures([value for _, value in ranked], worth)
        return rule._replace(
            ties=[self._words(action, position) for action in ties],
            worths=[(self._words(a, position), f) for (a, _), f in zip(ranked, figures)],
        )

    def _equal(self, one: Number, other: Number) -> bool:
        """As far as the error bound can tell."""
        if not isinstance(one, float):
            return bool(one == other)
        bound = min(2 * (self._play.error_bound or 0), 10**-MOST_DIGITS)
        return math.isclose(one, other, rel_tol=max(bound, ROUND_OFF))

    def _figures(self, worths: Sequence[Number], worth: Worth) -> list[str]:
        """With enough digits to tell the best from the next, if the bound supports them."""
        if worth.is_chance:  # a sum of sixths may miss 1 by rounding
            worths = [round(x) if abs(x - 1) < 1e-15 else x for x in worths]
            worths = [0 if worth.shared and abs(x) < 1e-15 else x for x in worths]
        write = wording.plain_chance if worth.is_chance else wording.plain_number
        most = wording.supported_digits(self._play.error_bound, MOST_DIGITS)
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
        if isinstance(action, Mapping):
            return ", ".join(
                f"{self._words(each, position)} {wording.plain_chance(chance)}"
                for each, chance in action.items()
            )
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
        """An early position with a real choice, and with all the time left."""
        positions, clock = self._policy.positions, self._named.get(TIME_LEFT)
        order = (-clock.codes).argsort(kind="stable").tolist() if clock else range(len(positions))
        early = order[:LOOKED_THROUGH]
        return next((i for i in early if len(self._play.action_values(positions[i])) > 1), early[0])


def _keeping(kept: tuple[Hashable, ...], dice: Hashable) -> str:
    if not kept:
        return "roll them all again"
    is_all = isinstance(dice, tuple) and Counter(kept) == Counter(dice)
    return "keep them all" if is_all else f"keep {wording.listing(kept)}"
