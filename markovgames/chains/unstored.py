"""`Unstored`: a game whose states have been explored, and whose moves are left in its Program."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from markovgames import budget
from markovgames.arrays import Mask, Reals, csr
from markovgames.chains.chain import Chain, State
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.flattening import flattened
from markovgames.errors import LimitError
from markovgames.numbers.column import Numbers
from markovgames.programs.program import Block
from markovgames.rules.game import Game, time_unit_of
from markovgames.rules.measures import measures_of
from markovgames.spaces.space import Space

BYTES_PER_MOVE = 100  # of a stored chain, with what solving it takes


class _Payoffs(Numbers):
    """A column of payoffs that takes no memory: it is worked out whenever it is read."""

    def __init__(self, space: Space, column: int) -> None:
        self._space, self._column = space, column

    @property
    def floats(self) -> Reals:  # type: ignore[override]
        floats = np.zeros(len(self._space))
        for number, block in enumerate(self._space.program.blocks):
            if self._column < len(block.payoffs) and self._space.block_sizes[number]:
                node = block.payoffs[self._column].value
                for states, values in self._space.evaluated(number, [node]):
                    floats[states] = values[0].view(float)
        return floats

    def __len__(self) -> int:
        return len(self._space)

    def read_only(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class Unstored:
    """A game that has turns within its steps, or too many moves. Questions take it as a model."""

    game: Game
    space: Space
    start: State
    _chain: list[Chain] = field(default_factory=list, repr=False)

    @cached_property
    def blocks(self) -> dict[int, Block]:
        """Those that some state has, by their number."""
        numbers = np.flatnonzero(self.space.block_sizes).tolist()
        return {number: self.space.program.blocks[number] for number in numbers}

    @property
    def has_subgames(self) -> bool:
        return any(block.has_subgame for block in self.blocks.values())

    @cached_property
    def players(self) -> set[int]:
        """The seats that choose, and BOTH if they do so at once. A seat that is read from the
        state counts as seats 0 and 1."""
        nodes = {each.player for block in self.blocks.values() for each in block.positions}
        program = self.space.program
        seats = {program.constant(n) for node in nodes for n in program.alternatives(node)} - {
            CHANCE
        }
        return {seat for seat in seats if seat is not None} | ({0, 1} if None in seats else set())

    @cached_property
    def rewards(self) -> list[str]:
        blocks = self.blocks.values()
        rows = (row for block in blocks for position in block.positions for row in position.rows)
        tuples = {id(row.edges): row.edges for row in rows}.values()
        return sorted({name for edges in tuples for edge in edges for name, _ in edge.rewards})

    @cached_property
    def outline(self) -> Chain:
        """The game's own states, endings and payoffs, the names of its rewards and its players.
        It has no moves or actions, so it serves to look things up, and is never solved."""
        count, nothing = len(self.space.blocks), Numbers(np.zeros(0))
        is_terminal = np.array([not each.positions for each in self.space.program.blocks])
        columns = max(len(block.payoffs) for block in self.blocks.values())
        paid = [_Payoffs(self.space, column) for column in range(columns)]
        players = np.array(sorted(self.players), np.int8)
        by_seat = any(block.by_seat for block in self.blocks.values())
        return Chain(
            self.space.states,
            np.broadcast_to(csr.INDEX(0), count + 1),
            np.zeros(0, csr.INDEX),
            nothing,
            is_terminal[self.space.blocks],
            self.start,
            rewards=dict.fromkeys(self.rewards, nothing),
            payoff=paid[0] if paid and not by_seat else None,
            seat_payoffs=tuple(paid) if by_seat else (),
            choices=Choices(np.zeros(1, csr.INDEX), players, ()) if len(players) else None,
            measures=measures_of(self.game),
            explored=True,
            exploration=self.space.exploration,
            time_unit=time_unit_of(self.game),
        )

    def count_decisions(self, among: Mask) -> int:
        """The positions in which somebody chooses, in the steps of these states."""
        count, constant = 0, self.space.program.constant
        for number, block in self.blocks.items():
            kinds = Counter((each.reached, each.player) for each in block.positions)
            kinds = Counter({key: n for key, n in kinds.items() if constant(key[1]) != CHANCE})
            nodes = [node for key in kinds for node in key]
            for states, values in self.space.evaluated(number, nodes):
                is_deciding = (values[::2] != 0) & (values[1::2] != CHANCE) & among[states]
                count += int(is_deciding.sum(axis=1) @ np.array([*kinds.values()]))
        return count

    @property
    def can_be_stored(self) -> bool:
        moves = self.space.moves
        return bool(self._chain) or (
            moves < csr.MAX_INDEX and BYTES_PER_MOVE * moves <= budget.memory_limit()
        )

    def chain(self, why: str = "") -> Chain:
        """The flattened game, with a state for every position within a step.

        Raises:
            LimitError: It would not fit. The message says `why` it is needed, if that is given.
        """
        self.require_storable(why)
        if not self._chain:
            chain, outline = flattened(self.game, self.space), self.outline
            chain = replace(chain, measures=outline.measures, time_unit=outline.time_unit)
            self._chain.append(replace(chain, start=self.start))
        return self._chain[0]

    def require_storable(self, why: str) -> None:
        if self.can_be_stored:
            return
        moves = self.space.moves
        size = BYTES_PER_MOVE * moves / budget.GIB
        need = (
            f"{why or 'this question'} needs every move of {type(self.game).__name__} stored: "
            f"about {moves:,.0f} moves, in about {size:,.3g} GiB"
        )
        if moves < csr.MAX_INDEX:
            need += ", which mg.limits(max_memory=BYTES) or --max-memory can allow"
        raise LimitError(
            f"{need}. Without that, optimal_play, expected_time, expected_reward and "
            "hitting_probability work in floats, and simulate plays any policy"
        )
