"""Dice notation such as `4d6kh3+2`, read by recursive descent and never evaluated as code.

sum     = product {("+" | "-") product}
product = factor {("*" | "//") factor}
factor  = ("+" | "-") factor | "(" sum ")" | number | dice
dice    = [number] "d" faces [reroll] (test | [explode] [keep])
"""

import operator
import re
from collections.abc import Callable
from typing import NoReturn

from markovgames.dice import pools
from markovgames.dice.branches import Outcome
from markovgames.dice.pools import Weights
from markovgames.errors import LimitError, MarkovGamesError, show

MAX_LENGTH = 10_000
MAX_NESTING = 50
MAX_DIGITS = 100  # of a number, written or reached

_TOKEN = re.compile(r"[0-9]+|kh|kl|dh|dl|ro|//|<=|>=|\S", re.ASCII | re.IGNORECASE)
_SUMS = {"+": operator.add, "-": operator.sub}
_PRODUCTS = {"*": operator.mul, "//": operator.floordiv}
_TESTS = {"<=": operator.le, ">=": operator.ge, "=": operator.eq}
_OF_A_TOTAL = 'To compare a total, write d("2d6+1") >= 7'
_HINTS = {
    "/": "; // divides, rounding down",
    "<": "; a comparison is <= or >=",
    ">": "; a comparison is <= or >=",
    **dict.fromkeys(_TESTS, f"; a comparison counts plain dice, as in 5d10>=7. {_OF_A_TOTAL}"),
    "r": "; the order is reroll, explode, keep, and each comes once",
    "!": "; the order is reroll, explode, keep, and each comes once",
}


def parse(text: str) -> Weights:
    """The outcomes and weights of the notation."""
    try:
        if len(text) > MAX_LENGTH:
            raise LimitError(f"it is longer than the limit of {MAX_LENGTH:,} characters")
        return _Parser(text).whole()
    except MarkovGamesError as error:
        raise type(error)(f"dice notation {show(text, 60)}: {error}") from None


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = [(match[0].lower(), match.start()) for match in _TOKEN.finditer(text)]
        self.tokens = [("", len(text)), *reversed(self.tokens)]
        self.meter = pools.Meter()
        self.depth = 0

    @property
    def next(self) -> str:
        return self.tokens[-1][0]

    def take(self, *wanted: str) -> str:
        """The next token if it is one of these, and otherwise ""."""
        return self.tokens.pop()[0] if self.next in wanted else ""

    def fail(self, expected: str) -> NoReturn:
        token, place = self.tokens[-1]
        found = f"{show(token, 20)} at character {place + 1}" if token else "the end"
        raise MarkovGamesError(f"expected {expected}, but found {found}{_HINTS.get(token, '')}")

    def require(self, token: str, expected: str = "") -> None:
        if not self.take(token):
            self.fail(expected or repr(token))

    def at_number(self) -> bool:
        return self.next.isascii() and self.next.isdecimal()

    def number(self, what: str, least: int = 0, most: int | None = None) -> int:
        if not self.at_number():
            self.fail(what)
        if len(self.next) > MAX_DIGITS:
            raise LimitError(f"a number can have at most {MAX_DIGITS} digits")
        value = int(self.tokens.pop()[0])
        if value < least:
            raise MarkovGamesError(f"{what} must be at least {least}, not {value}")
        if most is not None and value > most:
            raise LimitError(f"{what} can be at most {most:,}, not {value}")
        return value

    def face(self) -> int:
        return (-1 if self.take("-") else 1) * self.number("a face")

    def whole(self) -> Weights:
        if not any(token == "d" for token, _ in self.tokens):
            raise MarkovGamesError("it rolls no die; write for example d6, 2d6+1 or 4d6kh3")
        result = self.sum()
        if self.next:
            self.fail("+, -, *, // or the end")
        return result

    def sum(self) -> Weights:
        return self.series(_SUMS, lambda: self.series(_PRODUCTS, self.factor))

    def series(
        self,
        operations: dict[str, Callable[[Outcome, Outcome], Outcome]],
        operand: Callable[[], Weights],
    ) -> Weights:
        result = operand()
        while sign := self.take(*operations):
            result = pools.combine(result, operand(), operations[sign], self.meter)
            if max(max(result), -min(result)) >= 10**MAX_DIGITS:
                raise LimitError(f"an outcome can have at most {MAX_DIGITS} digits")
        return result

    def factor(self) -> Weights:
        if opening := self.take("(", "+", "-"):
            self.depth += 1
            if self.depth > MAX_NESTING:
                raise LimitError(f"brackets and signs can nest at most {MAX_NESTING} deep")
            if opening == "(":
                result = self.sum()
                self.require(")")
            else:
                result = pools.combine({0: 1}, self.factor(), _SUMS[opening], self.meter)
            self.depth -= 1
            return result
        if self.at_number() and self.tokens[-2][0] != "d":
            return {self.number("a number"): 1}
        count = self.number("the number of dice", 0, pools.MAX_DICE) if self.at_number() else 1
        self.require("d", "a number or a die such as 2d6")
        die = self.faces()
        top, die = max(die), self.reroll(die)
        if self.next in _TESTS:
            return self.successes(die, count)
        return self.keep(self.explode(die, top), count)

    def passing(self, die: Weights) -> tuple[set[int], int]:
        """The faces that pass a comparison, and the number that they are compared with."""
        test, bound = _TESTS[self.take(*_TESTS) or "="], self.face()
        return {face for face in die if test(face, bound)}, bound

    def successes(self, die: Weights, count: int) -> Weights:
        hits, bound = self.passing(die)
        if count > 1 and bound > max(die):
            raise MarkovGamesError(
                f"a comparison counts the dice that pass it, and no face reaches {bound}. "
                f"{_OF_A_TOTAL}"
            )
        return pools.successes(die, count, hits, self.meter)

    def faces(self) -> Weights:
        if self.take("f"):
            return {-1: 1, 0: 1, 1: 1}
        if not self.take("{"):
            sides = 100 if self.take("%") else self.number("the number of faces", 1)
            pools.require_size(sides)
            self.meter.charge(sides)
            return dict.fromkeys(range(1, sides + 1), 1)
        die: Weights = {}
        while not die or self.take(","):
            face = self.face()
            die[face] = die.get(face, 0) + (self.number("a weight", 1) if self.take(":") else 1)
        self.require("}")
        return die

    def reroll(self, die: Weights) -> Weights:
        if not (kind := self.take("r", "ro")):
            return die
        again, _ = self.passing(die)
        return pools.rerolled(die, again, 1 if kind == "ro" else None, self.meter)

    def explode(self, die: Weights, top: int) -> Weights:
        if not self.take("!"):
            return die
        self.require("(", "the depth of the explosion in brackets, as in d6!(3)")
        depth = self.number("the depth", 0, pools.MAX_DEPTH)
        self.require(")")
        return pools.exploded(die, {top}, depth, self.meter)

    def keep(self, die: Weights, count: int) -> Weights:
        if not (kind := self.take("k", "kh", "kl", "dh", "dl")):
            return pools.total(die, count, self.meter)
        some = self.number("a number") if self.at_number() else 1
        dropping = kind.startswith("d")
        if some > count:
            raise MarkovGamesError(
                f"cannot {'drop' if dropping else 'keep'} {some} of {count} dice"
            )
        keep = count - some if dropping else some
        return pools.kept(die, count, keep, kind in ("k", "kh", "dl"), True, self.meter)
