"""Dice for writing rules: the `Die`, the arithmetic of pools, and dice notation."""

from markovgames.dice.die import Die, d, is_foreign_die
from markovgames.dice.drawing import draw

__all__ = ["Die", "d", "draw", "is_foreign_die"]
