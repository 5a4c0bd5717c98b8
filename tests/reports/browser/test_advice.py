"""The advice box, in real browsers."""

import enum
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import markovgames as mg
from markovgames.reports.effort import PAGE

MARKUP = '</script><img src=x onerror="window.ran=1">\'&amp;'
CHOICE = ".verdict b"


def enter(tab, **fields):
    for name, text in fields.items():
        tab.type(f'.advice [name="{name.replace("_", " ")}"]', str(text))


def pick(tab, name, label):
    """Click a button of a field's."""
    box = f'.fields > div:has([name="{name}"])'
    (button,) = (each for each in tab.all(f"{box} button") if each.accessible_name == label)
    tab.reveal(box)
    button.click()


def test_the_advice_agrees_with_best_play_however_a_number_is_typed(show):
    tab = show(mg.report("pig", players=1, goal=30))
    policy = mg.optimal_play(mg.load("pig", players=1, goal=30)).policy
    assert {policy[0, total] for total in (13, 14, 19, 20)} == {"roll", "hold"}
    for typed in ("13", "014", "19.0", "0020"):
        enter(tab, total=typed)
        assert tab.text(CHOICE) == policy[0, int(float(typed))]
    assert tab.texts(".map .legend span") == ["roll", "hold"]
    tab.driver.refresh()
    assert tab.value(".advice [name=total]") == "0020"
    enter(tab, total=30)
    assert "never reaches" in tab.text(".verdict")


def test_worths_that_are_left_out_are_said_to_be(show, monkeypatch):
    monkeypatch.setattr("markovgames.sweeps.sliders.PAGE", replace(PAGE, valued_states=10))
    tab = show(mg.report("pig", players=1, goal=30))
    policy = mg.optimal_play(mg.load("pig", players=1, goal=30)).policy
    for total in (13, 14, 19, 20):
        enter(tab, total=f"0{total}")
        assert tab.text(CHOICE) == policy[0, total]
    assert not tab.all(".verdict td") and "each choice is worth is left out" in tab.text("main")


def test_a_list_in_any_order_is_the_same_position(show):
    tab = show(mg.report("shut_the_box", tiles=4))
    for typed in ("4, 1, 3", "(3 4 1)", "143"):
        enter(tab, state=typed, roll=4)
        assert tab.text(CHOICE) == "take 4 or take 1 and 3"  # either leaves tiles that need a 4
    pick(tab, "state", "2")
    assert tab.value(".advice [name=state]") == "1, 2, 3, 4"


def test_a_tuple_whose_order_matters_is_not_sorted(show):
    class Swap(mg.Game):
        start = ("hand", (2, 1))

        def is_over(self, state):
            return state == "done"

        def step(self, state):
            ends = mg.Move("done", cost=state[1][0] ** 2)
            return mg.Choice(0, {"stop": ends, "swap": mg.Move(("hand", state[1][::-1]), cost=1)})

    tab = show(mg.report(Swap, minimize="cost"))
    assert tab.text(CHOICE) == "swap"
    enter(tab, part_2="1, 2")
    assert tab.text(CHOICE) == "stop"


class Weather(enum.Enum):
    FAIR = 1
    FOUL = 2


@dataclass(frozen=True)
class Pack:
    tools: frozenset
    weather: Weather


@dataclass(frozen=True)
class Camp:
    day: int
    pack: Pack


class Hike(mg.Game):
    """Leave one tool behind each day. A rope is worth 3 at the end, and a lamp 2."""

    start = Camp(0, Pack(frozenset({"long rope", "lamp", "map"}), Weather.FAIR))

    def is_over(self, camp):
        return camp.day == 2

    def step(self, camp):
        def without(tool):
            packs = [Pack(camp.pack.tools - {tool}, weather) for weather in Weather]
            return {Camp(camp.day + 1, pack): "1/2" for pack in packs}

        return mg.Choice(0, {tool: without(tool) for tool in sorted(camp.pack.tools)})

    def payoff(self, camp):
        return 3 * ("long rope" in camp.pack.tools) + 2 * ("lamp" in camp.pack.tools)


def test_dataclasses_and_sets_get_a_control_for_each_field(show):
    tab = show(mg.report(Hike))
    assert tab.texts(".fields label") == ["day", "pack tools", "pack weather"]
    assert tab.text(".verdict p") == "The best choice is a tie: lamp or map"
    pick(tab, "pack tools", "long rope")
    assert "never reaches" in tab.text(".verdict")
    tab.click(".verdict button")  # it offers day 1, the only one with two tools
    pick(tab, "pack weather", "FOUL")
    assert tab.texts(".verdict td") == ["map", "2", "lamp", "0"]
    enter(tab, pack_tools="{'long rope', 'Lamp'}")
    assert tab.text(CHOICE) == "lamp"
    assert not re.search(r"frozenset|Pack\(|Weather\.", tab.text("main"))


def test_dice_are_picked_and_a_number_is_called_an_option(show):
    class Keep(mg.Game):
        """Score one of three dice."""

        start = 0

        def is_over(self, score):
            return score > 0

        def step(self, score):
            pool = mg.d(6).pool(3)
            return pool.map(lambda dice: mg.Choice(0, {face: mg.Move(face) for face in dice}))

        def payoff(self, score):
            return score

    tab = show(mg.report(Keep), width=340)
    for face in (5, 2, 2):
        pick(tab, "roll", f"add {face}")
    assert tab.texts(".verdict td") == ["option 5", "5", "option 2", "2"]
    pick(tab, "roll", "remove 5")
    pick(tab, "roll", "add 3")
    assert tab.text(CHOICE) == "option 3"


