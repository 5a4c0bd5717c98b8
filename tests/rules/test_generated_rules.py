"""Rules written by Hypothesis give one chain, traced or plain."""

import linecache
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import count
from typing import NamedTuple

from hypothesis import given, reject, settings
from hypothesis import strategies as st

import markovgames as mg
from markovgames.chains.flattening import flattened
from markovgames.chains.models import as_chain
from markovgames.rules.trace.signals import Untraceable
from rule_games import contents, rules, traced

FORMS = [
    *(f"({{}} {operator} {{}})" for operator in "+ - * & | ^ < <= == != > and or".split()),  # noqa: SIM905
    *("({} // ({} or 3))", "({} % ({} or -5))", "({} << {} % 4)", "({} >> {} % 70)"),
    *("(-{})", "(not {})", "abs({})", "int({})", "bool({})", "({} ** 2)", "(type({}) is bool)"),
    *("min({}, {})", "max({}, {})", "({} if {} else {})", "({} < {} <= {})", "sum(({}, {}))"),
    *("sorted(({}, {}, {}))[1]", "(({}, {}) < ({}, 1))", "({} in ({}, 2))", "({}, {})[{} % 2]"),
    *("round({} / 4)", "int({} * 0.7)", "({} / 10 + 0.1 > {} * 0.1)", "(F({}, 3) < F(1, 2) * {})"),
    *("LIST[{} % 20 - 9]", "DICT.get({}, {})", "(({}, {}) in SET)", "len({{{}: 0, {}: 1}})"),
    *("len([x for x in ({}, {}, {}) if x > 0])", "sum(x * 2 for x in ({}, {}) if x != {})"),
    *("([x for x in ({}, {}) if x % 2] + [{}])[0]", "max([x for x in ({}, {}) if x], default={})"),
    *("len(frozenset(({} % 5, {} % 3)) - {{{} % 4}})", "({} % 6 in {{{} % 6, {} % 6}})"),
    *(
        "sorted(frozenset(({} % 5, 3, {} % 4)))[-1]",
        "cached({} % 4, {} % 3)[1]",
        "steps({} % 4, {})",
    ),
    *("Counter(({}, {}, 1))[{}]", "sum(some({}, {}, {}))", "({}, {}, 2)[: {} % 4].count(2)"),
    *("Pair({}, {})._replace(y={}).total", "tally({}, {}, {})", "next(some({}, {}, 1), {})"),
    *("sorted([({}, 1), ({}, 0)])[0][1]", "sum(i * x for i, x in enumerate(some({}, {}, {})))"),
]
STEPS = [
    "[((A, B), 0.25), ((B, b), 0.75)]",
    "[((A, b), N / 4), ((a, B), 1 - N / 4)]",
    "{(A, B): F(N, 4), (9, B): 1 - F(N, 4)}",
    "mg.d(3).map(lambda roll: ((A + roll) % 5, B))",
    "mg.d(3).map(lambda r: mg.d(N + 1).map(lambda s: (s, B)) if A > r else (wrap(A * r), b))",
    "(mg.d(2) * A).map(lambda y: mg.d(2).map(lambda roll: (y % 5, B if roll > 1 else 0)))",
    "[mg.Move((A, B), '1/3', N, gold=A), mg.Move((b, a), F(2, 3), fame=B / 3)]",
    "mg.Choice(N % 2, {A: {(B, a): 1}, 2: mg.d(2).map(lambda roll: (roll, B))})",
    "mg.d(2).map(lambda r: mg.Choice(0, {N: mg.Move((A, r), gold=B)}) if r > a else (B, r))",
    "mg.Choice(0, {k: ((A + k) % 5, B) for k in range(4) if k == N % 4 or k < A})",
    "[mg.Move((x, B), F(1, 1 + (A > 0) + (B > 0))) for x, t in ((0, 1), (1, A), (2, B)) if t > 0]",
    "mg.Simultaneous({(i, j): ((A * i) % 5, B * j) for i in range(1 + N % 2) for j in (0, 1)})",
    "mg.d(2).keep_and_reroll(1, rolls=2, player=N % 2).map(lambda dice: (dice[0], B))",
]
NAMES = {
    "mg": mg,
    "F": Fraction,
    "Counter": Counter,
    "NamedTuple": NamedTuple,
    "cache": cache,
    "LIST": [k * k % 11 - 4 for k in range(20)],
    "DICT": {k: 7 - k for k in range(-9, 40, 2)},
    "SET": {(k % 7 - 3, k % 4) for k in range(20)},
}
FILES = count()


def _joined(parts):
    three = st.tuples(parts, parts, parts)
    return st.builds(lambda form, operands: form.format(*operands), st.sampled_from(FORMS), three)


leaves = st.sampled_from(["a", "b", "a", "b", "0", "1", "3", "(-2)", "True"])
expressions = _joined(st.recursive(leaves, _joined, max_leaves=9))


def written(step, first, second, third):
    """The rules as a user's file would have them, so that the tracer finds their source."""
    source = f"""
def wrap(x):
    return x if -4 <= x <= 6 else x % 7

class Pair(NamedTuple):
    x: int
    y: int

    @property
    def total(self):
        return self.x + 2 * self.y

@cache
def cached(x, y):
    return str(x), x * y

def some(*items):
    for item in items:
        if item < -3:
            return
        if item % 3:
            yield item

def steps(count, x):
    while count:
        count -= 1
        if x == count:
            break
        x += 1
    return x

def tally(*items):
    counts, kept = {{}}, []
    for item in items:
        counts[item] = counts.get(item, 0) + 1
        if item in kept:
            continue
        kept.append(item)
    return max(counts.values()) + 3 * kept[-1]

def step(state):
    a, b = state
    A, B, N = wrap({first}), wrap({second}), {third} % 5
    return {step}
"""
    file, names = f"<generated rules {next(FILES)}>", dict(NAMES)
    linecache.cache[file] = len(source), None, source.splitlines(True), file
    exec(compile(source, file, "exec"), names)
    # From every corner of the board at once, so that few states are out of reach.
    board = {(a, b): Fraction(1, 64) for a in range(-3, 5) for b in range(-3, 5)}
    own = names["step"]
    return rules(
        lambda s: board if s is None or s == "deal" else own(s), lambda s: s == (4, 4), "deal"
    )


@settings(max_examples=60)
@given(st.sampled_from(STEPS), expressions, expressions, expressions)
def test_generated_rules(step, first, second, third):
    game = written(step, first, second, third)
    plain = as_chain(game, trace=False)
    try:
        chain = flattened(game, traced(game))
    except Untraceable as refusal:
        assert "62 bits" in refusal.reason
        reject()
    assert contents(chain) == contents(plain)
