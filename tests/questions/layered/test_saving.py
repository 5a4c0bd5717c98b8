import enum
import json
import subprocess
import sys
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from support.layered_games import Track

import markovgames as mg
from markovgames.chains import models
from markovgames.questions.play import saved, saving
from markovgames.spaces.digests import digest, digests

DATA = Path(__file__).with_name("pig-version-1.play")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "best.play"


@pytest.mark.parametrize("layered", [False, True])
@pytest.mark.parametrize(
    ("game", "asked"),
    [
        (Track(seats=2, returns=True, tip=1), {"maximize": "gold", "discount": 0.9}),
        (Track(turn="rerolls", back=2), {"minimize": "time", "target": (6, 0)}),
        (Track(turn="roll", seats=2), {"policy": (None, "random"), "avoid": (3, 1)}),
        (Track(turn="both", seats=2), {}),
    ],
)
def test_an_opened_play_is_the_same(in_layers, monkeypatch, path, layered, game, asked):
    if layered:
        with in_layers():
            play = mg.optimal_play(game, **asked)
    else:
        play = mg.optimal_play(game, **asked)
    play.save(path)
    with monkeypatch.context() as patch:
        patch.setattr(saved, "optimal_play", None)  # advice solves nothing again
        opened = mg.open_play(path, game)
        assert (opened.estimate, opened.objective) == (play.estimate, play.objective)
        for own in [game.start, (2, game.seats - 1)]:
            assert set(opened.policy.within(own)) == set(play.policy.within(own)) != set()
            for state in play.policy.within(own):
                worths = play.action_values(state)
                assert opened.action_values(state) == pytest.approx(worths)
                assert opened[state] == pytest.approx(play[state])
                if not isinstance(action := opened.policy[state], dict | tuple):
                    assert worths[action] == pytest.approx(play[state])
    assert opened.states[0] == game.start and len(opened.chain) >= game.size


def test_a_saved_policy_does_not_stall(path):
    game = Track(turn="roll", may_wait=True)
    (play := mg.optimal_play(game)).save(path)
    opened = mg.open_play(path, game)
    assert {state: opened.policy[state] for state in play.policy} == dict(play.policy)


RULES = """
import sys, markovgames as mg
class Words(mg.Game):
    start = frozenset(["ace", "king", "queen", "jack"])
    def is_over(self, left): return not left
    def default_objective(self): return {{"maximize": "points"}}
    def step(self, left):
        bonus = int(open("bonus.txt").read())
        paid = {{word: len(word) * len(left) * {factor} + bonus for word in left}}
        return mg.Choice(0, {{word: mg.Move(left - {{word}}, points=paid[word]) for word in left}})
"""


def test_rules_and_what_they_read_may_not_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def game(factor=1, bonus=0):
        Path("bonus.txt").write_text(str(bonus))
        Path(name := f"words{factor}.py").write_text(RULES.format(factor=factor))
        return mg.load(name)

    mg.optimal_play(game()).save("words.play")
    script = (
        "import markovgames as mg; game = mg.load('words1.py');"
        "print(mg.open_play('words.play', game).policy[game.start])"
    )
    other = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert other.stdout == "queen\n"  # although sets of text have another order there
    for change in ({"factor": 2}, {"bonus": 1}):
        with pytest.raises(mg.MarkovGamesError, match="solve it again"):
            mg.open_play("words.play", game(**change))


def test_another_game_or_start_is_refused(path):
    mg.optimal_play(Track(), (1, 0)).save(path)
    assert mg.open_play(path, Track(), (1, 0)).value == mg.optimal_play(Track(), (1, 0)).value
    with pytest.raises(mg.MarkovGamesError, match="rules or start have changed"):
        mg.open_play(path, Track())
    with pytest.raises(mg.MarkovGamesError, match=r"not for Track\(size=7"):
        mg.open_play(path, Track(size=7), (1, 0))


def test_files_are_never_lost_or_misread(path):
    play = mg.optimal_play(Track())
    play.save(path)
    with pytest.raises(mg.MarkovGamesError, match="exists"):
        play.save(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", b"text", whole[:middle], whole[:middle] + bytes(8) + whole[middle + 8 :]):
        path.write_bytes(damaged)
        with pytest.raises(mg.MarkovGamesError, match="damaged"):
            mg.open_play(path, Track())
    with path.open("wb") as file:
        np.savez(file, header=json.dumps({"format": saving.FORMAT, "version": 2}))
    with pytest.raises(mg.MarkovGamesError, match="upgrade"):
        mg.open_play(path, Track())


@pytest.mark.parametrize("asked", [{"exact": True}, {"horizon": 3}, {"policy": lambda _: None}])
def test_what_cannot_be_saved(path, asked):
    with pytest.raises(mg.MarkovGamesError, match="be saved"):
        mg.optimal_play(Track(turn="roll"), **asked).save(path)
    assert not list(path.parent.iterdir())


def test_a_file_of_version_1_opens():
    game = mg.load("pig", goal=4, players=1)
    contents = saving.read(DATA)
    number = contents.find((0, 2))
    assert contents.lower[number] <= 17 / 14 <= contents.upper[number]
    assert contents.actions[number] == digest("roll")
    assert mg.open_play(DATA, game).action_values((0, 2)) == pytest.approx(
        {"roll": 17 / 14, "hold": 11 / 5}
    )


class Side(enum.Enum):
    LEFT = 1


class Pair(NamedTuple):
    count: int
    held: frozenset


@dataclass(frozen=True)
class Record:
    pair: Pair
    side: Side
    flag: bool


class Shapes(mg.Game):
    start = Record(Pair(-2, frozenset("abc")), Side.LEFT, False)

    def is_over(self, state):
        return state == "end"

    def step(self, state):
        count, held = state.pair
        ahead = [Record(Pair(count + 1, held - {x}), Side.LEFT, count > 0) for x in "abc"]
        return mg.Die(ahead) if count < 2 else "end"


def test_digests_go_by_value(in_layers):
    assert digest((1, 0.5, frozenset([2, "a"]))) == digest(
        (True, Fraction(1, 2), frozenset(["a", 2.0]))
    )
    assert (
        len({*map(digest, [(1, 2), (2, 1), ((1, 2),), "1", 1, -1, 2**64 - 1, frozenset([1])])}) == 8
    )
    with in_layers():
        states = models.explored(Shapes()).space.states
    assert digests(states).tolist() == list(map(digest, states))
