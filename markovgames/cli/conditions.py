"""States that are named by a measure or a field, as in `--by winner` and `--target winner=0`."""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

from markovgames.chains.chain import State
from markovgames.cli.typed_states import read_state
from markovgames.errors import unknown
from markovgames.questions.endings import WINNER
from markovgames.reports.wording import label, plain_label
from markovgames.rules.states import own_state

Measure = Callable[[State], Hashable]
AVOIDED = "state to avoid"


@dataclass(frozen=True)
class Condition:
    """`name=value`, as a test of a state."""

    name: str
    measure: Measure
    text: str  # the value as it was typed
    value: object
    is_field: bool  # of the states, and not one of the game's measures

    @property
    def endings_only(self) -> bool:
        """Who is the winner means nothing in the middle of a game."""
        return self.name == WINNER

    def applies_midway(self, role: str) -> bool:
        """Whether it names states on the way, even if some endings meet it too."""
        return not self.endings_only and (role == AVOIDED or (role == "target" and self.is_field))

    def holds(self, state: State) -> bool:
        found = self.measure(state)
        return found == self.value or self.text in (label(found), plain_label(found))


@dataclass(frozen=True)
class Measures:
    """A model's own measures, and the fields of its states."""

    own: Mapping[str, Measure]
    fields: tuple[str, ...]

    def by(self, name: str) -> str | Measure:
        """What the keyword `by` takes for this name."""
        return name if name in self.own else self._field(name)

    def condition(self, text: str) -> Condition | None:
        """None unless the text sets one measure or field."""
        name, equals, value = map(str.strip, text.partition("="))
        if not equals or "=" in value or name not in (*self.own, *self.fields):
            return None
        measure = self.own.get(name) or self._field(name)
        return Condition(name, measure, value, read_state(value), name not in self.own)

    def refuse_misspelt(self, text: str) -> None:
        """Raise for text that has the form of a condition on something unknown."""
        if match := re.fullmatch(r"(\w+)\s*=[^=]+", text):
            self.by(match[1])

    def _field(self, name: str) -> Measure:
        if name not in self.fields:
            raise unknown("measure", name, [*self.own, *self.fields])

        def field(state: State) -> Hashable:
            return getattr(own_state(state), name, state)  # an ending may be a mere word

        field.__name__ = name
        return field
