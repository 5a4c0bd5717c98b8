"""The worked solution of a small game, as a course would set it out."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from markovgames.chains.chain import Chain, State
from markovgames.chains.display import length_in
from markovgames.chains.models import States
from markovgames.chains.weights import edge_weights
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers import Number
from markovgames.numbers.display import names_of
from markovgames.questions.length import expected_time
from markovgames.questions.own_solvers import NotCovered, applicable, run_own
from markovgames.questions.posing.costs import Cost
from markovgames.questions.posing.request import Request
from markovgames.questions.textbook.canonical import canonical_form
from markovgames.questions.textbook.matrix import StateMatrix
from markovgames.questions.visits import absorption_probabilities
from markovgames.rules.blame import blaming
from markovgames.rules.game import Game

MOST_STATES = 60


class Equation(NamedTuple):
    """t[state] = constant + the sum of chance * t[other], with states by their names."""

    state: str
    constant: Number
    terms: list[tuple[Number, str]]


class Table(NamedTuple):
    """Each row is a name, and then numbers."""

    header: list[str]
    rows: list[list[Number]]


class Figure(NamedTuple):
    what: str
    value: Number


Part: TypeAlias = str | list[Equation] | Table | Figure  # text is a paragraph


@dataclass(frozen=True)
class Section:
    title: str
    parts: list[Part]


def worked_solution(
    chain: Chain, start: State, target: States, exact: bool, game: Game | None = None
) -> list[Section]:
    """For a chain with no choices. The own solvers of its `game` may add their working."""
    if len(chain) > MOST_STATES:
        raise too_large()
    working = _Working(chain, start, target, exact)
    sections = [working.states(), working.equations(), *working.matrices(), working.answer()]
    return [*sections, *working.of_own_solvers(game)] if game else sections


def too_large() -> LimitError:
    return LimitError(
        f"a worked solution is for a game of at most {MOST_STATES} states, and this has more; "
        "make it smaller with its parameters, or solve it without the working"
    )


class _Working:
    def __init__(self, chain: Chain, start: State, target: States, exact: bool) -> None:
        self._chain, self._target, self._exact = chain, target, exact
        self._start = chain.start if start is None else start
        self._form = canonical_form(chain, start, target, exact=exact)
        self._times = expected_time(chain, start, list(self._form.absorbing), exact=exact)
        self._names, self._unit = dict(zip(chain.states, names_of(chain.states))), length_in(chain)
        self._transient, self._absorbing, self._recurrent = (
            _in_order(getattr(self._form, kind)) for kind in ("transient", "absorbing", "recurrent")
        )

    def states(self) -> Section:
        parts: list[Part] = [
            f"Transient, where play goes on: {self._listed(self._transient)}.",
            f"Absorbing, where it stops: {self._listed(self._absorbing)}.",
        ]
        if self._recurrent:
            parts.append(f"Traps, where it goes on for ever: {self._listed(self._recurrent)}.")
        if isinstance(self._start, Mapping) and self._chain.find(self._start) is None:
            parts.append(f"Play starts at random in one of {self._listed(tuple(self._start))}.")
        elif self._start is not None:
            parts.append(f"Play starts in {self._listed((self._start,))}.")
        return Section("The states", parts)

    def equations(self) -> Section:
        chain, form = self._chain, self._form
        arithmetic = Request(chain, exact=self._exact).arithmetic(chain)
        constants = Cost.time(chain).by_row(arithmetic, edge_weights(chain, arithmetic))
        equations = [
            Equation(
                self._names[state],
                arithmetic.export(constants[chain.index(state)]),
                [
                    (chance, self._names[other])
                    for other in (*self._transient, *self._recurrent)
                    if (chance := form.P[state, other]) != 0
                ],
            )
            for state in self._transient
        ]
        in_traps = ", and infinite in a trap" if self._recurrent else ""
        introduction = (
            f"Let t[s] be the expected {self._unit} from the state s until play stops. It is 0 in "
            f"an absorbing state{in_traps}. Elsewhere it is what the next move takes, plus the "
            "average of t over where that move leads."
        )
        return Section("An equation for each state", [introduction, equations])

    def matrices(self) -> list[Section]:
        form = self._form
        jumps = " These are the chances of the jumps." if self._chain.continuous else ""
        blocks: list[Part] = [
            "Q holds the chances of moving from a transient state (the row) to a transient state "
            f"(the column), and R those of moving to an absorbing one.{jumps}",
            self._table("Q", form.Q),
            self._table("R", form.R),
        ]
        fundamental: list[Part] = [
            "N is the inverse of I - Q. Its entry is the expected number of visits to the "
            "column's state, for play that starts in the row's.",
            self._table("N", form.N),
        ]
        return [Section("Q and R", blocks), Section("The fundamental matrix", fundamental)]

    def answer(self) -> Section:
        chain, form = self._chain, self._form
        how = "t is the sum of each row of N"
        if chain.duration is not None:
            how = "t = N c, where c holds the constants of the equations"
        if any(self._times[state] == math.inf for state in self._transient):
            how += ", unless play may be trapped"
        parts: list[Part] = [
            f"{how}. B = N R holds the chance of stopping in each absorbing state.",
            Table(["", "t"], [[self._names[each], self._times[each]] for each in self._transient]),
            self._table("B", form.B),
        ]
        if self._start is not None:
            parts.append(Figure(f"Expected {self._unit} from the start", self._times.value))
            stops = absorption_probabilities(chain, self._start, self._target, exact=self._exact)
            parts += (
                Figure(f"Chance of stopping in {self._names[state]}", stops[state])
                for state in self._absorbing
            )
        return Section("The answer", parts)

    def of_own_solvers(self, game: Game) -> Iterator[Section]:
        request = Request(game, self._start, self._target, exact=self._exact)
        for own in applicable(request, "expected_time"):
            try:
                value = run_own(game, own, self._exact, None).value
            except NotCovered:
                continue
            with blaming(f"explaining the solver {show(own.name)} failed"):
                parts = list(map(self._own_part, own.explain(game) if own.explain else ()))
            answer = Figure(f"Expected {self._unit} by this method", value)
            yield Section(f"The game's own method: {own.name}", [*parts, answer])

    def _own_part(self, part: object) -> Part:
        """A table by state gets the generic system's answers beside it."""
        if isinstance(part, str):
            return part
        if not isinstance(part, Mapping):
            raise MarkovGamesError(
                f"explain must give texts, and tables as {{heading: {{state: number}}}}, not "
                f"{show(part)}"
            )
        states = [each for each in self._transient if all(each in c for c in part.values())]
        rows = [
            [self._names[each], *(column[each] for column in part.values()), self._times[each]]
            for each in states
        ]
        return Table(["", *map(str, part), "t, from N"], rows)

    def _listed(self, states: tuple[State, ...]) -> str:
        return ", ".join(self._names.get(each) or str(each) for each in states) or "none"

    def _table(self, name: str, matrix: StateMatrix[Number]) -> Table:
        columns = _in_order(matrix.columns)
        rows = [
            [self._names[row], *(matrix[row, column] for column in columns)]
            for row in self._transient
        ]
        return Table([name, *map(self._names.__getitem__, columns)], rows)


def _in_order(states: Iterable[State]) -> tuple[State, ...]:
    """Numbers and tuples ascending, as on a board. Names stay in the order that they came in."""
    states = tuple(states)
    with contextlib.suppress(TypeError):
        return tuple(sorted(states, key=lambda each: (1,) if isinstance(each, str) else (0, each)))
    return states
