"""`solver`: the mark of a game's own solver."""

import inspect
from collections.abc import Callable, Iterable
from typing import TypeVar

from markovgames.chains.models import States
from markovgames.errors import MarkovGamesError
from markovgames.questions.table import find_question
from markovgames.rules.game import OwnSolver

Method = TypeVar("Method", bound=Callable[..., object])


def solver(
    name: str,
    question: str = "expected_time",
    *,
    target: States = None,
    explain: Callable[..., Iterable[object]] | None = None,
) -> Callable[[Method], Method]:
    """Mark a method as the game's own solver, which `compare` sets beside the generic one.

    The method returns the answer at the start, or `(value, relative_error_bound)`. It takes the
    keywords `exact` and `modulus` if it supports them, and may return `NotImplemented` for
    parameters that it does not cover.

    Args:
        name: What `solver=` and reports call it.
        question: "expected_time", "hitting_probability" or "optimal_play".
        target: The target that it answers for, in any form that questions take; by default every
            ending. If that depends on the parameters, give a function of `self` that returns it.
        explain: A method that shows the working, for `markovgames explain`. It yields paragraphs
            of text, and tables as `{heading: {state: number}}`.

    Raises:
        MarkovGamesError: The name is one of the library's, or the question is unknown.

    >>> import markovgames as mg
    >>> class Six(mg.Game):
    ...     start = 0
    ...     def is_over(self, face): return face == 6
    ...     def step(self, face): return mg.d(6)
    ...     @mg.solver("geometric")
    ...     def geometric(self): return 6
    >>> mg.expected_time(Six()).solver, mg.compare(Six()).agree
    ('geometric', True)
    """
    if not isinstance(name, str) or name in ("auto", "generic", "lu"):
        raise MarkovGamesError('a solver needs a name other than "auto", "generic" and "lu"')
    find_question(question, lambda each: each.comparable)

    def mark(method: Method) -> Method:
        parameters = inspect.signature(method).parameters
        options = {"exact", "modulus"}
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            options &= set(parameters)
        own = OwnSolver(name, question, method, frozenset(options), target, explain)
        setattr(method, "_own_solver", own)  # noqa: B010
        return method

    return mark
