"""What a report says, as plain values that the terminal and the page both render."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from markovgames.reports import wording

if TYPE_CHECKING:
    from markovgames.chains.layout import Layout
    from markovgames.questions.result import Result

TINY = 1e-6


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
        error = self.absolute_error_bound or 0
        if isinstance(self.value, float) and abs(self.value) < error < TINY:
            return "0%" if self.is_chance else "0"  # gains and losses cancel, but for rounding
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


class Curve(NamedTuple):
    """The chance of at most each of some values, between which it rises little or not at all."""

    spacing: float  # between possible values; 0 if any value is possible
    steps: Sequence[float]  # the values, in units of the spacing if there is one
    at_most: Sequence[float]
    least: float | None  # the least value that can happen, if there is one
    most: float | None
    finite: float  # the chance of any finite value
    shown: tuple[float, float]  # the first and the last value that gets a bar


class Chart(NamedTuple):
    """A distribution, with bars if it has an axis, and a box to ask in if it has a question."""

    curve: Curve
    axis: str = ""
    mean: float | None = None
    question: Sequence[str] = ()  # the words before and after the reader's number


class Headline(NamedTuple):
    """A main answer in plain words, of which the figure stands out."""

    before: str
    figure: str
    after: str = ""
    fact: Fact | None = None  # that the figure gives, to compare with another setting's

    @classmethod
    def of(cls, before: str, fact: Fact, after: str = "") -> "Headline":
        return cls(before, fact.figure, after, fact)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Control(NamedTuple):
    """How a reader enters one field of a position."""

    name: str
    kind: str = "text"  # or, for items in any order, "set" or "dice"
    items: Sequence[str] = ()  # to pick from
    most: int = 0  # items in one value


class Rule(NamedTuple):
    """What to do in `length` positions, which differ only by counting up in their last part."""

    parts: Sequence[str]  # of the first position, one for each of the advice's controls
    length: int
    player: int
    action: str
    ties: Sequence[str] = ()  # other actions that are as good
    worths: Sequence[tuple[str, str]] = ()  # each action and what it is worth, the best first
    mix: Sequence[tuple[str, str]] = ()  # each action and its chance, if one is drawn at random


class Advice(NamedTuple):
    """A policy, to look positions up in."""

    controls: Sequence[Control]
    rules: Sequence[Rule]
    example: Sequence[str]  # the parts of the position to show first
    prompts: Sequence[str]  # by seat: the words that lead up to the action
    worths: Sequence[str]  # by seat: what an action's worth measures
    is_at_once: bool  # whether some position has two rules, as both players choose in it
    is_whole: bool = True  # whether a position that it lacks is one without a choice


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
    chart: Chart | None = None
    advice: Advice | None = None
    table: Table | None = None
    diagram: Diagram | None = None
    text: str = ""  # in the game's own words and layout
    note: str = ""
    folded: bool = False  # whether it is only for those who open it

    def noting(self, sentence: str) -> "Section":
        return replace(self, note=f"{self.note} {sentence}".strip())

    @property
    def has_body(self) -> bool:
        """Whether there is more to it than a headline."""
        parts = self.facts, self.shares, self.chart, self.advice, self.table, self.diagram
        return any([*parts, self.lead, self.text, self.note])


class Failure(NamedTuple):
    """Why a setting has no report."""

    reason: str  # for the page's reader
    message: str  # for its author


Report: TypeAlias = Sequence[Section]  # the answers for one setting of a game's parameters
