"""`Game`, and the words that its rules are written in."""

import functools
import inspect
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from markovgames.errors import MarkovGamesError, show
from markovgames.rules.states import State

if TYPE_CHECKING:
    import networkx as nx

ON_USE = "__markovgames_on_use__"  # a function that a game's module may have, for `prepare`
_RULES = frozenset({"start", "is_over", "step", "graph", "payoff", "default_objective"})
_NOT_RULES = frozenset({"read_cases", "judge_answer", "report", "time_unit"})


class Game:
    """A game: `start`, and either the rules `is_over` and `step` or a `graph()` of its own.

    Make the subclass a frozen dataclass; its fields are the game's parameters.

    >>> import markovgames as mg
    >>> class Six(mg.Game):
    ...     start = 0
    ...     def is_over(self, face): return face == 6
    ...     def step(self, face): return mg.d(6)
    >>> mg.expected_time(Six(), exact=True).value
    Fraction(6, 1)
    """

    time_unit = "turn"
    """What one unit of time is called in text, plots and pages, such as "roll" or "hour"."""

    # `start` has no value here: a dataclass would take one for the default of a field so named.
    if TYPE_CHECKING:

        @property
        def start(self) -> Hashable: ...

    def is_over(self, state: State) -> bool:
        """Whether the game has ended. Nothing else ends it: an endless loop is a trap."""
        raise MarkovGamesError(f"{type(self).__name__} needs is_over and step, or graph")

    def step(self, state: State) -> object:
        """What may follow a state in which the game is not over.

        Returns:
            A next state, a `Die` of them, a mapping or a list of pairs of next state and
            probability, a `Move` or a list of them, a `Choice` or `Simultaneous` among such, or
            a `subgame`. Steps nest: `die.map` may give any of these for each roll.
        """
        raise MarkovGamesError(f"{type(self).__name__} needs is_over and step, or graph")

    def payoff(self, state: State) -> object:
        """What an ending is worth.

        Returns:
            A number, which player 0 maximises and player 1 minimises, or a tuple with the amount
            that each seat maximises.
        """
        return 0

    def default_objective(self) -> Mapping[str, str]:
        """What `optimal_play` plays for unless told, such as `{"minimize": "time"}`."""
        return {"maximize": "payoff"}

    def graph(self) -> "nx.DiGraph":
        """The state graph. Questions bypass it when it comes from `is_over` and `step`."""
        return graph_of_rules(self)

    def report(self) -> str:
        """Text in the game's own words, which `markovgames solve` adds to its report."""
        return ""

    @classmethod
    def read_cases(cls, text: str) -> Iterable[Self]:
        """The games in a contest's input."""
        raise MarkovGamesError(f"{cls.__name__} is not a contest game: it has no read_cases")

    def judge_answer(self) -> str:
        """The line that the contest expects for this game."""
        raise MarkovGamesError(f"{type(self).__name__} is not a contest game: no judge_answer")


@functools.singledispatch
def graph_of_rules(game: object) -> "nx.DiGraph":
    """Exploring is built on rules, so it is `chains.models` that registers this for a `Game`."""
    raise NotImplementedError


@dataclass(frozen=True)
class OwnSolver:
    name: str
    question: str
    method: Callable[..., object]
    options: frozenset[str]  # which of `exact` and `modulus` it takes
    target: object = None  # that it answers for, as `solver` takes it
    explain: Callable[..., Iterable[object]] | None = None


def own_solvers(game: type[Game], question: str | None = None) -> list[OwnSolver]:
    """The solvers written for this class's rules, without those that a subclass has outdated."""
    found: dict[tuple[str, str], OwnSolver] = {}
    shadowed: set[str] = set()
    changed: set[str] = set()
    for owner in game.__mro__:
        if owner is Game or owner is object:
            continue
        members = vars(owner)
        if not any(name in _RULES or hasattr(owner, name) for name in changed):
            for name, member in members.items():
                own = getattr(member, "_own_solver", None)
                if isinstance(own, OwnSolver) and name not in shadowed:
                    found.setdefault((own.question, own.name), own)
        shadowed |= members.keys()
        fields = set(members.get("__dataclass_fields__", ()))
        # Overriding any helper may change the rules; a new default for a parameter does not.
        changed |= {
            name
            for name, member in members.items()
            if not (name.startswith("__") or name in _NOT_RULES or name == "_abc_impl")
            and name not in fields - _RULES
            and not hasattr(member, "_own_solver")
        } | (_RULES & set(inspect.get_annotations(owner)))
    return [own for own in found.values() if question in (None, own.question)]


def has_rules(game: Game) -> bool:
    """Whether the game is given by `step`, and not by a graph of its own."""
    return type(game).graph is Game.graph


def has_payoff(game: Game) -> bool:
    return type(game).payoff is not Game.payoff


def time_unit_of(game: Game) -> str:
    unit = game.time_unit
    if not isinstance(unit, str) or not unit.strip():
        raise MarkovGamesError(
            f'{type(game).__name__}.time_unit must be a word such as "roll", not {show(unit)}'
        )
    return unit


def prepare(game: Game) -> None:
    """Call this before a game's code runs. A loose file then sees the modules beside it."""
    if on_use := getattr(sys.modules.get(type(game).__module__), ON_USE, None):
        on_use()
