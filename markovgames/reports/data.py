"""What a report says, as plain values that the terminal and the page both render."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from markovgames.reports import wording

if TYPE_CHECKING:
    from markovgames.questions.result import Result
    from markovgames.reports.layout import Layout


@dataclass(frozen=True)
class Fact:
    """A named answer, or the reason that there is none."""

    name: str
    value: object = None  # a number, a formula or text
    meaning: str = ""  # for a reader who does not know the name
    is_chance: bool = False
    is_rest: bool = False  # whether a share is what the others leave, such as "never ends"
    error_bound: float | None = None  # relative
    absolute_error_bound: float | None = None
    solver: str = ""  # given for a main answer, which is then shown with its accuracy
    missing: str = ""

    @property
    def figure(self) -> str:
        """The value for a sentence or a page, in the few digits that people read."""
        digits = wording.supported_digits(self.error_bound, wording.PLAIN_DIGITS)
        write = wording.plain_chance if self.is_chance else wording.plain_number
        return write(self.value, digits)

    @classmethod
    def of(cls, name: str, result: "Result", meaning: str = "", is_chance: bool = False) -> "Fact":
        """A main answer, with its accuracy."""
        return cls(
            name,
            result.value,
            meaning,
            is_chance,
            error_bound=result.error_bound,
            absolute_error_bound=result.absolute_error_bound,
            solver=result.solver,
        )


@dataclass(frozen=True)
class Histogram:
    """Bar i holds the chance of the values from `first + i * width` up to the next bar's."""

    axis: str
    first: float
    width: float
    spacing: float  # between possible values; 0 if any value is possible
    chances: Sequence[float]
    mean: float | None = None
    below: float = 0.0  # the chance of a value left of the first bar


class Headline(NamedTuple):
    """A main answer in plain words, of which the figure stands out."""

    before: str
    figure: str
    after: str = ""


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Rule(NamedTuple):
    """What to do in `length` states, which differ only by counting up in their last part."""

    parts: Sequence[str]  # of the first state, one for each of the advice's fields
    length: int
    player: int
    action: str
    worths: Sequence[tuple[str, str]] = ()  # each action, and what it is worth


@dataclass(frozen=True)
class Advice:
    """A whole policy, to look states up in."""

    fields: Sequence[str]
    rules: Sequence[Rule]
    example: Sequence[str]  # the parts of the state to show first
    worth: str  # what an action's worth measures
    players: int


@dataclass(frozen=True)
class Diagram:
    layout: "Layout"
    kinds: Sequence[str]  # by node: start, ending, choice or chance
    names: Sequence[str]  # by node, in full
    usual_label: str = ""  # that of the arrows which have none, as it would crowd the picture


@dataclass(frozen=True)
class Section:
    """One topic of a report. Any of its parts may be absent.

    The title, the headline and the lead are for a page, where a note without a title stands alone.
    """

    title: str
    headline: Headline | None = None
    lead: str = ""  # says in plain words what follows
    facts: Sequence[Fact] = ()
    shares: Sequence[Fact] = ()  # the chances of things that exclude each other
    prefix: str = ""  # makes names stand alone without the title, as "ends in " does
    histogram: Histogram | None = None
    advice: Advice | None = None
    table: Table | None = None
    diagram: Diagram | None = None
    text: str = ""  # in the game's own words and layout
    note: str = ""
    folded: bool = False  # whether it is only for those who open it

    @property
    def has_body(self) -> bool:
        """Whether there is more to it than a headline."""
        parts = self.facts, self.shares, self.histogram, self.advice, self.table, self.diagram
        return any([*parts, self.lead, self.text, self.note])


class Failure(NamedTuple):
    """Why a setting has no report."""

    reason: str  # for the page's reader
    message: str  # for its author


Report: TypeAlias = Sequence[Section]  # the answers for one setting of a game's parameters
