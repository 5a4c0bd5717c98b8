"""Catching `if d(6) == d(6):` in a game's rules, which reads as a test for doubles."""

import dis
import functools
import traceback
from types import CodeType, FrameType

from markovgames.errors import MarkovGamesError


def refuse_as_condition(caller: FrameType) -> None:
    """Refuse if the truth of `a == b` is asked by a condition in a step.

    Sets, tuples, dataclasses and `assert` ask it too, and do mean whether the dice are alike.
    """
    is_in_step = any(frame.f_code.co_name == "step" for frame, _ in traceback.walk_stack(caller))
    if is_in_step and caller.f_lasti in _conditions(caller.f_code):
        raise MarkovGamesError(
            "== between dice is no test of one roll. For whether they tie, write "
            "(a == b).map(lambda tie: ...); for whether they are alike, dict(a) == dict(b)"
        )


@functools.lru_cache(maxsize=64)
def _conditions(code: CodeType) -> set[int]:
    """The offsets of the instructions that take the truth of a value, other than for `assert`."""
    if code.co_name == "__eq__":
        return set()
    instructions = list(dis.get_instructions(code))
    return {
        each.offset
        for at, each in enumerate(instructions)
        if each.opname.endswith(("_IF_TRUE", "_IF_FALSE", "_OR_POP", "UNARY_NOT", "TO_BOOL"))
        or (each.opname == "COMPARE_OP" and each.argrepr.startswith("bool("))
        if not any(map(_raises_assertion, instructions[at + 1 : at + 4]))
    }


def _raises_assertion(instruction: dis.Instruction) -> bool:
    return instruction.opname == "LOAD_ASSERTION_ERROR" or "AssertionError" in instruction.argrepr
