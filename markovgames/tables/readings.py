"""How a doubt about a table is settled: every reading is tried, and only a sole one is taken.

A reader never picks between two meanings. Where the options leave one open, it raises a `Doubt`
that lists the readings, each with the options that select it. `the_one_reading` runs the reader
again with each. So an option that a message names gives just the reading that was tried.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from markovgames.errors import LimitError, MarkovGamesError
from markovgames.tables.options import Options, option

Model = TypeVar("Model")


class Reading(NamedTuple):
    meaning: str  # completes "if ...", as in "it is a reward"
    settings: Mapping[str, object]  # the options that select it
    natural: bool = True  # if not, it is offered in a message but never taken unasked

    @property
    def roles(self) -> list[str]:
        """Those that it gives to columns."""
        given = self.settings.get("roles")
        return list(given.values()) if isinstance(given, dict) else []


class Doubt(MarkovGamesError):
    """The table leaves something open. The message says what, and the likeliest reading leads."""

    def __init__(self, message: str, *readings: Reading) -> None:
        super().__init__(message)
        self.readings = readings


class AmbiguityError(MarkovGamesError):
    """Several readings fit, and give different models."""

    readings: Sequence[Reading] = ()


def give_options(settings: Mapping[str, object]) -> str:
    """How the user of a file selects a reading."""
    given = " and ".join(option(*each) for each in settings.items() if each[0] != "normalize")
    if "normalize" in settings:
        return f"give {given} in place of the option that divides rows by their sums"
    return f"give {given}"


def the_one_reading(
    read: Callable[[Options], Model],
    options: Options,
    same: Callable[[Model, Model], bool],
    remedy: Callable[[Mapping[str, object]], str] = give_options,
) -> Model:
    """What `read` gives, if all the natural readings that fit give the `same`.

    A reading fits if `read` raises no error for it, or finds only that it fits in several ways.
    """
    try:
        return read(options)
    except Doubt as raised:
        doubt = raised
    faults: list[MarkovGamesError] = []

    def fitting(natural: bool) -> list[tuple[Reading, Options, Model | AmbiguityError]]:
        found: list[tuple[Reading, Options, Model | AmbiguityError]] = []
        for reading in (each for each in doubt.readings if each.natural == natural):
            trial = options.changed(reading.settings)
            try:
                found.append((reading, trial, the_one_reading(read, trial, same, remedy)))
            except AmbiguityError as error:
                found.append((reading, trial, error))
            except LimitError:
                raise
            except MarkovGamesError as error:
                faults.append(error)
        return found

    def choices(readings: list[Reading]) -> str:
        return "; ".join(f"if {each.meaning}, {remedy(each.settings)}" for each in readings)

    if fits := fitting(natural=True):
        (_, trial, first), *others = fits
        models = [model for *_, model in fits if not isinstance(model, AmbiguityError)]
        if others and not (len(models) == len(fits) and all(same(models[0], m) for m in models)):
            readings = [reading for reading, *_ in fits]
            ambiguity = AmbiguityError(f"{doubt}; {choices(readings)}")
            ambiguity.readings = readings
            raise ambiguity
        if isinstance(first, AmbiguityError):
            raise first
        options.remarks += trial.remarks
        options.account |= trial.account
        return first
    failed = bool(faults)
    offered = [reading for reading, *_ in fitting(natural=False)]
    if not offered and (failed or len(doubt.readings) == 1):
        raise faults[0]
    message = f"{doubt}; {choices(offered or list(doubt.readings))}"
    if failed or not offered:  # the fault's own advice may be for the wrong table
        message += f". Read in the likeliest way, {str(faults[0]).partition(';')[0]}"
    raise MarkovGamesError(message)
