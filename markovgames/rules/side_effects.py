"""Noticing that rules may have drawn random numbers or kept something from one call to the next.

A memo changes too, and does no harm. So this only says when rules must be asked a second time.
"""

import functools
import gc
import operator
import pickle
import random
import sys
import zlib
from array import array
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType, SimpleNamespace

import numpy as np

from markovgames.errors import MarkovGamesError, show
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.reach import CACHED_FUNCTION, CONSTRUCTORS, Reach, instructions_in, names_in
from markovgames.rules.states import State

REPEATS = 40  # of a state in which a generator has moved on
SAMPLED = 16  # states, whose classes stand for those of all

# What may answer differently each time, with no generator to show for it.
_ERRATIC_MODULES = {"secrets", "uuid", "time", "datetime"}
_ERRATIC_NAMES = {"urandom", "getrandom", "SystemRandom", "rvs"}
_GENERATOR_MAKERS = {"Random", "default_rng", "RandomState"}
_CHANGEABLE = (list, set, dict, deque, CellType, SimpleNamespace, np.ndarray, array, bytearray)


class NondeterminismError(MarkovGamesError):
    """The rules do not give one answer for each state."""

    def __init__(self, state: State, what: str) -> None:
        super().__init__(
            f"in state {show(state)} the rules {what}. Rules must list every outcome, as in "
            "mg.d(6).map(...), and not draw one. They must keep all that matters in the state, "
            "which must compare by value, as tuples and frozen dataclasses do"
        )


class Snapshot:
    """All that a game's rules, or a function, can reach and change, as it is now.

    The rules may call the methods of a state whose class they never name, so give some `states`.
    """

    def __init__(self, code: object, states: Iterable[State] = ()) -> None:
        self._reach = Reach(code, tuple(islice(states, SAMPLED)))
        self._generators = [*filter(_is_generator, self._reach.values), random]
        self._had_numpy = "numpy.random" in sys.modules  # NumPy imports it on first use
        if self._had_numpy:
            self._generators.append(np.random.mtrand._rand)
        self._draws, self._contents = self._generator_states(), self._all_contents()

    def may_have_drawn(self) -> bool:
        """Whether a random generator has moved on since, or the rules make one with no seed."""
        reach = self._reach
        return (
            self._generator_states() != self._draws
            or not reach.names.isdisjoint(_ERRATIC_NAMES)
            or any(_makes_unseeded_generator(each.__code__) for each in reach.functions)
            or ("random" in reach.names and self._had_numpy != ("numpy.random" in sys.modules))
        )

    def is_in_doubt(self) -> bool:
        """Whether the rules may have depended on earlier calls, or on chance, since.

        They may if anything is different now, but for what `functools` has cached. They also may
        if they use what leaves no trace, as a clock does, or set a variable that outlives a
        call, which could be back at its first value.
        """
        return (
            self.may_have_drawn()
            or not all(map(_are_same, self._contents, self._all_contents()))
            or any(map(_is_erratic, self._reach.values))
            or self._sets_lasting_variables()
        )

    def require_no_draws(self, game: Game, states: Iterable[State]) -> None:
        """Refuse rules that draw in one of the game's own states, also behind a cache."""
        self.clear_caches()
        for state in states:
            before = self._generator_states()
            moves = _moves_in_step(game, state)
            if self._generator_states() != before and self._always_draws(game, state, moves):
                raise NondeterminismError(state, "draw a random number")

    def _always_draws(self, game: Game, state: State, moves: list[object]) -> bool:
        """Not so if it was another thread that drew, or if the rules only shuffle their moves."""
        for _ in range(REPEATS):
            self.clear_caches()
            before = self._generator_states()
            again = _moves_in_step(game, state)
            if Counter(again) != Counter(moves):
                return True
            if again != moves or self._generator_states() == before:
                return False
        return True

    def clear_caches(self) -> None:
        """A cache repeats what was drawn the first time."""
        for each in self._reach.values:
            if type(each) is CACHED_FUNCTION:
                each.cache_clear()

    def _generator_states(self) -> list[object]:
        return list(map(_generator_state, self._generators))

    def _all_contents(self) -> list[list[object] | int]:
        reach = self._reach
        return [
            *map(_members, reach.namespaces),
            *map(_globals, reach.functions),
            *(_items(each) for each in reach.values if isinstance(each, _CHANGEABLE)),
        ]

    def _sets_lasting_variables(self) -> bool:
        owners = [each for each in self._reach.namespaces if hasattr(each, "__dict__")]
        owners = [each for each in owners if not isinstance(each, type) or issubclass(each, Game)]
        attributes = {name for owner in owners for name in vars(owner)}
        return any(
            operation == "STORE_GLOBAL"
            or (operation == "STORE_DEREF" and name in function.__code__.co_freevars)
            or (operation == "STORE_ATTR" and name in attributes)
            for function in self._reach.functions
            if function.__name__ not in CONSTRUCTORS
            for operation, name in _assignments(function.__code__)
        )


