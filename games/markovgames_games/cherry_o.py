"""Hi Ho! Cherry-O."""

from dataclasses import dataclass

import markovgames as mg

SPINNER = mg.Die([1, 2, 3, 4, "bird", "dog", "spill"])


@dataclass(frozen=True)
class CherryO(mg.Game):
    """Hi Ho! Cherry-O: spin until your bucket is full.

    Of seven equal spins, four add 1 to 4 cherries, the bird and the dog each take 2 back (or
    all you have), and the spill empties the bucket. The game ends at `cherries` or more.
    """

    cherries: int = 10
    start = 0
    time_unit = "spin"

    def __post_init__(self) -> None:
        mg.whole_number("cherries", self.cherries, least=0)

    def is_over(self, bucket: int) -> bool:
        return bucket >= self.cherries

    def step(self, bucket: int) -> mg.Die:
        def after(spin: int | str) -> int:
            if isinstance(spin, int):
                return min(bucket + spin, self.cherries)
            return 0 if spin == "spill" else max(bucket - 2, 0)

        return SPINNER.map(after)

    def _fewest_states(self) -> int:
        return self.cherries
