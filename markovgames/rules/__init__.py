"""What a user writes: games, their steps and their measures, and how those are read."""

from markovgames.rules import rerolls as rerolls  # supplies `Die.keep_and_reroll`
