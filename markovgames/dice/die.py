"""Dice: finite distributions with exact probabilities, for writing rules."""

import functools
import marshal
import math
import operator
import re
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import chain, islice
from typing import Any, TypeAlias, TypeGuard

from markovgames.dice import notation, pools
from markovgames.dice.arguments import read_count, read_keep, read_weight
from markovgames.dice.branches import Branch, LaterRoll, Outcome, is_step
from markovgames.dice.distribution import Distribution
from markovgames.dice.equality import refuse_as_condition
from markovgames.dice.pools import MAX_DEPTH, MAX_DICE, MAX_OUTCOMES, Meter, Weights
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import spell, whole_number

Faces: TypeAlias = int | str | Iterable[Outcome] | Mapping[Outcome, object]  # what `d` takes

# Rules make the same few dice in every state, so results are remembered, up to these numbers:
_REMEMBERED = 32  # of pools, and of operations with a number, for each die
_SHARED = 1024  # of operations on several dice
_SHARED_FACES = 512  # in a die that takes part in those, or results from one
_results: dict[Hashable, "Die"] = {}
_plain_types: set[type] = {int, bool, str, tuple}  # of outcomes that are no dice and no steps


def _remembered(key: Hashable, make: Callable[[], Weights]) -> "Die":
    if (die := _results.get(key)) is None:
        die = Die._of(make())
        if len(_results) >= _SHARED:
            _results.clear()
        if len(die) <= _SHARED_FACES:
            _results[key] = die
    return die


def _operator(
    operation: Callable[[Outcome, Outcome], Outcome], reflected: bool = False
) -> "Callable[[Die, object], Die]":
    def with_value(self: "Die", other: object) -> "Die":
        try:
            if reflected:
                return self.map(functools.partial(operation, other))
            return self.map(lambda outcome: operation(outcome, other))
        except (ArithmeticError, TypeError) as error:
            raise MarkovGamesError(
                f"cannot combine {show(self)} and {show(other)}: {error}"
            ) from None

    def method(self: "Die", other: object) -> "Die":
        if type(other) is int and self._key:
            if (die := self._with_numbers.get((method, other))) is None:
                die = with_value(self, other)
                if len(self._with_numbers) < _REMEMBERED:
                    self._with_numbers[method, other] = die
            return die
        if not _is_die(other):
            return with_value(self, other)
        a, b = (d(other), self) if reflected else (self, d(other))
        make = functools.partial(pools.combine, a._weights, b._weights, operation, Meter())
        if a._key and b._key:
            return _remembered((operation, a._key, b._key), make)
        return Die._of(make())

    return method


