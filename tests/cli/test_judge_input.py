"""A judge's input gives its cases however it is spaced, and damage to it is named by its line."""

from fractions import Fraction as F

import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovgames as mg

ZOJ, DICEY = type(mg.load("zoj3329")), type(mg.load("uva12763"))
FACE = st.integers(1, 6)
SPACE = st.sampled_from([" ", "  ", "\t", "\n", "\r\n", " \n\n"])
NO_NUMBER = st.sampled_from(["x", "1.5", "1,2", "1/2", "1e3", "²", "٣", "-", "\0"])


@st.composite
def zoj_case(draw):
    faces = draw(st.tuples(*[st.integers(2, 6)] * 3))
    return draw(st.integers(0, 500)), faces, tuple(draw(st.integers(1, k)) for k in faces)


def spaced(data, words):
    start = data.draw(st.sampled_from(["", "\ufeff", "\n"]))
    return start + "".join(f"{word}{data.draw(SPACE)}" for word in words)


def zoj_words(cases):
    return [len(cases), *(word for n, faces, reset in cases for word in (n, *faces, *reset))]


@given(st.lists(zoj_case(), max_size=3), st.data())
def test_judge_input(cases, data):
    games = ZOJ.read_cases(spaced(data, zoj_words(cases)))
    assert [(game.n, game.faces, game.reset) for game in games] == cases


@given(
    st.lists(
        st.tuples(st.sampled_from("AaBb"), st.tuples(*[st.tuples(*[FACE] * 6)] * 3)), max_size=2
    ),
    st.data(),
)
def test_judge_input_with_words(cases, data):
    words = [word for first, dice in cases for word in (first, *sum(dice, ()))]
    games = DICEY.read_cases(spaced(data, [len(cases), *words]))
    assert [(game.first, game.dice) for game in games] == [(a.upper(), dice) for a, dice in cases]


@given(st.lists(zoj_case(), min_size=1, max_size=3), NO_NUMBER, st.data())
def test_damaged_judge_input_is_refused_by_its_line(cases, damage, data):
    words = zoj_words(cases)
    place = data.draw(st.integers(0, len(words) - 1))
    before, after = words[:place], words[place + 1 :]
    for lines, message in [
        ([*before, damage, *after], f"line {place + 1}\\b.* must be a whole number"),
        (before, "the input ends where"),
        ([*words, damage], f"line {len(words) + 1}: .* follows the last"),
    ]:
        with pytest.raises(mg.MarkovGamesError, match=message):
            list(ZOJ.read_cases("\n".join(map(str, lines))))


def test_the_command_answers_each_case(run):
    # With a goal of 0, only the reset, 1 roll in 8 or in 216, fails to end the game.
    done = run("judge zoj3329", stdin="2\r\n0 2 2 2 1 1 1\r\n0 6 6 6 1 1 1\r\n")
    answers = [F(line) for line in done.stdout.split()]
    assert answers == [round(F(8, 7), 15), round(F(216, 215), 15)]
