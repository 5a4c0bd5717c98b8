"""States, measures and start distributions as they are typed."""

import enum
import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pytest

import markovgames as mg
from markovgames.cli.typed_states import read_state
from markovgames.reports.wording import full_label

FIGHT = """
from typing import NamedTuple
import markovgames as mg

class S(NamedTuple):
    hero: int
    ogre: int

class Fight(mg.Game):
    start = S(3, 3)
    def is_over(self, s): return s.hero == 0 or s.ogre == 0
    def step(self, s):
        return {s._replace(hero=s.hero - 1): "1/2", s._replace(ogre=s.ogre - 1): "1/2"}
    @mg.measure
    def winner(self, s): return 0 if s.hero else 1
"""


class Phase(enum.Enum):
    DAY = 1
    NIGHT = 2


class Place(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class World:
    place: Place
    phase: Phase


@pytest.fixture
def solve(run):
    Path("fight.py").write_text(FIGHT)

    def answer(*words, question="expected_time"):
        done = run(f"solve fight.py --exact --json --question {question}", *words)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)[question]

    return answer


@pytest.mark.parametrize(
    "text", ["S(hero=1, ogre=3)", "S(1, 3)", "1,3", "(1, 3)", "ogre=3,hero=1", "hero=1"]
)
def test_a_named_start(solve, text):
    assert solve("--start", text) == "7/4"  # 1 + 1/2 + 1/4


@pytest.mark.parametrize(
    "text", ["World(Place(1, 2), Phase.NIGHT)", "(1, 2), NIGHT", "place=(1, 2), phase=Phase.NIGHT"]
)
def test_states_of_nested_classes(text):
    state = read_state(text, World(Place(0, 0), Phase.DAY))
    assert (state, state.place.y) == (World(Place(1, 2), Phase.NIGHT), 2)


class Card(NamedTuple):
    open: frozenset
    upper_total: int
    fifty: bool
    dice: tuple = (1, 1)


BOXES = frozenset({"ones", "full house", "three-of-a-kind"})


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        (
            "open=ones,full house upper_total=60",
            {"open": {"ones", "full house"}, "upper_total": 60},
        ),
        ("fifty=yes; open={Full_House}", {"open": {"full house"}, "fifty": True}),
        ("open=three-of-a-kind,fifty=True", {"open": {"three-of-a-kind"}, "fifty": True}),
        ("open-=ones, full house", {"open": {"three-of-a-kind"}}),
        ("open+=chance", {"open": BOXES | {"chance"}}),
        ("open= dice=3", {"open": set(), "dice": (3,)}),
        ("open={} dice=2,3,4", {"open": set(), "dice": (2, 3, 4)}),
        ("{ones}, 5, no, (1, 1)", {"open": {"ones"}, "upper_total": 5}),
    ],
)
def test_a_scorecard_as_a_player_types_it(text, changes):
    start = Card(BOXES, 0, False)
    assert read_state(text, start) == start._replace(**changes)


@pytest.mark.parametrize("text", ["open-=twos", "opne=ones", "upper_total=1 fity=no", "fifty-=1"])
def test_a_slip_in_a_scorecard_is_no_scorecard(text):
    assert not isinstance(read_state(text, Card(BOXES, 0, False)), Card)


@pytest.mark.parametrize("printed", [repr, full_label])
@pytest.mark.parametrize(
    ("state", "example"),
    [
        (Card(frozenset({"ones", "full house"}), -3, True, ()), Card(BOXES, 0, False)),
        (Card(frozenset(), 0, False, (1, 2, 3)), Card(BOXES, 0, False)),
        ((frozenset({2, 4}), frozenset({(1, 2)})), (frozenset({1}), frozenset())),
        ((Place(1, 2), Place(3, 4), 0.5), (Place(0, 0), Place(0, 0), 0)),
    ],
)
def test_what_is_printed_can_be_typed(printed, state, example):
    assert read_state(printed(state), example) == state


def test_other_text_is_never_run(tmp_path):
    for text in (f"open({str(tmp_path / 'made')!r}, 'w')", "Place(1)", "1 +", "[1]", "(" * 500):
        assert read_state(text, Place(0, 0), __name__) == text
    assert list(tmp_path.iterdir()) == []
    assert read_state("After((4, 0), 6)") == mg.After((4, 0), 6)


def test_digits_are_a_number_or_text_as_the_games_states_are(run):
    def answer(line):
        return json.loads(run(f"solve {line} --exact --json").stdout)["expected_time"]

    assert answer("craps --start 4") == "4"  # nine rolls of 36 settle the point
    assert answer("penney patterns=55 faces=123456 --start 5") == "36"


def test_a_measure_names_endings(solve):
    chance = solve("--start=2,1", "--target=winner=0", question="hitting_probability")
    assert chance == "3/4"  # though the measure is 0 at the start too
    assert solve("--start=2,1", "--given=winner=1") == "2"
    assert solve("--start=2,1", "--by=winner", question="absorption_probabilities") == {
        "0": "3/4",
        "1": "1/4",
    }


def test_a_state_to_avoid_is_no_ending_for_a_measure(solve):
    asked = "--start=2,1", "--target=winner=0", "--avoid=1,1"
    assert solve(*asked, question="hitting_probability") == "1/2"


def test_a_field_names_states_on_the_way(solve):
    assert solve("--target=ogre=0", "--avoid=hero=2", question="hitting_probability") == "1/8"


def test_a_start_distribution(solve, run):
    assert solve("--start", "1,1=1/3", "--start", "S(hero=1, ogre=3)=2/3") == "3/2"
    Path("chain.csv").write_text("from,to,p\nA,B,1\nB,C,1\n")
    done = run("solve chain.csv --start A=0.25,B=0.75 --exact --json")
    assert json.loads(done.stdout)["expected_time"] == "5/4"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--start 1,2,3", "has the fields hero, ogre"),
        ("--start S(troll=1)", "has the fields hero, ogre"),
        ("--start 1,1=1/2 --start 2,2", "needs its chance"),
        ("--start 1,1=1/2 --start 2,2=1/3", "sum to 5/6"),
        ("--start 1,1=1/2 --start 1,1=1/2", "given twice"),
        ("--target winer=0", "did you mean winner"),
        ("--by troll", "known: hero, ogre, winner"),
    ],
)
def test_slips(solve, run, options, message):
    done = run(f"solve fight.py {options}")
    assert done.exit_code == 2 and message in done.stderr
