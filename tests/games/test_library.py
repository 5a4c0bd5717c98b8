"""The bundled games, against published and independently computed answers."""

import math
from fractions import Fraction as F
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import markovgames as mg
from markovgames.plugins import finding
from markovgames.plugins.parameters import parse_parameters
from markovgames.testing import check_game

BUNDLED = [
    name
    for name, entries in finding.registered().items()
    if entries[0].value.startswith("markovgames_games.")
]


def mean(name, /, **parameters):
    return mg.expected_time(mg.load(name, **parameters), exact=True, solver="generic").value


def chance(name, target, /, **parameters):
    return mg.hitting_probability(mg.load(name, **parameters), target=target, exact=True).value


@pytest.mark.parametrize("name", sorted({*BUNDLED} - {"yahtzee_full"}))
def test_every_game_passes_its_check(name):
    small = {"pig": {"goal": 20}, "ur": {"pieces": 1}, "farkle": {"goal": 100}}
    game = mg.load(name, **(small | {"goofspiel": {"cards": 3}}).get(name, {}))
    assert {"traps", "determinism"} <= {
        each.check for each in check_game(game) if each.status == "ok"
    }


def test_every_game_is_registered_and_in_the_table():
    root = Path(__file__).parents[2]
    assert set(BUNDLED) == {p.stem for p in (root / "games/markovgames_games").glob("[!_]*.py")}
    page = (root / "docs/games.md").read_text("utf-8")
    assert [name for name in BUNDLED if f"`{name}`" not in page] == []


def test_chutes_and_ladders():
    assert mean("snakes") == F(
        225837582538403273407117496273279920181931269186581786048583,
        5757472998140039232950575874628786131130999406013041613400,
    )
    longer = mg.load("snakes").jumps | {79: 81}
    assert float(mean("snakes", jumps=longer)) == pytest.approx(41.948742209487301, rel=1e-15)
    assert mg.time_distribution(mg.load("snakes")).shortest() == 7


def test_two_players_of_chutes_and_ladders():
    race = mg.race(mg.load("snakes"), players=2)
    assert race.win_probabilities[0] == pytest.approx(0.50791159386993268, rel=1e-13)
    assert race.expected_moves == pytest.approx(52.154001690224369, rel=1e-13)


def test_another_board():
    text = (
        "2:19,4:14,8:31,16:6,21:42,28:84,36:44,48:26,49:10,51:67,56:53,62:18,64:60,71:91,80:100,"
        "87:24,93:73,95:75,98:78"
    )
    board = parse_parameters(finding.game_class("snakes"), {"jumps": text})
    assert float(mean("snakes", **board)) == pytest.approx(39.8592604644135, rel=1e-14)
    length = mg.time_distribution(mg.load("snakes", **board))
    assert length.std() == pytest.approx(25.9648689124024, rel=1e-13)
    assert (length.median(), length.mode(), length.shortest()) == (33, 22, 6)


def test_overshoot_rules():
    # On 3 squares with a d3. Staying: each turn ends with chance 1/3, and so it does bouncing.
    assert mean("snakes", size=3, jumps={}, die=3) == 3
    assert mean("snakes", size=3, jumps={}, die=3, overshoot="win") == F(16, 9)
    game = mg.load("snakes", overshoot="bounce")
    assert dict(game.step(97)) == {78: F(1, 3), 99: F(1, 3), 100: F(1, 6), 97: F(1, 6)}


def test_jumps_chain_unless_told_not_to():
    board = {"size": 8, "jumps": {2: 4, 4: 5, 7: 8}, "overshoot": "win"}
    assert mean("snakes", **board) == F(1519, 648)  # HDU 4405
    assert mg.load("snakes", **board, chained=False).step(0)[4] == F(1, 6)


def test_cherry_o():
    assert mean("cherry_o") == F(494813746, 31313403)
    assert mg.time_distribution(mg.load("cherry_o")).cdf(40) == pytest.approx(0.949879, abs=5e-7)


def test_risk():
    assert chance("risk", "attacker", attackers=1, defenders=1) == F(5, 12)
    assert chance("risk", "attacker", attackers=1, defenders=2) == F(275, 2592)
    for armies, expected in ((5, 0.506202828999556), (10, 0.567592872135130)):
        won = chance("risk", "attacker", attackers=armies, defenders=armies)
        assert float(won) == pytest.approx(expected, rel=1e-14)


