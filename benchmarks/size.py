"""How much there is to read: `python benchmarks/size.py`

Counts the package's lines, its uses of `Any`, and the manual's words. Then asks a question of two
small games, and counts the package's files and functions that the call passes through.
"""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import markovgames as mg

PACKAGE = Path(mg.__file__).parent
MANUAL = Path(__file__).parents[1] / "docs"


class Race(mg.Game):
    start = 0

    def is_over(self, square: int) -> bool:
        return square >= 30

    def step(self, square: int) -> mg.Die | mg.Choice:
        return mg.d(6).map(lambda roll: 0 if square + roll == 13 else square + roll)


class RollOrCreep(Race):
    def step(self, square: int) -> mg.Choice:
        return mg.Choice(0, {"roll": super().step(square), "creep": mg.Move(square + 1)})


def passed_through(call: Callable[[], object]) -> str:
    functions = set()

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code.co_filename.startswith(str(PACKAGE)):
            functions.add((frame.f_code.co_filename, frame.f_code.co_name))

    sys.setprofile(note)
    try:
        call()
    finally:
        sys.setprofile(None)
    return f"{len({file for file, _ in functions})} files, {len(functions)} functions"


def main() -> None:
    files = [path for path in PACKAGE.rglob("*.*") if "__pycache__" not in path.parts]
    source = "".join(path.read_text("utf-8") for path in files)
    manual = "".join(path.read_text("utf-8") for path in MANUAL.glob("*.md"))
    counts = {
        "lines of `markovgames/`": source.count("\n"),
        "uses of `Any`": len(re.findall(r"\bAny\b", source)),
        "words of `docs/`": len(manual.split()),
        "one `expected_time`": passed_through(lambda: mg.expected_time(Race()).value),
        "one `optimal_play`": passed_through(
            lambda: mg.optimal_play(RollOrCreep(), minimize="time").value
        ),
    }
    for what, count in counts.items():
        print(f"{what}: {count}")


if __name__ == "__main__":
    main()