def test_the_second_player_gets_their_own_worths(show):
    tab = show(mg.report("pig", goal=4))
    values = mg.optimal_play(mg.load("pig", goal=4)).action_values((1, 0, 0, 2))
    pick(tab, "player", "second player")
    enter(tab, total=2)
    assert tab.text(".verdict p") == "The second player's best choice is roll"
    mine = [f"{100 * (1 - values[action]):.2f}%" for action in ("roll", "hold")]
    assert tab.texts(".verdict td") == ["roll", mine[0], "hold", mine[1]]
    assert not re.search(r"(?i)(?<!first )(?<!second )(?<!third )player \d", tab.text("main"))


def test_three_seats_have_one_naming(show):
    tab = show(mg.report("pig", goal=3, players=3))
    assert tab.texts(".shares span") == ["first player", "second player", "third player"]
    pick(tab, "player", "third player")
    assert tab.text(".verdict p").startswith("The third player's best choice")
    assert not re.search(r"(?i)(?<!first )(?<!second )(?<!third )player \d", tab.text("main"))


def test_names_stay_text(show):
    @dataclass(frozen=True)
    class Named(mg.Game):
        word: str = MARKUP
        start = MARKUP

        def is_over(self, state):
            return state != MARKUP

        def step(self, state):
            return mg.Choice(0, {MARKUP: {MARKUP: 0.5, MARKUP + "1": 0.25, MARKUP + "2": 0.25}})

        def default_objective(self):
            return {"minimize": "time"}

    Named.__doc__ = MARKUP
    tab = show(mg.report(Named, word=[MARKUP, "b"], title=MARKUP, workers=0))
    tab.click("#pin")
    tab.driver.refresh()
    for selector in ("h1", ".lead", "output", CHOICE):
        assert tab.text(selector) == MARKUP
    assert tab.value(".advice input") == tab.driver.title == MARKUP
    assert (tab.all("img"), tab.run("return window.ran")) == ([], None)


class Fight(NamedTuple):
    hero: int
    ogre: int
    potion: bool


@dataclass(frozen=True)
class Duel(mg.Game):
    ogre: int = 5

    @property
    def start(self):
        return Fight(4, self.ogre, True)

    def is_over(self, fight):
        return min(fight.hero, fight.ogre) == 0

    def step(self, fight):
        hit, miss = fight._replace(ogre=fight.ogre - 1), fight._replace(hero=fight.hero - 1)
        drink = {"drink": mg.Move(Fight(4, fight.ogre, False))} if fight.potion else {}
        return mg.Choice(0, {"strike": {hit: "1/2", miss: "1/2"}, **drink})

    def payoff(self, fight):
        return int(fight.ogre == 0)


def test_the_advice_follows_the_sliders_until_a_position_is_entered(show):
    tab = show(mg.report(Duel, ogre=[3, 5], workers=0))
    tab.slide("ogre", 0)
    assert tab.value(".advice [name=ogre]") == "3"
    enter(tab, hero=1)
    tab.slide("ogre", 1)
    assert tab.value(".advice [name=ogre]") == "3"
    assert tab.text(CHOICE) == "drink"
    assert len(tab.all(".map .legend span")) == 2
    pick(tab, "potion", "no")
    assert tab.text(".verdict .chosen") == "strike 12.5%"  # three hits running


def test_simultaneous_choices_are_mixes_in_percent(show):
    class Penalty(mg.Game):
        """A shot scores unless the keeper dives its way; half of those to the right go wide."""

        start = "spot"

        def is_over(self, state):
            return state != "spot"

        def step(self, state):
            right = {"goal": "1/2", "miss": "1/2"}
            shots = {("left", "left"): "miss", ("left", "right"): "goal"}
            return mg.Simultaneous(shots | {("right", "left"): right, ("right", "right"): "miss"})

        def payoff(self, state):
            return int(state == "goal")

    tab = show(mg.report(Penalty))
    assert tab.texts(".verdict p") == [
        f"The {seat} player's best choice is a random mix" for seat in ("first", "second")
    ]
    assert tab.texts(".verdict .chosen") == [
        *("left 33.3% 33.33%", "right 66.7% 33.33%"),
        *("left 66.7% 66.67%", "right 33.3% 66.67%"),
    ]


def test_a_game_with_too_many_positions_gets_advice_for_its_opening_turn(show, monkeypatch):
    class Sums(mg.Game):
        """Twice, roll two dice with one reroll, and score their sum."""

        start = 0

        def is_over(self, turn):
            return turn == 2

        def step(self, turn):
            dice = mg.d(6).keep_and_reroll(2, rolls=2)
            return dice.map(lambda faces: mg.Move(turn + 1, score=sum(faces)))

    monkeypatch.setattr("markovgames.sweeps.sliders.PAGE", replace(PAGE, advised_states=30))
    tab = show(mg.report(Sums, maximize="score"), width=340)
    assert tab.texts(".fields label") == ["roll"] and "opening turn" in tab.text("main")
    for face in (6, 2):
        pick(tab, "roll", f"add {face}")
    assert tab.texts(".verdict tr")[1:3] == ["keep 6 18", "keep them all 16.5"]  # 8.5 a turn
    assert tab.text(".headlines b") == "17" and tab.all(".histogram .bar")
