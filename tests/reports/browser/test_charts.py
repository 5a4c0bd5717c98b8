"""Charts, tables and the state graph, in real browsers."""

import itertools
import math
import re

import networkx as nx
import pytest

import markovgames as mg


def within(tab, number):
    tab.type(".question input", str(number))
    return tab.text(".question b")


def wait(chance):
    return mg.report(mg.Chain.from_matrix([[1 - chance, chance], [0, 1]]), start=0)


def test_the_reader_asks_for_any_number_of_turns(show):
    tab = show(mg.report("snakes"))
    assert [within(tab, n) for n in (50, 50.5, 6, -1, 5000)] == [
        "75.9%",
        "75.9%",
        "0%",
        "0%",
        "over 99.9%",
    ]


@pytest.mark.parametrize("continuous", [False, True])
def test_a_long_game_is_answered_between_the_entries_of_its_table(show, continuous):
    rates = mg.Chain.from_rates([[0, 1e-6], [0, 0]])
    tab = show(mg.report(rates, start=0) if continuous else wait(1e-6))
    for time in (123_457, 1_000_001, 3_141_593):
        assert within(tab, time).removeprefix("about ") == f"{-100 * math.expm1(-time / 1e6):.1f}%"
    assert re.fullmatch(r"(under|between .* and) 0\.0\d+%", within(tab, 3))


def test_games_that_never_end_count_as_not_over(show):
    trap = [[0.5, 0.25, 0.25, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    tab = show(mg.report(mg.Chain.from_matrix(trap), start=0))
    assert [within(tab, n) for n in (2, 1000)] == ["37.5%", "50%"]


def test_bars_tell_their_chances_to_the_keyboard_and_the_pointer(show):
    tab = show(wait(0.25))
    tab.press(".histogram svg", "HOME", "RIGHT")
    assert tab.text(".tip") == "exactly 2: 18.8% 2 or less: 43.8%"
    tab.point(".histogram .bar")
    assert tab.text(".tip") == "exactly 1: 25% 1 or less: 25%"


def test_the_first_and_last_bar_hold_only_what_can_happen(show):
    """A game of 3 to 152 turns, each as likely."""
    line = nx.DiGraph(start="start")
    line.add_edges_from((("start", n) for n in range(2, 152)), probability=1 / 150)
    line.add_edges_from(((n, n - 1) for n in range(1, 152)), probability=1)
    tab = show(mg.report(line))
    tab.press(".histogram svg", "HOME")
    assert tab.text(".tip") == "exactly 3: 0.667% 3 or less: 0.667%"
    tab.press(".histogram svg", "END")
    assert tab.text(".tip") == "exactly 152: 0.667% 152 or less: 100%"
    assert [within(tab, n) for n in (151, 152)] == ["99.3%", "100%"]


def test_only_a_certain_outcome_reads_as_certain(show):
    assert show(mg.report("pig", players=1, goal=11)).texts(".shares b") == ["100%"]
    lopsided = show(mg.report("risk", attackers=150, defenders=1))
    assert lopsided.text(".shares b") == "over 99.9%"


@pytest.mark.parametrize("across", [0.2, 0.5, 0.95])
def test_a_phone_shows_the_whole_read_out(show, risk, across):
    tab = show(risk, width=340)
    tab.click("#pin")
    tab.slide("attackers", 4)
    tab.point(".histogram svg", across)
    box = tab.box(".tip")
    assert "pinned" in tab.text(".tip")
    assert 0 <= box["left"] < box["right"] <= 340 and 0 <= box["top"] < box["bottom"] <= 700
    on_top = """const tip = document.querySelector('.tip'); tip.style.pointerEvents = 'auto';
        return document.elementFromPoint(arguments[0] + 9, arguments[1] + 9) === tip"""
    assert tab.run(on_top, box["left"], box["top"])
    assert tab.run("return document.documentElement.scrollWidth") <= 340


def test_a_graph_of_thirty_states_has_whole_names_that_fit_and_stay_apart(show):
    names = [f"Waiting for the ferry at landing number {n}" for n in range(29)] + ["W" * 150]
    graph = nx.DiGraph(start=names[0])
    for n in range(29):
        graph.add_edge(names[n], names[n + 1], probability=0.75)
        graph.add_edge(names[n], names[n // 2], probability=0.25)
    tab = show(mg.report(graph), width=340)
    nodes = tab.run("""return [...document.querySelectorAll('[data-node]')].map((node) => ({
        text: [...node.querySelectorAll('text')].map((line) => line.textContent).join(''),
        box: (({x, y, width, height}) => [x, y, width, height])(node.getBBox()),
        fits: node.getBBox().width <= node.querySelector('rect').getBBox().width + 0.1}))""")
    assert {node["text"].replace(" ", "") for node in nodes} == {n.replace(" ", "") for n in names}
    assert all(node["fits"] for node in nodes)
    for (x, y, w, h), (X, Y, W, H) in itertools.combinations((node["box"] for node in nodes), 2):
        assert x + w <= X or x >= X + W or y + h <= Y or y >= Y + H
    assert tab.run("return document.documentElement.scrollWidth") <= 340


def test_each_column_of_a_table_by_state_says_what_it_counts(show):
    walk = mg.Chain.from_matrix([[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [0, 0, 0, 1]])

    def from_state_1(**keywords):
        tab = show(mg.report(walk, **keywords))
        return dict(zip(map(str.lower, tab.texts("th")), tab.texts("tbody tr:nth-child(2) td")))

    timed = from_state_1(horizon=2)
    assert timed["average length in steps, with no time limit"] == "2"
    assert timed["chance of ending in 3, within 2 steps"] == "25%"
    given = from_state_1(given=3)
    assert given["average length in steps, if it has the given ending"] == "2.67"
    assert given["chance of ending in 3, over all runs"] == "33.3%"


def test_colours_follow_the_medium(show, driver):
    if driver.name == "firefox":
        pytest.skip("only Chromium emulates media")
    tab = show(wait(0.5))

    def ink(media, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})
        return tab.run("return getComputedStyle(document.body).color")

    assert ink("screen", "dark") != ink("print", "dark") == ink("screen", "light")
