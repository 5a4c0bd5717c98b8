"""ZOJ 3329, "One Person Game"."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import accumulate

import markovgames as mg

MAX_SUM = 100_000
MAX_DICE = 1000


@dataclass(frozen=True)
class OnePersonGame(mg.Game):
    """Add up dice until the total passes n; one roll sends it back to 0.

    Fair dice with the given numbers of `faces` are rolled together. If they show exactly
    `reset`, in that order, the counter returns to 0; otherwise their sum is added. The game
    ends once the counter exceeds `n`. By default `reset` is a 1 on every die.
    """

    n: int = 500
    faces: tuple[int, ...] = (6, 6, 6)
    reset: tuple[int, ...] | None = None
    start = 0
    time_unit = "roll"

    def is_over(self, counter: int) -> bool:
        return counter > self.n

    def step(self, counter: int) -> list[tuple[int, Fraction]]:
        sums, reset = self.chances
        return [(counter + total, chance) for total, chance in sums.items()] + [(0, reset)]

    @cached_property
    def chances(self) -> tuple[dict[int, Fraction], Fraction]:
        """The chance of each sum that is added, and that of the reset."""
        ways = [1]  # by the sum, counted from the least
        for count in self.faces:
            below = [0] * count + list(accumulate(ways + [0] * (count - 1)))
            ways = [high - low for high, low in zip(below[count:], below)]
        least, rolls = len(self.faces), math.prod(self.faces)
        ways[sum(self.reset or ()) - least] -= 1
        return {k: Fraction(w, rolls) for k, w in enumerate(ways, least) if w}, Fraction(1, rolls)

    def coefficients(self) -> Iterator[str | dict[str, dict[int, Fraction]]]:
        """The working of `backward`, in fractions."""
        sums, reset = self.chances
        A: dict[int, Fraction] = {}
        B: dict[int, Fraction] = {}
        for i in range(self.n, -1, -1):
            A[i] = reset + sum(p * A.get(i + k, 0) for k, p in sums.items())
            B[i] = Fraction(1) + sum(p * B.get(i + k, 0) for k, p in sums.items())
        yield (
            "Only the reset leads back, so write t[i] = A[i] t[0] + B[i], with A = B = 0 above "
            f"{self.n}. With p[k] the chance of adding k, work from {self.n} down:"
        )
        yield f"A[i] = {reset} + the sum of p[k] A[i + k]"
        yield "B[i] = 1 + the sum of p[k] B[i + k]"
        yield "Then t[0] = B[0] / (1 - A[0]), with no matrix to invert."
        if A[0] < 1:
            yield {"A": A, "B": B, "A t[0] + B": {i: A[i] * B[0] / (1 - A[0]) + B[i] for i in A}}

    @mg.solver("backward", question="expected_time", explain=coefficients)
    def backward(self, *, exact: bool = False, modulus: int | None = None) -> tuple[object, float]:
        """The backward recurrence, which builds no graph.

        With r the chance of the reset and p[k] that of a sum of k, the rolls still to come are

            E[i] = 1 + r E[0] + sum of p[k] E[i + k],    and 0 above n.

        So each is linear in the unknown E[0]. Write E[i] = A[i] E[0] + B[i], and work from n down:

            A[i] = r + sum of p[k] A[i + k]
            B[i] = 1 + sum of p[k] B[i + k]

        Then E[0] = B[0] / (1 - A[0]). `counter_with_resets` does this without that subtraction.
        """
        sums, reset = self.chances
        return mg.counter_with_resets(self.n + 1, sums, reset, exact=exact, modulus=modulus)

    @classmethod
    def read_cases(cls, text: str) -> Iterator["OnePersonGame"]:
        words = mg.ContestInput(text)

        def case() -> "OnePersonGame":
            n, *numbers = map(words.integer, ("n", "K1", "K2", "K3", "a", "b", "c"))
            return cls(n, tuple(numbers[:3]), tuple(numbers[3:]))

        return words.cases(case)

    def judge_answer(self) -> str:
        if self.n <= 20:  # short games get all 15 decimals right, which a float may not hold
            rolls = mg.expected_time(self, exact=True).value
            if rolls != math.inf:
                return f"{Decimal(round(rolls * 10**15)).scaleb(-15):.15f}"
        return f"{mg.expected_time(self).value:.15f}"

    # What follows checks the parameters.

    def __post_init__(self) -> None:
        faces = tuple(mg.whole_number("faces", count, least=1) for count in self.faces)
        reset = (1,) * len(faces) if self.reset is None else tuple(self.reset)
        mg.whole_number("the number of dice in faces", len(faces), 1, MAX_DICE)
        mg.whole_number("the sum of faces", sum(faces), most=MAX_SUM)
        if len(reset) != len(faces):
            raise mg.MarkovGamesError(f"reset has {len(reset)} faces for {len(faces)} dice")
        for die, (face, count) in enumerate(zip(reset, faces), 1):
            mg.whole_number(f"the reset face of die {die}", face, 1, count)
        object.__setattr__(self, "n", mg.whole_number("n", self.n, least=0))
        object.__setattr__(self, "faces", faces)
        object.__setattr__(self, "reset", tuple(map(int, reset)))

    def _fewest_states(self) -> int:
        sums, _ = self.chances
        return self.n // max(sums) if sums else 1
