"""Telling type checkers that the type of an answer follows `exact=` and `modulus=`.

The decorators here return the function as it is. They stand for the overloads that every
question would otherwise repeat.
"""

# The first overload that fits is the one that is meant.
# mypy: disable-error-code="overload-overlap"
# pyright: reportOverlappingOverload=false

from collections.abc import Callable
from fractions import Fraction
from typing import Literal, ParamSpec, Protocol, cast, overload

from markovgames.numbers import Number
from markovgames.questions.by_state import ByState
from markovgames.questions.result import Result

P = ParamSpec("P")


class GivesResult(Protocol[P]):
    __name__: str

    @overload
    def __call__(self, *args: object, exact: Literal[True], **more: object) -> Result[Fraction]: ...
    @overload
    def __call__(self, *args: object, modulus: int, **more: object) -> Result[int]: ...
    @overload
    def __call__(self, *args: object, exact: Literal[False], **more: object) -> Result[float]: ...
    @overload
    def __call__(self, *args: object, exact: bool, **more: object) -> Result[float | Fraction]: ...
    @overload
    def __call__(self, *args: P.args, **more: P.kwargs) -> Result[float]: ...


class GivesMapping(Protocol[P]):
    __name__: str

    @overload
    def __call__(
        self, *args: object, exact: Literal[True], **more: object
    ) -> ByState[Fraction]: ...
    @overload
    def __call__(self, *args: object, modulus: int, **more: object) -> ByState[int]: ...
    @overload
    def __call__(self, *args: object, exact: Literal[False], **more: object) -> ByState[float]: ...
    @overload
    def __call__(self, *args: object, exact: bool, **more: object) -> ByState[float | Fraction]: ...
    @overload
    def __call__(self, *args: P.args, **more: P.kwargs) -> ByState[float]: ...


def gives_result(question: Callable[P, Result[Number]]) -> GivesResult[P]:
    return cast(GivesResult[P], question)


def gives_mapping(question: Callable[P, ByState[Number]]) -> GivesMapping[P]:
    return cast(GivesMapping[P], question)
