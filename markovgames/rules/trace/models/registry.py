"""The tables of models, by the function or method that each stands for."""

import functools
from collections.abc import Callable
from typing import TypeAlias

from markovgames.rules.trace.symbols import Value

Model: TypeAlias = Callable[..., Value]

FUNCTIONS: dict[object, Model] = {}
METHODS: dict[tuple[type, str], Model] = {}


def models(*functions: object) -> Callable[[Model], Model]:
    """A decorator for the model of these functions."""

    def register(model: Model) -> Model:
        FUNCTIONS.update(dict.fromkeys(functions, model))
        return model

    return register


def method(name: str, *kinds: type) -> Callable[[Model], Model]:
    """A decorator for the model of a method of these types."""

    def register(model: Model) -> Model:
        METHODS.update({(kind, name): model for kind in kinds})
        return model

    return register


def model_each(model: Model, *functions: object) -> None:
    """Enter one model for several functions. It is given the function as its first argument."""
    FUNCTIONS.update({function: functools.partial(model, function) for function in functions})
