"""JSON values, which GraphML's attributes may hold too: numbers without loss, and states."""

import json
import math
from typing import Any

from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.numbers.floats import SMALLEST_NORMAL
from markovgames.rules.states import After, State

MAX_DEPTH = 100  # of the tuples in a state
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def parse(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_object, parse_float=float_or_text)
    except json.JSONDecodeError as error:
        reason = error.msg
        if text.startswith(("//", "/*", "#"), error.pos):
            reason = "it allows no comments"
        elif text.startswith(("]", "}"), error.pos) and text[: error.pos].rstrip().endswith(","):
            reason = "it allows no comma before a closing bracket"
        raise MarkovGamesError(
            f"line {error.lineno}, column {error.colno}: this is not valid JSON: {reason}"
        ) from None
    except RecursionError:
        raise LimitError("the JSON is nested too deeply") from None
    except ValueError:
        raise LimitError("an integer has over 4,300 digits; put it in quotation marks") from None


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    data = dict(pairs)
    if len(data) < len(pairs):
        for key, value in pairs:
            if data[key] is not value and data[key] != value:
                raise MarkovGamesError(f"an object has two different values for {show(key)}")
    return data


def float_or_text(text: str) -> float | str:
    """A number that no float can hold stays text, to be read exactly or refused."""
    value = float(text)
    exact_zero = not value and not text.lower().partition("e")[0].strip("+-0.")
    return value if exact_zero or SMALLEST_NORMAL <= abs(value) < math.inf else text


def truth(value: object) -> object:
    return _TRUTH.get(value.strip().lower(), value) if isinstance(value, str) else value


def state_of(value: object, what: str, depth: int = 0) -> State:
    """Lists stand for tuples, at any depth, and `{"after": [state, roll]}` for an `After`."""
    parts = value.get("after") if isinstance(value, dict) else None
    if isinstance(parts, list) and len(parts) == 2:
        return After(*state_of(parts, what, depth))
    if isinstance(value, dict) or value != value:
        raise MarkovGamesError(f"{what} must be a number, text or a list, not {show(value)}")
    if not isinstance(value, list):
        return value
    if depth > MAX_DEPTH:
        raise LimitError(f"{what} is nested deeper than the limit of {MAX_DEPTH}")
    return tuple(state_of(each, what, depth + 1) for each in value)
