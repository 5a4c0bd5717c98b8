"""A policy as rules that people can read and look up."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice

from markovgames.chains.chain import State
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.questions.play.optimal import Play
from markovgames.reports import wording
from markovgames.reports.data import Advice, Rule, Table
from markovgames.rules.states import After

WORTH_DIGITS = 4
NO_ROLL = "-"  # for a choice that no roll precedes, in a game where others follow one


class Rules:
    """The policy of a result of best play, with each state taken apart into fields."""

    def __init__(self, play: Play | Equilibrium, timed: bool = False) -> None:
        """If `timed`, each state is paired with the time that is left."""
        self._play = play
        self._actions: dict[State, Hashable] = dict(play.policy.items())
        self._movers = dict(zip(self._actions, play.policy.players()))
        states = [state[0] if timed else state for state in self._actions]
        self.fields, parts = _taken_apart(states)
        if timed:
            self.fields = [*self.fields, "time left"]
            parts = [(*each, key[1]) for each, key in zip(parts, self._actions)]
        self._parts = dict(zip(self._actions, parts))
        # The states that play meets first come first: with a horizon, those with most time left.
        self._earliest = sorted(self._actions, key=lambda key: -key[1]) if timed else self._actions

    @cached_property
    def players(self) -> int:
        return len(set(self._movers.values()))

    @cached_property
    def runs(self) -> list[Rule]:
        """One rule for states that differ only by counting up in their last number."""

        def kind(entry: tuple[int, State]) -> tuple[object, ...]:
            position, state = entry
            *head, last = self._parts[state]
            run = (head, last - position) if type(last) is int else position
            return self._actions[state], self._movers[state], run

        groups = (list(group) for _, group in groupby(enumerate(self._in_order()), kind))
        return [self._rule(group[0][1], len(group)) for group in groups]

    def table(self, most: int | None) -> Table:
        """The first lines of the policy."""
        seats = self.players > 1 and "player" not in self.fields
        rows = [
            [*rule.parts[:-1], _span(rule), *[str(rule.player)] * seats, rule.action]
            for rule in islice(self.runs, most)
        ]
        return Table([*map(wording.words, self.fields), *["player"] * seats, "action"], rows)

    def advice(self, worth: str, as_chances: bool, valued: bool) -> Advice:
        """All of the policy and, if `valued`, what each action is worth in each state."""
        if not valued:
            rules = self.runs
        else:
            digits = wording.supported_digits(self._play.error_bound, WORTH_DIGITS)
            rules = [
                self._rule(state, 1)._replace(worths=self._worths(state, as_chances, digits))
                for state in self._actions
            ]
        example = next(
            (
                state
                for state in islice(self._earliest, 1000)
                if len(self._play.action_values(state)) > 1
            ),
            next(iter(self._earliest)),
        )
        fields = [wording.words(name) for name in self.fields]
        return Advice(fields, rules, self._rule(example, 1).parts, worth, self.players)

    def _in_order(self) -> list[State]:
        try:
            return sorted(self._actions, key=self._parts.__getitem__)
        except TypeError:
            return sorted(self._actions, key=lambda state: list(map(_rank, self._parts[state])))

    def _rule(self, state: State, length: int) -> Rule:
        parts = [wording.plain_label(part) for part in self._parts[state]]
        return Rule(parts, length, self._movers[state], action_text(self._actions[state]))

    def _worths(self, state: State, as_chances: bool, digits: int) -> list[tuple[str, str]]:
        write = wording.plain_chance if as_chances else wording.plain_number
        return [
            (wording.plain_label(action), write(value, digits))
            for action, value in self._play.action_values(state).items()
        ]


def action_text(action: object) -> str:
    """An action or, in mixed play, each action with its chance."""
    if isinstance(action, Mapping):
        return ", ".join(
            f"{wording.plain_label(k)} {wording.plain_chance(p)}" for k, p in action.items()
        )
    return wording.plain_label(action)


def _taken_apart(states: Sequence[State]) -> tuple[list[str], list[tuple[object, ...]]]:
    """The names of the fields that all the states have, and each state's values for them."""
    if any(type(state) is After for state in states):
        pairs = [tuple(state) if type(state) is After else (state, NO_ROLL) for state in states]
        names, parts = _taken_apart([state for state, _ in pairs])
        roll = "then" if "roll" in names else "roll"
        return [*names, roll], [(*each, pair[1]) for each, pair in zip(parts, pairs)]
    shapes = {(type(state), len(state)) if isinstance(state, tuple) else None for state in states}
    if len(shapes) == 1 and shapes != {None} and len(states[0]) > 1:
        if hasattr(states[0], "_fields"):
            return list(states[0]._fields), list(states)
        if all(type(part) is int for part in states[0]):
            return [f"part {number + 1}" for number in range(len(states[0]))], list(states)
    return ["state"], [(state,) for state in states]


def _rank(part: object) -> tuple[int, int, str]:
    """Orders values of mixed types: words such as "start", then whole numbers, then the rest."""
    return (1, part, "") if type(part) is int else (0 if isinstance(part, str) else 2, 0, str(part))


def _span(rule: Rule) -> str:
    first = rule.parts[-1]
    return first if rule.length == 1 else f"{first} to {int(first) + rule.length - 1}"