def test_craps():
    assert chance("craps", "win") == F(244, 495)
    assert mean("craps", play="hand") == F(1671, 196)


def test_yahtzee():
    assert mean("yahtzee") == F(191283, 17248)
    assert float(mean("yahtzee", dice=10)) == pytest.approx(15.294399075548723, rel=1e-15)


def test_death_saves():
    assert chance("death_saves", "survives") == F(4761, 8000)
    assert chance("death_saves", "dies", successes=1, failures=1, advantage=True) == F(81, 400)


def test_gacha():
    assert float(mean("gacha")) == pytest.approx(62.29733203963, abs=1e-11)
    assert mean("gacha", base=0.1, ramp=0, hard_pity=20) == 10 * (1 - F(9, 10) ** 20)


def test_patterns():
    assert mean("penney", patterns="55", faces="123456") == 42
    assert mean("penney", patterns=["56"], faces="123456") == 36
    assert chance("penney", "HTT") == F(7, 8)
    assert chance("penney", "HHT", patterns=("HHT", "TTT")) == F(7, 10)
    assert chance("penney", "HTH", patterns=("HTH", "T")) == 0


def test_coupon_collector():
    assert mean("coupon_collector") == F(147, 10)
    assert mg.time_distribution(mg.load("coupon_collector"), exact=True).var() == F(3899, 100)


def test_the_series_for_many_coupons_keeps_its_bound():
    n = 100_001
    result = mg.expected_time(mg.load("coupon_collector", kinds=n))
    truth = F(sum((n << 100) // k for k in range(1, n + 1)), 1 << 100)
    assert abs(F(result.value) / truth - 1) <= result.error_bound < 1e-14


def test_gamblers_ruin():
    assert mean("gamblers_ruin", stake=1, goal=4) == 3
    assert chance("gamblers_ruin", 0, stake=1, goal=4) == F(3, 4)
    assert chance("gamblers_ruin", 20, p=0.4) == 1 / (1 + F(3, 2) ** 10)


@pytest.mark.parametrize(
    ("name", "quantiles"),
    [("cherry_o", {0.25: 7, 0.5: 12, 0.75: 21, 0.95: 41}), ("gacha", {0.5: 76, 0.95: 81})],
)
def test_published_quantiles(name, quantiles):
    length = mg.time_distribution(mg.load(name))
    assert {q: length.ppf(q) for q in quantiles} == quantiles


def test_the_record_hand_of_craps():
    length = mg.time_distribution(mg.load("craps", play="hand"))
    assert 1 / length.sf(153) == pytest.approx(5.5902640718e9, rel=1e-10)


def test_an_unround_float_goes_to_the_generic_solver():
    game = mg.load("gamblers_ruin", stake=1, goal=3, p=(p := 1 / math.pi))
    result = mg.expected_time(game)
    assert result.solver == "generic"
    assert result.value == pytest.approx((1 + p) / (1 - p * (1 - p)), rel=1e-14)
    with pytest.raises(mg.MarkovGamesError, match="exact"):
        mg.expected_time(game, exact=True)


chances = st.fractions(0, 1, max_denominator=1000)
sizes = st.integers(1, 25)


@settings(max_examples=60)
@given(
    st.builds(
        lambda a, b, p: mg.load("gamblers_ruin", stake=a - 1, goal=a + b, p=p),
        sizes,
        sizes,
        chances.filter(lambda p: 0 < p < 1),
    )
    | st.builds(
        lambda b, r, s, h: mg.load("gacha", base=b, ramp=r, soft_pity=s, hard_pity=h),
        chances,
        chances,
        sizes,
        sizes,
    )
    | st.builds(lambda n: mg.load("coupon_collector", kinds=n), sizes)
    | st.builds(
        lambda p: mg.load("penney", patterns=p, faces="AABC"),
        st.text("ABC", min_size=1, max_size=8),
    )
)
def test_own_solvers_are_exact_and_keep_their_bounds(game):
    truth = mg.expected_time(game, exact=True, solver="generic").value
    result = mg.expected_time(game)
    assert result.solver != "generic"
    assert abs(F(result.value) - truth) <= F(result.error_bound) * truth
    assert mg.expected_time(game, exact=True).value == truth


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("snakes", {"size": 50}, "jumps"),
        ("snakes", {"jumps": {1: 2, 2: 1}}, "circle"),
        ("snakes", {"overshoot": "wrap"}, "overshoot"),
        ("snakes", {"die": "dF"}, "die"),
        ("cherry_o", {"cherries": 2.5}, "cherries"),
        ("risk", {"attackers": 0}, "attackers"),
        ("craps", {"play": "field"}, "play"),
        ("yahtzee", {"dice": 0}, "dice"),
        ("death_saves", {"failures": 0}, "failures"),
        ("gacha", {"base": 6}, "base"),
        ("penney", {"patterns": ("HX",)}, "HX"),
        ("penney", {"patterns": ("HHT", "HT")}, "tie"),
        ("penney", {"patterns": ("",)}, "length"),
        ("coupon_collector", {"kinds": -1}, "kinds"),
        ("gamblers_ruin", {"stake": 21}, "stake"),
        ("gamblers_ruin", {"p": math.nan}, "p, nan"),
    ],
)
def test_bad_parameters_are_named(name, parameters, message):
    with pytest.raises(mg.MarkovGamesError, match=message):
        mg.load(name, **parameters)


