"""Playing games on a board: many side by side, or one move by move."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from markovgames import budget
from markovgames.arrays import Indices, Reals
from markovgames.arrays.kernels import without_collection
from markovgames.progress import Progress
from markovgames.questions.simulation.boards import PLAYING, Board, ChainBoard, Decision
from markovgames.rules.states import State

MOVE_COST, STEP_COST = 10, 10_000  # in units of the work limit


class _Pair(NamedTuple):
    time: float
    state: State


class Moment(_Pair):
    """A `(time, state)` pair of a sample game.

    Attributes:
        player: Who chooses in this state, or None if nobody does.
        action: What they chose, or None.
    """

    player: int | None = None
    action: Hashable = None

    def __repr__(self) -> str:
        chosen = "" if self.player is None else f", player={self.player}, action={self.action!r}"
        return f"({self.time!r}, {self.state!r}{chosen})"


class PlayOuts(NamedTuple):
    """How each of many games stood when play was over."""

    board: Board
    positions: Indices
    times: Reals
    rewards: dict[str, Reals]


def play_games(board: Board, games: int, seed: int, max_steps: int) -> PlayOuts:
    """Play the games side by side: in each round, every game that goes on makes one move."""
    budget.check_memory(100 * games, f"simulating {games:,} games")
    random = np.random.default_rng(seed)
    positions, times, rewards = board.begin(games, random), np.zeros(games), dict[str, Reals]()
    playing, work = np.flatnonzero(board.status[positions] == PLAYING), 0
    what = f"simulating {games:,} games of up to {max_steps:,} moves"
    # From the rules, it may be long before any game ends, so the bar counts moves.
    is_quick, made = isinstance(board, ChainBoard), 0
    bar = Progress("playing games", games) if is_quick else Progress("making moves")
    with bar as progress, without_collection():
        for step in range(1, max_steps + 1):
            if not len(playing):
                break
            work += STEP_COST + MOVE_COST * len(playing)
            budget.check_work(work + board.work, what)
            moves = board.advance(positions[playing], random)
            positions[playing] = moves.positions
            times[playing] += moves.durations
            for name, amounts in moves.rewards.items():
                if name not in rewards:
                    rewards[name] = np.zeros(games)
                rewards[name][playing] += amounts
            positions = board.review(positions, step, last=step == max_steps)
            playing = playing[board.status[positions[playing]] == PLAYING]
            made += len(moves.edges)
            progress.update(games - len(playing) if is_quick else made)
    rewards = {name: rewards.get(name, np.zeros(games)) for name in board.reward_names}
    return PlayOuts(board, positions, times, rewards)


def sample_game_on(board: Board, seed: int, max_steps: int) -> list[Moment]:
    """One game, move by move."""
    random = np.random.default_rng([seed, 1])
    time, position, moments = 0.0, board.begin(1, random), list[Moment]()
    while board.status[position[0]] == PLAYING and len(moments) < max_steps:
        (state,) = board.states(position)
        move = board.advance(position, random)
        moments.append(_moment(time, state, board.decision(int(move.edges[0]))))
        time += float(move.durations[0])
        position = board.review(move.positions, len(moments), last=False)
    (state,) = board.states(position)
    return [*moments, _moment(time, state)]


def _moment(time: float, state: State, decision: Decision = None) -> Moment:
    moment = Moment(time, state)
    moment.player, moment.action = decision or (None, None)
    return moment