class Die(Distribution):
    """An immutable mapping of outcome to probability, held as whole-number weights.

    Operators act on the outcomes, and each operand is rolled on its own.

    Args:
        faces: A list, in which repeats add up; a mapping of face to relative weight, such as the
            answer of `absorption_probabilities(game, by="score", exact=True)`; or an icepool die.

    Raises:
        MarkovGamesError: If a face is not hashable, or a weight is negative or not exact.

    >>> (d(2) + d(2))[3]
    Fraction(1, 2)
    >>> (Die([1, 1, 3, 5, 5, 6]) > d(6))[True]
    Fraction(5, 12)
    """

    # Only the weights are set on creation, which rules do at every state; the rest when needed.
    __slots__ = ("_content", "_notation", "_pools", "_with_numbers")
    __array_ufunc__ = None  # so that a NumPy number leaves `number + die` to the die
    _notation: str
    _content: bytes
    _with_numbers: dict[Hashable, "Die"]
    _pools: dict[Hashable, "Die"]

    def __init__(self, faces: Iterable[Outcome] | Mapping[Outcome, object]) -> None:
        if not isinstance(faces, Iterable):
            raise MarkovGamesError(
                f"Die takes a list of faces or a mapping of face to weight, not {show(faces)}; "
                "d(6) is a six-sided die"
            )
        if isinstance(faces, str) and re.match(r"\s*\d*[dD][\d%F{]", faces):
            raise MarkovGamesError(f"Die takes a list of faces; d({show(faces)}) reads notation")
        given = faces.items() if isinstance(faces, Mapping) else ((face, 1) for face in faces)
        pairs = list(islice(given, MAX_OUTCOMES + 1))
        pools.require_size(len(pairs))
        shares = [read_weight(face, weight) for face, weight in pairs]
        if getattr(faces, "title", None) == "probability" and sum(shares) < 1 - 1e-9:
            raise MarkovGamesError(  # an answer of ours, whose chances are not relative
                f"these chances add up to {float(sum(shares)):.6g}, as the game may never end; "
                "Die(dict(chances)) is the die given that it does"
            )
        common = math.lcm(*{share.denominator for share in shares})
        possible = [(f, int(share * common)) for (f, _), share in zip(pairs, shares) if share]
        if not possible:
            raise MarkovGamesError("a die needs at least one face with a positive weight")
        self._weights = _mixture(possible)

    @classmethod
    def _of(cls, weights: Weights) -> "Die":
        die = object.__new__(cls)
        die._weights = weights
        return die

    @property
    def _key(self) -> bytes:
        """The faces and weights in order, if the faces are a few ints; or else empty."""
        try:
            return self._content
        except AttributeError:
            weights, self._with_numbers = self._weights, {}
            simple = len(weights) <= _SHARED_FACES and set(map(type, weights)) == {int}
            self._content = marshal.dumps(weights, 2) if simple else b""
            return self._content

    def with_faces(self, faces: Iterable[Outcome]) -> "Die":
        """The die that has these in place of its outcomes, in order. Equal ones add up."""
        weights: Weights = {}
        for face, weight in zip(faces, self._weights.values(), strict=True):
            weights[face] = weights.get(face, 0) + weight
        return Die._of(weights)

    def __repr__(self) -> str:
        return f"Die({self._lowest_terms()!r})"

    def __str__(self) -> str:
        """Notation that `d` reads back, if the faces are whole numbers."""
        if hasattr(self, "_notation"):
            return self._notation
        if set(map(type, self)) != {int}:
            return repr(self)
        faces = sorted(self._lowest_terms().items())
        return "d{" + ",".join(spell(f) + (f":{spell(w)}" if w > 1 else "") for f, w in faces) + "}"

    def __reduce__(self) -> tuple[object, ...]:
        return Die, (self._weights,)

    def map(self, function: Callable[[Outcome], object]) -> "Die":
        """The die of `function(outcome)`.

        Args:
            function: Gives a new outcome for each one. If it gives a die, that is rolled. In a
                game's `step` it may also give a `Move`, a `Choice`, or a dict or list of outcomes.

        Raises:
            MarkovGamesError: If a new outcome is not hashable, or the die is one of steps already.

        >>> d(6).map(lambda roll: min(roll, 2))
        Die({1: 1, 2: 5})
        """
        if Branch in map(type, self._weights):
            raise MarkovGamesError(
                "a die is mapped to moves, choices or subgames and then mapped again, which would "
                "lose them; do both in one function"
            )
        weights: Weights = {}
        faces = iter(self._weights.items())
        for outcome, weight in faces:
            result = function(outcome)
            if type(result) not in _plain_types:
                if _is_die(result) or is_step(result):
                    rest = [(face, function(face), share) for face, share in faces]
                    return _mapped(weights, [(outcome, result, weight), *rest])
                if not isinstance(result, list):
                    _plain_types.add(type(result))
            try:
                weights[result] = weights.get(result, 0) + weight
            except TypeError:
                raise _unhashable(result) from None
        die = object.__new__(Die)
        die._weights = weights
        return die

    @staticmethod
    def product(*dice: Faces, sort: bool = False) -> "Die":
        """One roll of each die as a tuple: in the order given or, with `sort`, ascending.

        >>> Die.product(d(2), Die("HT"))[1, "T"]
        Fraction(1, 4)
        """
        whole_number("the number of dice", len(dice), most=MAX_DICE)
        return Die._of(pools.tuples([d(die)._weights for die in dice], sort, Meter()))

    def rolls(self, count: int) -> "Die":
        """The die of `count` rolls as a tuple, in the order rolled.

        >>> Die("HT").rolls(2)["H", "T"]
        Fraction(1, 4)
        """
        return self._pool(_in_order, read_count(count))

    def pool(self, count: int, *, highest: int | None = None, lowest: int | None = None) -> "Die":
        """`count` rolls as an ascending tuple, or only the `highest` or `lowest` few of them.

        If the faces have no order, the tuple follows that in which they were listed.

        Raises:
            MarkovGamesError: If both are given, or one is and the faces have no order.
            LimitError: If there would be more than a million outcomes.

        >>> len(d(6).pool(10))
        3003
        """
        if highest is not None and lowest is not None:
            raise MarkovGamesError("a pool keeps its highest or its lowest dice, not both")
        keep = next(each for each in (highest, lowest, count) if each is not None)
        return self._pool(
            pools.kept, read_count(count), read_keep(keep), highest is not None, False
        )

    def keep_and_reroll(self, count: int, rolls: int = 3, player: int = 0) -> LaterRoll:
        """The subgame of rolling `count` dice, and keeping any of them before each further roll.

        A decision is made in `After(state, (dice, rerolls_left))`, and an action is the tuple kept.

        Args:
            count: How many dice there are.
            rolls: How often they may be rolled, the first time included.
            player: The seat of the player who decides.

        Returns:
            A step. Its ending is the dice as `pool` gives them, and `.map` says what follows.

        >>> import markovgames as mg
        >>> class High(mg.Game):
        ...     start = "rolling"
        ...     def is_over(self, state): return state != "rolling"
        ...     def payoff(self, total): return total
        ...     def step(self, state): return d(6).keep_and_reroll(2, rolls=2).map(sum)
        >>> play = mg.optimal_play(High(), exact=True)
        >>> play.value, play.policy[mg.After("rolling", ((2, 5), 1))]
        (Fraction(17, 2), (5,))
        """
        rolls = whole_number("rolls", rolls, 1, MAX_DEPTH)
        return subgame_of_rerolls(self, read_count(count), rolls, player)

    def highest(self, count: int, keep: int = 1) -> "Die":
        """The die of the sum of the highest `keep` of `count` rolls.

        >>> d(20).highest(2)[20]
        Fraction(39, 400)
        """
        return self._pool(pools.kept, read_count(count), read_keep(keep), True, True)

    def lowest(self, count: int, keep: int = 1) -> "Die":
        """The die of the sum of the lowest `keep` of `count` rolls.

        >>> d(20).lowest(2)[20]
        Fraction(1, 400)
        """
        return self._pool(pools.kept, read_count(count), read_keep(keep), False, True)

    def count(self, count: int, faces: object) -> "Die":
        """The die of how many of `count` rolls succeed.

        Args:
            count: How many dice are rolled.
            faces: Those that succeed: one face, a set, list or range of them, or a predicate.

        >>> d(10).count(5, [7, 8, 9, 10]).mean()
        Fraction(2, 1)
        """
        hits = self._select(faces)
        return Die._of(pools.successes(self._weights, read_count(count), hits, Meter()))

    def __rmatmul__(self, count: object) -> "Die":
        """`3 @ die` is the sum of three rolls, and `d(4) @ die` that of one to four."""
        if not _is_die(count):
            return self._pool(pools.total, read_count(count))
        meter, counts = Meter(), d(count)._weights.items()
        sums = [(Die._of(pools.total(self._weights, read_count(n), meter)), w) for n, w in counts]
        return Die._of(_mixture(sums))

    def __matmul__(self, other: object) -> "Die":
        if not _is_die(other):
            raise MarkovGamesError("the number of rolls comes first, as in 3 @ d(6)")
        return d(other).__rmatmul__(self)

    def _pool(self, make: Callable[..., Weights], *arguments: Hashable) -> "Die":
        known = getattr(self, "_pools", {})
        if (die := known.get(key := (make, arguments))) is None:
            die = Die._of(make(self._weights, *arguments, Meter()))
            self._pools = {**known, key: die} if len(known) < _REMEMBERED else {key: die}
        return die

    def reroll(self, faces: object, *, times: int | None = 1) -> "Die":
        """The die that is rolled again on some faces.

        Args:
            faces: One face, a set, list or range of them, or a predicate.
            times: The most rerolls. With None, it is rolled until another face shows.

        Raises:
            MarkovGamesError: If the rolling would never stop.

        >>> d(6).reroll(1)[1]
        Fraction(1, 36)
        """
        times = None if times is None else whole_number("times", times, 0, MAX_DEPTH)
        return Die._of(pools.rerolled(self._weights, self._select(faces), times, Meter()))

    def explode(self, faces: object = None, *, depth: int) -> "Die":
        """The die to which another roll is added on some faces.

        Args:
            faces: As for `reroll`. By default the highest.
            depth: The most extra rolls. The last one counts as it falls.

        >>> d(6).explode(depth=1)[8]
        Fraction(1, 36)
        """
        again = {pools.ordered(self)[-1]} if faces is None else self._select(faces)
        depth = whole_number("depth", depth, 0, MAX_DEPTH)
        return Die._of(pools.exploded(self._weights, again, depth, Meter()))

    def _select(self, faces: Any) -> set[Outcome]:
        if callable(faces):
            return set(filter(faces, self))
        # A tuple is one face only of a die that has such faces.
        kinds = (set, list, range, frozenset, tuple)
        several = isinstance(faces, kinds) and not any(isinstance(f, type(faces)) for f in self)
        return {face for face in self if (face in faces if several else face == faces)}

    __add__, __radd__ = _operator(operator.add), _operator(operator.add, True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, True)
    __truediv__, __rtruediv__ = _operator(pools.divide), _operator(pools.divide, True)
    __floordiv__, __rfloordiv__ = _operator(operator.floordiv), _operator(operator.floordiv, True)
    __mod__, __rmod__ = _operator(operator.mod), _operator(operator.mod, True)
    __pow__, __rpow__ = _operator(operator.pow), _operator(operator.pow, True)
    __and__, __rand__ = _operator(operator.and_), _operator(operator.and_, True)
    __or__, __ror__ = _operator(operator.or_), _operator(operator.or_, True)
    __lt__, __le__ = _operator(operator.lt), _operator(operator.le)
    __gt__, __ge__ = _operator(operator.gt), _operator(operator.ge)

    def __neg__(self) -> "Die":
        return self * -1

    def __abs__(self) -> "Die":
        return self.map(abs)

    def __eq__(self, other: object) -> Any:
        return self._equality(other, True)

    def __ne__(self, other: object) -> Any:
        return self._equality(other, False)

    def _equality(self, other: object, equal: bool) -> Any:
        if not _is_die(other):
            if isinstance(other, Mapping):
                return (dict(self) == dict(other)) == equal
            if other is None and None not in self._weights:
                return NotImplemented
            return self.map(lambda outcome: bool(outcome == other) == equal)
        mine, theirs = self._lowest_terms(), d(other)._lowest_terms()
        ties = sum(weight * theirs.get(outcome, 0) for outcome, weight in mine.items())
        others = sum(mine.values()) * sum(theirs.values()) - ties
        result = _Equality({equal: ties, not equal: others})
        result.truth = (mine == theirs) == equal
        return result

    def __hash__(self) -> int:
        return hash(frozenset(self._lowest_terms().items()))

    def __bool__(self) -> bool:
        raise MarkovGamesError(
            "a die is neither true nor false, so if, and, or, min and max cannot take it; "
            "decide for each roll with die.map(lambda roll: ...)"
        )


