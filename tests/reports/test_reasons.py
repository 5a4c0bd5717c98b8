"""Whatever fails, a page says why in a reader's words, and quotes nothing of its author's."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import markovgames as mg

HERE = Path(__file__)


def divide():
    return 1 // 0  # a remark that is not meant for readers


def refuse():
    raise ValueError("the crew is too small")


def refuse_with_a_path():
    raise ValueError(f"no board in {HERE.parent}")


def assert_it():
    assert HERE.name == ""


FAULTS = {
    "the rules divide by zero": divide,
    "the crew is too small": refuse,
    "crew must be at least 1": lambda: mg.whole_number("crew", 0, least=1),
}
BREAKDOWNS = [refuse_with_a_path, assert_it, HERE.with_suffix(".lost").read_text, lambda: int("x")]


def loot(place, fault):
    @dataclass(frozen=True)
    class Loot(mg.Game):
        crew: int = 1
        start = 0

        def visit(self, here):
            if here == place and self.crew == 0:
                fault()

        def __post_init__(self):
            self.visit("parameters")

        def is_over(self, gold):
            return gold > 0

        def step(self, gold):
            self.visit("step")
            return mg.d(6)

        @mg.measure
        def share(self, gold):
            self.visit("measure")
            return gold // 2

        @mg.solver("direct")
        def direct(self):
            self.visit("solver")
            return 1

        def report(self):
            self.visit("report")
            return ""

    return Loot


@pytest.mark.parametrize("place", ["parameters", "step", "measure", "report", "solver"])
@pytest.mark.parametrize(
    ("words", "fault"), [*FAULTS.items(), *(("the rules break down", each) for each in BREAKDOWNS)]
)
def test_only_the_reason_reaches_the_page(place, words, fault):
    page = mg.report(loot(place, fault), crew=[0, 1], workers=0)
    answers = page.html.partition("<main>")[2].partition("<footer>")[0]
    assert words in answers.lower()
    assert not re.search(rf"{HERE.stem}|{HERE.parent.name}|line \d|remark|\wError|assert", answers)


def test_the_author_gets_the_whole_message():
    (failure,) = mg.report(loot("report", divide), crew=[0, 1], workers=0).failures
    assert HERE.name in failure and "ZeroDivisionError" in failure


def test_the_librarys_own_refusals_are_reworded():
    @dataclass(frozen=True)
    class Walk(mg.Game):
        size: int = 2
        start = 0

        def is_over(self, square):
            return square >= self.size

        def step(self, square):
            return {square + 1: 0.5 if self.size == 1 else 1}

    with mg.limits(max_states=100):
        page = mg.report(Walk, size=[1, 2, 1000], workers=0)
    assert "do not add up to 100%" in page.html and "too large to work out" in page.html
    assert "max_states" not in page.html


def test_a_file_that_is_a_parameter_loses_its_folders():
    @dataclass(frozen=True)
    class Board(mg.Game):
        path: Path = HERE
        text: str = str(HERE)
        start = 0

        def is_over(self, square):
            return True

    page = mg.report(Board).html
    assert page.count(HERE.name) == 2 and str(HERE.parent) not in page


def test_the_same_game_gives_the_same_page():
    assert mg.report("craps").html == mg.report("craps").html