@pytest.mark.parametrize(("one_die", "published"), [(False, 0.071432), (True, 0.097614)])
def test_shut_the_box(one_die, published):
    play = mg.optimal_play(mg.load("shut_the_box", one_die=one_die))
    assert play.value == pytest.approx(published, abs=5e-7)
    assert mg.absorption_probabilities(play.chain, by="shut")[True] == pytest.approx(play.value)


def test_a_box_of_two_tiles():
    # A 3 shuts both. A 2 leaves the 1, which two dice cannot roll. Any other roll scores 3.
    play = mg.optimal_play(mg.load("shut_the_box", tiles=2), exact=True)
    scores = mg.absorption_probabilities(play.chain, by="score", exact=True)
    assert dict(scores) == {0: F(2, 36), 1: F(1, 36), 3: F(33, 36)}
    assert mg.expected_time(play.chain, exact=True).value == 1 + F(1, 36)


def test_left_center_right():
    chain = mg.explore(mg.load("left_center_right"))
    wins = mg.absorption_probabilities(chain, by="winner")
    assert dict(wins) == pytest.approx({0: 0.30684, 1: 0.32802, 2: 0.36514}, abs=5e-6)
    assert mg.expected_time(chain).value == pytest.approx(18.863, abs=5e-4)


def test_pig_for_three():
    values = mg.equilibrium(mg.load("pig", players=3, goal=20)).values
    assert values == pytest.approx([0.496378401396, 0.310008580887, 0.193613017717], abs=1e-11)


def test_ur():
    assert mg.optimal_play(mg.load("ur")).value == pytest.approx(0.518572907495, abs=1e-11)


@pytest.mark.parametrize(
    ("name", "parameters", "winners"),
    [
        ("uva12763", {}, {"A": F(15, 36), "B": F(17, 36), "tie": F(4, 36)}),
        ("uva12763", {"first": "B"}, {"B": F(15, 36), "A": F(17, 36), "tie": F(4, 36)}),
        ("pig", {"goal": 2}, {0: F(6, 7), 1: F(1, 7)}),
        ("risk", {"attackers": 1, "defenders": 1}, {"attacker": F(5, 12), "defender": F(7, 12)}),
        ("penney", {}, {"HTT": F(7, 8), "TTT": F(1, 8)}),
        ("gamblers_ruin", {"stake": 1, "goal": 4}, {"gambler": F(1, 4), "house": F(3, 4)}),
    ],
)
def test_who_wins(name, parameters, winners):
    chain = mg.explore(mg.load(name, **parameters))
    chain = mg.optimal_play(chain, exact=True).chain if chain.choices else chain
    assert dict(mg.absorption_probabilities(chain, by="winner", exact=True)) == winners


def test_named_states_equal_the_bare_tuples():
    game = mg.load("pig", goal=10)
    play = mg.optimal_play(game, start=(1, 4, 7, 0), exact=True)
    assert play.value == mg.optimal_play(game, exact=True)[1, 4, 7, 0]
    assert game.start._fields == ("player", "score", "other", "total")