class _Equality(Die):
    """`a == b`: the die of whether two rolls tie. Its truth is whether the dice are alike, which
    dataclasses, sets and `assert` rely on."""

    __slots__ = ("truth",)
    truth: bool

    def __bool__(self) -> bool:
        refuse_as_condition(sys._getframe(1))
        return self.truth


@functools.singledispatch
def subgame_of_rerolls(die: object, count: int, rolls: int, player: int) -> LaterRoll:
    """Games are built on dice, so it is `rules.rerolls` that registers this for a `Die`."""
    raise NotImplementedError


def _in_order(die: Weights, count: int, meter: Meter) -> Weights:
    return pools.tuples([die] * count, False, meter)


def _mapped(earlier: Weights, rest: list[tuple[Outcome, object, int]]) -> Die:
    """The end of `map`, from the first result that is no plain outcome: rolls, results, weights."""
    if not any(map(_is_die, {type(result): result for _, result, _ in rest}.values())):
        for roll, result, weight in rest:
            face = _led_to(roll, result)
            try:
                earlier[face] = earlier.get(face, 0) + weight
            except TypeError:
                raise _unhashable(face) from None
        return Die._of(earlier)
    faces = list(earlier.items())
    key: list[int | bytes] = []
    for _, result, weight in chain(((None, *each) for each in faces), rest):
        if type(result) is int:
            key += result, weight
        elif type(result) is Die and result._key:
            key += result._key, weight
        else:
            return Die._of(_mixture(faces + [(_led_to(roll, r), w) for roll, r, w in rest]))
    return _remembered(tuple(key), lambda: _mixture(faces + [each[1:] for each in rest]))


