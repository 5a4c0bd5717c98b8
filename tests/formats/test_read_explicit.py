"""The explicit files of PRISM and Storm."""

from fractions import Fraction as F

import pytest

import markovgames as mg
from data_files import CHOICES, PRISM, STORM


@pytest.fixture
def read(tmp_path):
    def read(files, **options):
        for ending, text in files.items():
            name = ending if ending.startswith("m") else f"m.{ending}"
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return mg.read(tmp_path / "m.tra", **options)

    return read


def reward(chain, name):
    return mg.expected_reward(chain, reward=name, exact=True).value


@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda t: t.replace("\n", " \r\n\r\n").encode("utf-16"),
        lambda t: t.replace(" ", "\t").rstrip(),
        lambda t: "# made by hand\n" + t + "# the end\n",
        lambda t: t.replace("dtmc", "DTMC").replace("1 1 .5", "1 1 5E-1 tick # waits"),
        lambda t: t.replace("4 5", "4 7").replace("1 1 .5", "1 1 .2\n2 1 0\n1 1 .3"),
    ],
)
@pytest.mark.parametrize("files", [PRISM, STORM])
def test_both_dialects(read, files, saved):
    chain = read({ending: saved(text) for ending, text in files.items()})
    assert chain.start == 1 and list(chain.states) == [0, 1, 2, 3]
    assert mg.expected_time(chain, exact=True).value == F(5, 2)
    assert mg.hitting_probability(chain, target="won", exact=True).value == F(1, 2)


def test_the_start_without_one_init(read):
    assert read({"tra": STORM["tra"]}).start is None
    assert read({"tra": PRISM["tra"]}).start == 0
    assert read({"lab": '0="init"\n0: 0\n1: 0\n'}).start is None


def test_variables_name_states(read):
    chain = read(PRISM | {"sta": "(x,b)\n0:(0,false)\n1:(1,false)\n2:(2,true)\n3:(-3,true)\n"})
    assert mg.hitting_probability(chain, (0, False), "(-3, true)").value == 1


def test_prism_rewards_are_found_by_name_and_number(read):
    chain = read(
        PRISM
        | {
            "m1.srew": '# Reward structure "fuel"\n4 2\n0 10\n1 0.1\n',
            "m1.trew": '# Reward structure "fuel"\n4 1\n1 1 -3\n',
            "m2.trew": "4 1\n1 2 7\n",
            "m3.tra": "1 0\n",
            "m3.srew": "1 0\n",  # another model's
        }
    )
    assert (reward(chain, "fuel"), reward(chain, "2")) == (5 + F(2, 10) - 3, F(7, 2))


def test_storm_rewards_add_up_unless_they_count_the_same_moves(read):
    chain = read(STORM | {"state.rew": "1 1\n", "trans.rew": "0 3 4\n", "none.state.rew": ""})
    assert [reward(chain, name) for name in ("reward", "reward.state", "none")] == [4, 2, 0]
    assert reward(read({"trans.rew": "1 0 1\n1 1 1\n1 2 1\n"}), "reward") == 4
    flips = {"flips.state.rew": "1 1\n", "flips.trans.rew": "1 0 1\n1 1 1\n1 2 1\n"}
    assert (
        reward(read({name: text.replace(" 1\n", " 3\n") for name, text in flips.items()}), "flips")
        == 12
    )
    with pytest.warns(UserWarning, match="count the same moves"):
        assert reward(read(flips), "flips") == 2


@pytest.mark.parametrize("head", ["3 4 7\n", "mdp\n"])
def test_choices(read, head):
    chain = read({"tra": head + CHOICES, "trans.rew": "0 0 0 9\n0 0 2 9\n0 2 1 9\n0 1 2 1\n"})
    slowest = mg.optimal_play(chain, 0, maximize="time", exact=True)
    cheapest = mg.optimal_play(chain, 0, minimize="reward", exact=True)
    assert (slowest.value, slowest.policy[0], cheapest.value) == (4, "go#1", 1)
    assert mg.optimal_play(chain, 0, minimize="time", exact=True).value == 2
    assert {data["action"] for data in chain.graph()[0].values()} == {"go#0", "go#1", 2}


def test_a_reward_named_time_can_be_optimised(read):
    files = {"tra": "3 4 7\n" + CHOICES, "srew": '# Reward structure "time"\n3 1\n0 5\n'}
    with pytest.warns(UserWarning, match="'time.reward'"):
        chain = read(files)
    assert mg.optimal_play(chain, minimize="time.reward", exact=True).value == F(15, 2)


