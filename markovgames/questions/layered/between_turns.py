"""The chain of a solved game, with only the game's own states."""

from dataclasses import replace

import numpy as np

from markovgames import budget
from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.numbers.column import Numbers
from markovgames.questions.layered.solution import Solution

SAMPLE = 2000  # states, by whose moves the size of the whole is judged


def has_whole_moves(solution: Solution) -> bool:
    """Whether each step, once its choices are made, comes to a fixed list of moves."""
    constant = solution.task.game.space.program.constant_float
    for step in solution.task.machine.steps.values():
        tuples = {id(row.edges): row for each in step.block.positions for row in each.rows}
        if step.has_cycle or any(row.pair for each in step.block.positions for row in each.rows):
            return False
        inner = (edge for row in tuples.values() for edge in row.edges if edge.target >= 0)
        amounts = {each for e in inner for each in (e.duration, *dict(e.rewards).values())}
        if any(constant(amount.value) != 0 for amount in amounts):
            return False
    return True


def between_turns(solution: Solution) -> Chain:
    """It has a move for each way in which a step can end. Their chances are floats."""
    game, stop = solution.task.game, solution.task.query.stop
    live = np.flatnonzero(~stop).astype(csr.INDEX)
    sample = live[:: 1 + len(live) // SAMPLE]
    moves = sum(len(each.targets) for _, each in solution.turns.moves(sample, game.rewards))
    moves = moves * len(live) // len(sample)
    size = 2 * moves * (20 + 8 * len(game.rewards)) if moves < csr.MAX_INDEX else np.inf
    budget.check_memory(size, f"the chain of this play, with about {moves:,} moves,")

    parts = list(solution.turns.moves(live, game.rewards))
    lengths = np.zeros(len(stop), csr.INDEX)
    for states, part in parts:
        lengths[states] = part.lengths
    indptr = csr.offsets(lengths)
    indices, chances = np.empty(indptr[-1], csr.INDEX), np.empty(indptr[-1])
    amounts = np.empty((1 + len(game.rewards), indptr[-1]))
    while parts:
        states, part = parts.pop()
        edges = csr.select_rows(indptr, states)[1]
        indices[edges], chances[edges], amounts[:, edges] = part[1:]
    return replace(
        game.outline,
        indptr=indptr,
        indices=indices,
        weights=Numbers(chances),
        terminal=stop,
        choices=None,
        duration=None if (amounts[0] == 1).all() else Numbers(amounts[0].copy()),
        rewards={name: Numbers(row.copy()) for name, row in zip(game.rewards, amounts[1:])},
    )
