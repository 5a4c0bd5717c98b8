"""Random helpers that call each other give one chain, traced or plain.

Play starts in one state, so the tracer sees most branches before any state has taken them.
"""

import contextlib
import linecache
import random
from collections import Counter
from functools import cache

import pytest

import markovgames as mg
from rule_games import assert_traced_as_plain_or_not_at_all, rules

# In these, E stands for an expression, C for a condition, and B for a block.
EXPRESSIONS = [
    *("(E + E)", "(E - E)", "(E * E % 11)", "(E // 3)", "(E % 4)", "min(E, E)", "(E if C else E)"),
    *("(E and E)", "(E or E)", "table(E % 5)", "table(x % 5)", "pair(E % 3, y % 2)[1]"),
    *("len(str(E))", "LIST[E % 9]", "count(*[0, 1][: E % 3])", "len(mg.d(1 + x // 9))"),
    *("sum(items)", "len(items)", "items[-1]", "book.get(E % 3, E)", "len(book)", "len(bag)"),
    *("sum(k for k in range(E % 3))", "max(book.values())", "Counter(items)[E]", "min(bag)"),
    *("(lambda k: k + E)(E)", "sorted(items)[0]", "sum(k * v for k, v in book.items())"),
    *("opaque(E % 4)", "opaque(y)", "sum(table(k % 5) for k in items if C)", "near(E)", "near(x)"),
]
CONDITIONS = [
    *("E % 2", "E < E", "E == E", "x > 13", "y == 2", "not C", "(C and C)", "(C or C)"),
    *("E in items", "E % 3 in book", "E % 4 in bag", "any(k > E for k in items)", "x % 2"),
]
STATEMENTS = [
    *("a = E", "a += E", "b = E", "a, b = b, E", "items.append(E % 7)", "book[E % 3] = E % 5"),
    *("bag |= {E % 4}", "items[0] = E % 6", "items = items[-2:]", "if C: return E"),
    *("if C:B", "if C:B\nelse:B", "for i in range(E % 3):B", "for i in items[:2]:B"),
    *("for i in (1, 2):\n    if C: continue\n    if C: break\n    a += i", "items.sort()"),
    "try:\n    a = SHORT[E % 5]\nexcept IndexError:B",
    "try:\n    b = E // (E % 3)\nexcept ZeroDivisionError:B",
    "while a % 4 and C:\n    a += 1",
    "if len(items) > 1 and C: b = items.pop()",
]
STEPS = [
    "[((x + 1, A % 3), 0.5), ((x + 1 + B % 2, y), 0.5)]",
    "mg.d(2).map(lambda r: (x + r, (A + r) % 3) if B % 2 else (x + 1, h0(x, r) % 3))",
    "mg.Choice(0, {k: mg.Move((x + 1, (k + B) % 3), gold=h1(x, k)) for k in range(1 + A % 3)})",
    "mg.d(2).map(lambda r: mg.Choice(0, {A: (x + r, B % 3), 1: (x + 1, h1(x, y) % 3)}))",
]
HELPER = """
def {name}(x, y):
    a, b, items, book, bag = x, y, [y], {{0: 1}}, frozenset([y])
    def near(k):
        return table(k % 5) + b{body}
    return {result} % 50
"""
RULES = """
@cache
def table(k):
    return len(str(7**k))

@cache
def pair(j, k):
    return str(j), j * k

def count(*given):
    return len(given)

def opaque(k):
    known = count(*[0][: k // 3])
    with contextlib.suppress(KeyError):
        return known + k
{helpers}
def is_over(state):
    return state[0] > 24 or (state[0] > 18 and h0(*state) == 7)

def step(state):
    x, y = state
    if {condition}:
        A = h1(x, y)
        B = h2(x, y) + h3(x, y)
    else:
        A, B = h3(x, y), h2(x, y)
    return {step}
"""


class Writer:
    def __init__(self, seed):
        self.pick, self.calls = random.Random(seed).choice, []

    def filled(self, form, depth, is_statement=False):
        parts = {"E": self.expression, "C": self.condition, "B": self.block}
        words = []
        for k, letter in enumerate(form):
            is_alone = not (form[k + 1 : k + 2].isalpha() or form[k - 1 : k].isalpha())
            words.append(
                parts[letter](depth - 1 if letter == "B" else depth - 1 + is_statement)
                if letter in parts and is_alone
                else letter
            )
        return "".join(words)

    def expression(self, depth):
        leaves = ["x", "y", "a", "b", "1", "2", "table(x % 5)", *self.calls * 2]
        return self.filled(self.pick(self.pick([leaves, EXPRESSIONS][: 1 + (depth > 0)])), depth)

    def condition(self, depth):
        return self.filled(self.pick(CONDITIONS if depth > 0 else CONDITIONS[:5]), depth)

    def block(self, depth, length=2):
        forms = STATEMENTS if depth > 0 else STATEMENTS[:10]
        lines = [self.filled(self.pick(forms), depth, True) for _ in range(length)]
        return "".join(f"\n{line}" for line in lines).replace("\n", "\n    ")

    def source(self):
        helpers = ""
        for name in ("h0", "h1", "h2", "h3"):
            body, result = self.block(2, self.pick([0, 1, 2, 3])), self.expression(2)
            helpers += HELPER.format(name=name, body=body, result=f"({result} + a + b)")
            self.calls.append(f"{name}(x, y)")
        condition = self.pick(["x % 2", "y == 1", "x < 9", "table(x % 5) > 2"])
        return RULES.format(helpers=helpers, condition=condition, step=self.pick(STEPS))


def written(seed):
    """The rules as a user's file would have them, so that the tracer finds their source."""
    source, file = Writer(seed).source(), f"<generated program {seed}>"
    names = {"mg": mg, "cache": cache, "contextlib": contextlib, "Counter": Counter}
    names |= {"LIST": [3, 1, 4, 1, 5, 9, 2, 6, 5], "SHORT": (2, 7, 1)}
    linecache.cache[file] = len(source), None, source.splitlines(True), file
    exec(compile(source, file, "exec"), names)
    return rules(names["step"], names["is_over"], (seed % 4, seed % 3))


@pytest.mark.parametrize("seed", range(25))
def test_generated_programs(seed):
    assert_traced_as_plain_or_not_at_all(written(seed))
