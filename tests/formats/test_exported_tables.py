"""Exports that a typed table could be mistaken for. They open, and no question is misanswered.

Releases 8cb4cda and e5871c9 wrote the files alike. A state stays with 2/3, and else play ends.
"""

import pickle
from pathlib import Path

import pytest

import markovgames as mg

EXPORTED = Path(__file__).parent / "inputs" / "exported"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def time(chain, target=None):
    return mg.expected_time(chain, chain.states[0], target, exact=True).value


@pytest.mark.parametrize("name", ["travel_time.csv", "move.csv", "count.csv", "on_hold.csv"])
def test_the_form_shows_what_was_meant(name):
    assert time(mg.read(EXPORTED / name)) == 3


def test_only_questions_about_time_wait_for_the_role_of_a_column(tmp_path):
    chain = pickle.loads(pickle.dumps(mg.read(EXPORTED / "minutes.csv")))
    assert mg.expected_reward(chain, "play", reward="minutes", exact=True).value == 7
    assert mg.hitting_probability(chain, "play", "won").value == 1
    assert chain.graph()["play"]["won"]["minutes"] == 1
    for ask in (
        lambda: time(chain),
        lambda: mg.time_distribution(chain, "play").pmf(1),
        lambda: mg.hitting_probability(chain, "play", "won", horizon=2),
        lambda: mg.simulate(chain, start="play", games=5),
        lambda: mg.write(chain, tmp_path / "t.json"),
    ):
        with pytest.raises(mg.MarkovGamesError, match="minutes=duration.*minutes=reward"):
            ask()
    assert time(mg.read(EXPORTED / "minutes.csv", roles={"minutes": "reward"})) == 3


def test_naming_an_ending_shows_that_it_is_no_slip():
    chain = mg.read(EXPORTED / "idle.csv")
    assert list(chain.states) == ["Idle", "idle"] and time(chain, "idle") == 3
    with pytest.raises(mg.MarkovGamesError, match="--names exact"):
        time(chain)
    assert time(mg.read(EXPORTED / "idle.csv", names="exact")) == 3


def test_settling_one_doubt_leaves_the_other():
    chain = mg.read(EXPORTED / "cafe_hours.tsv")
    assert mg.expected_reward(chain, "Café", "café", reward="hours", exact=True).value == 7
    with pytest.raises(mg.MarkovGamesError, match="hours=reward"):
        time(chain, "café")


def test_a_reward_named_done_does_not_end_play_unasked():
    chain = mg.read(EXPORTED / "done.csv")
    assert list(chain.states) == ["play", "won"]
    with pytest.raises(mg.MarkovGamesError, match="done=done.*done=reward"):
        time(chain)
    assert time(mg.read(EXPORTED / "done.csv", roles={"done": "reward"})) == 3


@pytest.mark.parametrize("name", ["actions", "von", "nach", "rate", "p"])
def test_a_reward_named_like_another_column(read, name):
    chain = read((EXPORTED / "count.csv").read_text().replace("count", name))
    assert mg.expected_reward(chain, "play", reward=name, exact=True).value == 7


def test_a_state_without_rates():
    chain = mg.read(EXPORTED / "rates.csv", rates=True)
    assert len(chain) == 3 and time(chain) == 0.5
