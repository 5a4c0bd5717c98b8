"""A part to check of a game whose subgames make it too large to explore move by move."""

import random
from contextlib import closing

from markovgames.chains.chain import Chain
from markovgames.chains.models import as_chain, default_start, starts_in
from markovgames.chains.plain import PlainExplorer
from markovgames.progress import Progress
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.states import After, State

FIRST_MOVES = 50_000  # among which a subgame is looked for
MOST_MOVES = 500_000  # of a game with subgames that is checked whole
GAMES_PLAYED, LONGEST_GAME = 3, 2000
SAMPLED_STATES = 8


def part_to_check(game: Game) -> Chain | None:
    """The whole steps of some states from early to late in play, unless all can be checked."""
    starts = starts_in(default_start(game))
    plain = PlainExplorer(game, starts, None)
    with closing(plain), Progress("exploring states") as progress:
        plain.run(
            progress, lambda: plain.moves > (MOST_MOVES if plain.met_subgame else FIRST_MOVES)
        )
    if plain.finished or not plain.met_subgame:
        return None
    passed = list(dict.fromkeys(_states_in_play(game, starts[0])))
    sample = dict.fromkeys([*passed[:: 1 + len(passed) // SAMPLED_STATES], passed[-1]], 1)
    return as_chain(game, sample, lambda state: state not in sample, trace=False)


def _states_in_play(game: Game, start: State) -> list[State]:
    """The own states of a few games, in which every possible move is as likely as any other."""
    reader, chance, passed = GameReader(game), random.Random(0), []
    for _ in range(GAMES_PLAYED):
        state = start
        for _ in range(LONGEST_GAME):
            if not (following := reader.successors(state)):
                break
            passed += [] if type(state) is After else [state]
            state = chance.choice(following)
    return passed