def _led_to(roll: Outcome, result: object) -> object:
    """The result of `map` for one roll. The steps in it are marked with that roll."""
    if type(result) in _plain_types:
        return result
    if type(result) is Branch:
        return Branch((roll, *result.rolls), result.step)
    if is_step(result):
        return Branch((roll,), result)
    if not isinstance(result, Die):
        return result
    if Branch not in map(type, result._weights):
        return result
    return result.with_faces(_led_to(roll, f) if type(f) is Branch else f for f in result)


def _mixture(faces: list[tuple[Outcome, int]]) -> Weights:
    """Weighted faces, of which some are dice to be rolled in turn."""
    inner = {i: d(face)._weights for i, (face, _) in enumerate(faces) if _is_die(face)}
    Meter().charge(sum(map(len, inner.values())))
    totals = {i: sum(part.values()) for i, part in inner.items()}
    common = math.lcm(*totals.values())
    weights: Weights = {}
    for i, (face, weight) in enumerate(faces):
        scale = weight * common // totals.get(i, 1)
        for outcome, share in inner[i].items() if i in inner else [(face, 1)]:
            try:
                weights[outcome] = weights.get(outcome, 0) + scale * share
            except TypeError:
                raise _unhashable(outcome) from None
    pools.require_size(len(weights))
    return weights


