"""Finding an `is` that tells a state from an equal copy of it.

Traced rules, and rules that ran in another process, give copies. To these `weather is SUNNY` is
false where it was true of the original.
"""

import builtins
import dis
import enum
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType

from markovgames.errors import MarkovGamesError, printable
from markovgames.rules.game import Game
from markovgames.rules.reach import Reach, codes_in
from markovgames.rules.states import State, StateTable

_UNKNOWN = ()  # stands for any value; like any tuple, it has equal copies


def compares_identity(*code: object) -> tuple[str, int] | None:
    """The file and line of an `is`, or an `id`, that might compare numbers, text or tuples.

    Args:
        *code: Functions, or games, whose rules, payoff and measures are then looked at.

    >>> SUNNY = "clear", "dry"
    >>> bool(compares_identity(lambda sky: sky is SUNNY)), compares_identity(lambda x: x is None)
    (True, None)
    """
    reach = Reach(*code, measures=True)
    for function in reach.functions:
        if not function.__code__.co_qualname.startswith("__create_fn__"):  # of a dataclass
            for part in codes_in(function.__code__):
                for line in _Operands(function, part, reach).risky_lines():
                    return part.co_filename, line
    return None


def require_equality(function: Callable[..., object], states: Sequence[State], role: str) -> None:
    """Refuse a question's function if it would take copies of the states for other states."""
    if isinstance(states, StateTable) and states.are_copies and (at := compares_identity(function)):
        raise MarkovGamesError(
            f"the {role} function compares with `is` or `id` ({printable(at[0])}, line {at[1]}), "
            "but this chain holds equal copies of the states that the rules gave; compare with =="
        )


def _has_no_copies(value: object) -> bool:
    kind: type = type(value)
    return isinstance(value, bool | enum.Enum | type | None) or kind.__eq__ is object.__eq__


def _attribute(owner: object, name: str) -> object:
    if name == "__class__":
        return type
    if isinstance(owner, enum.EnumType) and name in owner.__members__:
        return owner[name]
    value = inspect.getattr_static(owner, name, _UNKNOWN)
    return _UNKNOWN if hasattr(type(value), "__get__") else value  # a property may give anything


class _Operands:
    """Works out what stands on either side of each `is` in one piece of code."""

    def __init__(self, function: FunctionType, code: CodeType, reach: Reach) -> None:
        self._function, self._code, self._reach = function, code, reach
        self._instructions = list(dis.get_instructions(code))

    def risky_lines(self) -> Iterator[int]:
        for at, each in enumerate(self._instructions):
            if self._is_risky(at):
                yield (each.positions and each.positions.lineno) or self._code.co_firstlineno

    def _is_risky(self, at: int) -> bool:
        each = self._instructions[at]
        if each.opname == "LOAD_GLOBAL":
            value = self._global(each.argval)
            return value is id or value is operator.is_ or value is operator.is_not
        if each.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            return each.argval in ("is_", "is_not")
        if each.opname != "IS_OP":
            return False
        right, begin = self._operand(at)
        if all(map(_has_no_copies, right)):
            return False
        return begin is None or not all(map(_has_no_copies, self._operand(begin)[0]))

    def _operand(self, end: int) -> tuple[list[object], int | None]:
        """The values that the operand before `end` may have and, if known, where it begins."""
        last = self._instructions[end - 1]
        if self._instructions[end].is_jump_target:
            return [_UNKNOWN], None
        if last.opname == "EXTENDED_ARG":
            return self._operand(end - 1)
        if last.opname == "LOAD_CONST":
            return [last.argval], end - 1
        if last.opname == "LOAD_GLOBAL":
            return [self._global(last.argval)], end - 1
        if last.opname in ("LOAD_DEREF", "LOAD_FAST", "LOAD_FAST_BORROW"):
            return self._variable(last.argval), end - 1
        if last.opname == "LOAD_ATTR":
            owners, begin = self._operand(end - 1)
            return [_attribute(owner, last.argval) for owner in owners], begin
        return [_UNKNOWN], None

    def _variable(self, name: str) -> list[object]:
        """The first argument of a game's method is one of the games at hand."""
        games = [game for game in self._reach.namespaces if isinstance(game, Game)]
        method = self._function.__code__
        if method.co_argcount and name == method.co_varnames[0] and self._is_method_of(games):
            return list(games)
        try:
            return [
                (self._function.__closure__ or ())[method.co_freevars.index(name)].cell_contents
            ]
        except ValueError:  # a variable of the function itself, or an empty cell
            return [_UNKNOWN]

    def _is_method_of(self, games: list[Game]) -> bool:
        members = (vars(kind).values() for game in games for kind in type(game).__mro__)
        return any(member is self._function for each in members for member in each)

    def _global(self, name: str) -> object:
        return self._function.__globals__.get(name, vars(builtins).get(name, _UNKNOWN))