def _moves_in_step(game: Game, state: State) -> list[object]:
    """Calls all that has a say in a state: also generators, subgames and the payoff."""
    reader, queue, seen = GameReader(game), [state], {state}
    moves: list[object] = []
    for each in queue:
        if (level := reader.level(each)) is None:
            return [str(game.payoff(each))]
        moves += [(each, action) for action in level.actions]
        moves += [(each, target) for target in reader.successors(each)]
        new = {rest.state: None for rest in level.rests if rest.state not in seen}
        seen.update(new)
        queue += new
    return moves


def _is_generator(value: object) -> bool:
    if numpy := sys.modules.get("numpy.random"):
        kinds = (numpy.Generator, numpy.RandomState, numpy.BitGenerator)
        if isinstance(value, kinds):
            return True
    return isinstance(value, random.Random) and not isinstance(value, random.SystemRandom)


def _generator_state(generator: object) -> object:
    if generator is random or isinstance(generator, random.Random):
        return generator.getstate()  # type: ignore[attr-defined]
    if isinstance(generator, np.random.RandomState):
        return pickle.dumps(generator.get_state(legacy=False))
    bits = generator.bit_generator if isinstance(generator, np.random.Generator) else generator
    return pickle.dumps(bits.state)  # type: ignore[attr-defined]


def _is_erratic(value: object) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__ in _ERRATIC_MODULES
    if isinstance(value, FunctionType | BuiltinFunctionType | type):
        return value.__module__ in _ERRATIC_MODULES
    return isinstance(value, Iterator | random.SystemRandom)


def _members(owner: object) -> list[object]:
    if not hasattr(owner, "__dict__"):
        return gc.get_referents(owner)
    return [
        member
        for name, member in vars(owner).items()
        if not name.startswith("__")  # pickling adds such a name to a class
        and not isinstance(getattr(type(owner), name, None), functools.cached_property)
    ]


def _globals(function: FunctionType) -> list[object]:
    return [*map(function.__globals__.get, names_in(function.__code__)), *vars(function).values()]


def _items(value: object) -> list[object] | int:
    """What a container holds or, for one of bytes or machine numbers, a checksum."""
    if isinstance(value, np.ndarray | array | bytearray):
        return zlib.crc32(np.asarray(value).tobytes())
    if isinstance(value, dict):
        return [*dict.keys(value), *dict.values(value)]
    if isinstance(value, SimpleNamespace):
        return _members(value)
    return gc.get_referents(value)


def _are_same(before: list[object] | int, after: list[object] | int) -> bool:
    if isinstance(before, int) or isinstance(after, int):
        return before == after
    return len(before) == len(after) and all(map(operator.is_, before, after))


@functools.lru_cache(maxsize=1024)
def _makes_unseeded_generator(code: CodeType) -> bool:
    instructions = (each for each in instructions_in(code) if each.opname != "PUSH_NULL")
    return not _GENERATOR_MAKERS.isdisjoint(names_in(code)) and any(
        name.opname.startswith("LOAD") and name.argval in _GENERATOR_MAKERS
        for name, following in pairwise(instructions)
        if following.opname in ("PRECALL", "CALL")
    )


@functools.lru_cache(maxsize=1024)
def _assignments(code: CodeType) -> list[tuple[str, str]]:
    instructions = instructions_in(code)
    return [(each.opname, each.argval) for each in instructions if each.opname.startswith("STORE")]