def _unhashable(outcome: Outcome) -> MarkovGamesError:
    return MarkovGamesError(
        f"the outcome {show(outcome)} is not hashable; use tuples, frozensets or frozen dataclasses"
    )


def _is_die(value: object) -> TypeGuard[Mapping[Outcome, object]]:
    return type(value) not in _plain_types and (isinstance(value, Die) or is_foreign_die(value))


def is_foreign_die(value: object) -> TypeGuard[Mapping[Outcome, object]]:
    """Whether this is an icepool die, a mapping of outcome to whole-number weight."""
    return type(value).__module__.startswith("icepool.population") and isinstance(value, Mapping)


def d(faces: Faces) -> Die:
    """Make a die.

    Args:
        faces: A number n, for the faces 1 to n; dice notation, such as "3d6+2"; or anything that
            `Die` takes.

    Raises:
        MarkovGamesError: If the notation or the faces are malformed.

    >>> d("4d6kh3+2").mean()
    Fraction(18461, 1296)
    """
    if type(faces) is int or isinstance(faces, str):
        return _named(faces)
    if isinstance(faces, Die):
        return faces
    return Die(faces) if isinstance(faces, Iterable) else _named(whole_number("faces", faces))


@functools.lru_cache(maxsize=64)
def _named(name: int | str) -> Die:
    if isinstance(name, str):
        die = Die._of(notation.parse(name))
        die._notation = "".join(name.split())
    else:
        sides = whole_number("faces", name, 1, MAX_OUTCOMES)
        die = Die._of(dict.fromkeys(range(1, sides + 1), 1))
        die._notation = f"d{sides}"
    return die
