"""Sliders, pinning and links, in real browsers."""

from dataclasses import dataclass

import pytest

import markovgames as mg

ATTACKER = 'main .shares [data-key="attacker"] b'


def attacker_wins(attackers, defenders):
    game = mg.load("risk", attackers=attackers, defenders=defenders)
    return 100 * mg.hitting_probability(game, target="attacker").value


@dataclass(frozen=True)
class Wait(mg.Game):
    """Roll a die until it shows a 1. A die of one side ends at once, and pays nothing."""

    sides: int = 2
    start = "waiting"

    def is_over(self, state):
        return state != "waiting"

    def step(self, state):
        if self.sides == 1:
            return {"at once": 1}
        return mg.d(self.sides).map(lambda face: mg.Move("done" if face == 1 else state, cost=2))


@pytest.fixture(scope="module")
def wait():
    return mg.report(Wait, sides=[1, 2, 100], workers=0)


def test_a_slider_shows_the_solvers_numbers(show, risk):
    tab = show(risk)
    tab.slide("attackers", 1)
    tab.slide("defenders", 0)
    assert tab.text(ATTACKER) == "41.7%"  # 5/12
    tab.slide("attackers", 4)
    tab.slide("defenders", 2)
    assert tab.texts("output") == ["4", "5"]
    assert tab.text(ATTACKER) == f"{attacker_wins(4, 5):.1f}%"


def test_a_pinned_setting_stays_beside_another_with_the_difference(show, risk):
    tab = show(risk)
    tab.click("#pin")
    tab.slide("attackers", 3)
    now, was = attacker_wins(3, 2), attacker_wins(2, 2)
    assert tab.text(ATTACKER) == f"{now:.1f}% Pinned: {was:.1f}% (now {now - was:.1f} points more)"
    assert tab.text("#pinned") == "Pinned: attackers 2, defenders 2"
    assert (
        tab.texts(".headlines .was")[1] == f"Pinned: Most likely winner: defender {100 - was:.1f}%"
    )
    tab.click("#pin")
    assert not tab.all("main .was")


def test_a_reload_or_a_copied_link_gives_the_same_view(show, risk):
    tab = show(risk)
    tab.slide("defenders", 2)
    tab.click("#pin")
    tab.slide("attackers", 4)
    tab.type(".question input", "3")
    view, link = tab.text("body"), tab.driver.current_url
    tab.driver.refresh()
    assert tab.text("body") == view and "Pinned: attackers 2, defenders 5" in view
    tab.open(link, 1000)
    assert tab.text("body") == view and tab.value(".question input") == "3"
    tab.open(link.partition("#")[0] + "#attackers=99&defenders=1&pin.attackers=x", 1000)
    assert tab.texts("output") == ["2", "1"] and not tab.all("main .was")


def test_games_of_unlike_lengths_share_their_bars(show, wait):
    tab = show(wait)
    tab.click("#pin")
    tab.slide("sides", 2)
    tab.press(".histogram svg", "HOME")
    assert tab.text(".tip").startswith("1 to 9: 8.65% (pinned: 99.8%)")  # 1 - 0.99^9, 1 - 0.5^9
    heights = [tab.box(f".histogram {each}")["height"] for each in (".bar", "path.was")]
    assert heights[0] / heights[1] == pytest.approx(8.65 / 99.8, rel=0.05)
    tab.click("#pin")
    tab.click("#pin")
    tab.slide("sides", 1)
    tab.press(".histogram svg", "HOME", "RIGHT")
    assert tab.text(".tip").startswith("10 to 19: about 0.195% (pinned: 8.73%)")


def test_pinned_figures_stay_where_a_setting_fails(show, risk):
    tab = show(risk)
    tab.click("#pin")
    tab.slide("attackers", 0)
    assert "Attackers must be at least 1" in tab.text("[role=alert]")
    assert tab.text(ATTACKER) == f"– Pinned: {attacker_wins(2, 2):.1f}%"
    assert len(tab.all(".histogram path.was")) == 1 and not tab.all(".histogram .bar")
    tab.click("#pin")
    assert not tab.find("#pin").is_enabled()


def test_pinned_figures_stay_where_a_setting_lacks_a_part(show, wait):
    tab = show(wait)
    tab.click("#pin")
    tab.slide("sides", 0)
    assert tab.text('[data-key="expected cost"] b') == "– Pinned: 4"
    assert tab.text(".headlines .was") == "Pinned: 2 turns (now 1 less)"


def test_an_outcome_that_one_setting_lacks_has_no_chance_there(show):
    @dataclass(frozen=True)
    class Roll(mg.Game):
        sides: int = 2
        start = 0

        def is_over(self, face):
            return face > 0

        def step(self, face):
            return mg.d(self.sides)

    tab = show(mg.report(Roll, sides=[2, 4], workers=0))
    tab.click("#pin")
    tab.slide("sides", 1)
    assert tab.text('li[data-key="4"] b') == "25% Pinned: 0% (now 25 points more)"
    tab.click("#pin")
    tab.click("#pin")
    tab.slide("sides", 0)
    assert tab.text('li[data-key="4"] b') == "0% Pinned: 25% (now 25 points less)"


def test_a_page_opens_at_the_games_own_setting_or_in_the_middle(show):
    page = mg.report("risk", attackers=[1, 2, 10, 11, 12, 13], defenders=range(1, 3), workers=0)
    assert show(page).texts("output") == ["10", "2"]


def test_it_works_in_a_notebooks_frame(show, risk):
    tab = show(f'<head><meta charset="utf-8"></head>{risk._repr_html_()}')
    tab.driver.switch_to.frame(0)
    tab.click("#pin")
    tab.slide("attackers", 4)
    assert tab.text(ATTACKER).startswith(f"{attacker_wins(4, 2):.1f}% Pinned")