def test_rows_are_good_to_five_decimals(read):
    chain = read({"tra": "2 2\n0 0 0.666666\n0 1 0.333333\n"})
    assert mg.expected_time(chain, exact=True).value == 3
    with pytest.raises(mg.MarkovGamesError, match="line 2.*0.9999, not 1.*--normalize"):
        read({"tra": "2 2\n0 0 0.6666\n0 1 0.3333\n"})
    assert mg.expected_time(read({}, normalize=True), exact=True).value == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"tra": "1000000000000 1\n0 1 1\n"}, "line 1: 1,000,000,000,000 states.*limit"),
        ({"tra": "dtmc\n0 1000000000000 1\n"}, "line 2.*limit"),
        ({"tra": "2 1000000000000\n0 1 1\n"}, "announces 1,000,000,000,000 lines, but 1"),
        ({"tra": "2 1\n0 1 1e999999999\n"}, "line 2.*exponent"),
        ({"tra": "2 1\n0 2 1\n"}, "line 2: there is no state 2"),
        ({"tra": "2 1\n0 -1 1\n"}, "line 2: the target must be a number from 0"),
        ({"tra": "2 1\n0 1 [0.5,1]\n"}, "line 2.*interval"),
        ({"tra": "2 1\n0 1 [0.5, 1]\n"}, "line 2.*interval"),
        ({"tra": "2 1\n0 0 1 1\n"}, "line 2: expected 'source target probability'"),
        ({"tra": "2 2 1\n0 0 1 1\n"}, "announces 2 choices"),
        ({"tra": "mdp\n0 0 1 1\n0 1 1 0\n"}, "line 3.*sum to 0"),
        ({"tra": "ma\n0 0 1 1\n"}, "continuous time with choices"),
        ({"tra": "# Transitions (POMDP)\n2 1 1\n0 0 1 1\n"}, "'pomdp' is not supported"),
        ({"tra": "0 1 0.5\n0 0 0.5\n"}, "line 1: expected the numbers"),
        ({"lab": '0="init"\n9: 0\n'}, "m.lab: line 2: '9' is none of the 4 states"),
        ({"lab": '0="init"\n1: 4\n'}, "m.lab: line 2: the label '4' is not declared"),
        ({"srew": "7 0\n"}, "m.srew: line 1: this is for 7 states"),
        ({"trew": "4 1\n0 1 5\n"}, "m.trew: line 2: the model has no such move"),
        ({"srew": "4 2\n0 1\n0 2\n"}, "m.srew: line 3: .*different reward"),
    ],
)
def test_faults_are_named_with_their_place(read, files, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        read(PRISM | files)


REPAIRS = "0 1 0.01\n1 0 0.5\n1 2 0.02\n2 2 1\n"


@pytest.mark.parametrize(
    ("head", "options"),
    [("# Transitions (CTMC)\n3 4\n", {}), ("ctmc\n", {}), ("3 4\n", {"rates": True})],
)
def test_continuous_time(read, head, options):
    files = {"tra": head + REPAIRS, "up.state.rew": "0 3\n", "fixes.trans.rew": "1 0 1\n"}
    chain = read(files | {"lab": '0="init"\n0: 0\n'}, **options)
    assert chain.continuous and mg.expected_time(chain, exact=True).value == 2650
    assert (reward(chain, "up"), reward(chain, "fixes")) == (7800, 25)


def test_rates_that_do_not_say_so(read):
    with pytest.raises(mg.MarkovGamesError, match="--rates") as caught:
        read({"tra": "3 4\n" + REPAIRS})
    assert "normalize" not in str(caught.value)
    with pytest.warns(UserWarning, match="--rates"):
        read({"tra": "3 3\n0 1 2\n1 0 3\n1 2 1\n"}, normalize=True)


def test_a_self_loop_in_continuous_time_only_pays(read):
    with pytest.warns(UserWarning, match="per unit of time"):
        chain = read({"tra": "2 2\n0 0 6\n0 1 2\n", "trew": "2 1\n0 0 5\n"}, rates=True)
    assert mg.expected_time(chain, exact=True).value == F(1, 2) and reward(chain, "reward") == 15


def test_rewards_go_to_the_lines_of_a_pair_in_turn(read):
    chain = read({"tra": "2 2\n0 1 .25 a\n0 1 .75 b\n", "trew": "2 2\n0 1 4\n0 1 8\n"})
    assert reward(chain, "reward") == 7
