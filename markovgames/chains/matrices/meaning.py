"""`Meaning`: what the numbers on a chain's edges stand for, and how a user would say otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from markovgames.errors import MarkovGamesError
from markovgames.numbers.floats import ROW_TOLERANCE
from markovgames.tables.options import Options, option


@dataclass(frozen=True)
class Meaning:
    """With none of the first three set, the numbers are probabilities."""

    normalize: bool = False  # they are counts or weights
    leak: bool = False  # they are probabilities, and the rest of each row ends the game
    rates: bool = False  # they are rates in continuous time
    matrix: bool = False  # whether they fill a matrix, as opposed to a list of moves
    tolerance: float = ROW_TOLERANCE
    # The advice that selects an option such as "normalize", where that is possible.
    remedies: Mapping[str, str] = field(default_factory=dict)
    # What the source calls the numbers: "rates", "weights", "" if it does not say, or
    # "probabilities" in a format that holds no counts or percentages, but may hold rates.
    called: str = ""

    @classmethod
    def in_file(cls, options: Options, called: str = "", matrix: bool = False) -> "Meaning":
        """By the options, in a file that calls the numbers "weights" or "rates", or nothing."""
        names = ["normalize", "leak", "rates", "percent"]
        names += ["transpose"] if matrix and not (options.transpose or options.by_row) else []
        remedies = {name: f"give {option(name, True)}" for name in names}
        are_weights = called == "weights" and not (options.leak or options.rates)
        normalize = options.normalize or are_weights
        return cls(normalize, options.leak, options.rates, remedies=remedies, called=called)

    def __post_init__(self) -> None:
        given = [name for name in ("normalize", "leak", "rates") if getattr(self, name)]
        if len(given) > 1:
            raise MarkovGamesError(
                f"{given[0]} and {given[1]} say different things about the numbers; give only one"
            )
