"""`Chain`: the one form that every model is solved in, and the ways to make one from data.

Each way is imported when it is used, since a game with rules needs none of them.
"""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.base import BaseChain
from markovgames.chains.choices import CHANCE, Choices
from markovgames.chains.display import as_html
from markovgames.chains.matrices.advice import misgiving
from markovgames.chains.matrices.meaning import Meaning
from markovgames.errors import MarkovGamesError
from markovgames.rules.states import State

if TYPE_CHECKING:
    import networkx as nx

__all__ = ["CHANCE", "Chain", "Choices", "State"]


class Chain(BaseChain):
    """A game as sparse arrays. Make one with `explore`, `from_matrix`, `random_walk` or `read`.

    A chain is read-only, and can be shared between threads and pickled for another process.
    `write` is the way to keep one.

    Attributes:
        states: The states, in the order of the answers by state.
        start: The state in which play begins, `{state: chance}`, or None.
        labels: Named sets of states, which a question takes as a target.
        measures: The game's measures, by name.

    >>> import markovgames as mg
    >>> chain = mg.Chain.from_matrix([["5/6", "1/6"], [0, 1]], ["waiting", "six"], start="waiting")
    >>> len(chain), list(chain.states), chain.start
    (2, ['waiting', 'six'], 'waiting')
    >>> mg.expected_time(chain, exact=True).value
    Fraction(6, 1)
    """

    def graph(self) -> "nx.DiGraph":
        """The chain as a networkx graph, a `MultiDiGraph` if it has parallel edges."""
        from markovgames.chains.to_graph import to_graph  # loads networkx

        return to_graph(self)

    @classmethod
    def from_matrix(
        cls,
        P: object,
        states: Sequence[State] | None = None,
        *,
        normalize: bool = False,
        leak: bool = False,
        start: State = None,
        duration: object = None,
        rewards: Mapping[str, object] | None = None,
    ) -> Self:
        """The chain in which `P[i][j]` is the chance of moving from state i to state j.

        A state whose row is empty, or holds only its diagonal, ends the game. Rows that all sum
        to 100 are percentages. NaN is 0 in a row that is complete without it.

        Args:
            P: A nested list, a dict of dicts, a NumPy array, a SciPy sparse matrix or a data
                frame. It is copied. Rows and columns that have labels are matched by them.
            states: The names of the states, by default 0, 1, 2, ... For a `P` with labels, the
                order of the states.
            normalize: Divide each row by its sum, for counts, weights and rounded numbers.
            leak: Let the rest of each row lead to one more state, which ends the game. It is
                called "end", or has the next number if the states have no names.
            start: The state in which play begins, or `{state: chance}`.
            duration: The time that moves take, by default 1: a number, a vector or dict by the
                state that is left, or a matrix by move.
            rewards: `{name: values}`, with values like those of `duration`. A state's reward is
                paid each time a move is made from it.

        Returns:
            The chain.

        Raises:
            MarkovGamesError: If a row does not sum to 1, an entry is negative or no number, or
                the sizes differ. The message names the state and, if there is one, the remedy.

        >>> import markovgames as mg
        >>> mg.Chain.from_matrix([["5/6", "1/6"], [0, 1]], states=["waiting", "six"])
        <Chain: 2 states, 3 moves>
        >>> chain = mg.Chain.from_matrix([[0.5, 0.4], [0.3, 0.6]], leak=True, start=0)
        >>> mg.expected_time(chain, exact=True).value
        Fraction(10, 1)
        """
        from markovgames.chains.matrices import transitions

        meaning = Meaning(normalize, leak, remedies=transitions.REMEDIES, called="weights")
        chain, found = transitions.from_table(cls, P, states, meaning)
        if remark := misgiving(chain, meaning):
            warnings.warn(remark, stacklevel=2)
        return transitions.with_values(chain, found, start, duration, rewards)

    @classmethod
    def from_rates(
        cls,
        Q: object,
        states: Sequence[State] | None = None,
        *,
        start: State = None,
        rewards: Mapping[str, object] | None = None,
    ) -> Self:
        """The chain in continuous time that moves from state i to state j at the rate `Q[i][j]`.

        The stay in a state is exponential, with the mean 1 / (the sum of its rates). A state
        without rates ends the game.

        Args:
            Q: A matrix of any kind that `from_matrix` takes. Each entry of its diagonal is 0, or
                minus the sum of the rest of its row.
            states: The names of the states, as for `from_matrix`.
            start: The state in which play begins, or `{state: chance}`.
            rewards: `{name: values}`: a vector by state is paid per unit of time spent there,
                and a matrix by move is paid once for each move.

        Returns:
            The chain. Its times are in the unit that the rates are per.

        Raises:
            MarkovGamesError: If a rate is negative or no number, or a diagonal entry is wrong.

        >>> import markovgames as mg
        >>> rates = {"up": {"degraded": 0.01}, "degraded": {"up": 0.5, "down": 0.02}}
        >>> mg.expected_time(mg.Chain.from_rates(rates), "up", exact=True).value
        Fraction(2650, 1)
        """
        from markovgames.chains.matrices import transitions

        meaning = Meaning(rates=True, remedies={"transpose": "pass the transpose, Q.T"})
        chain, found = transitions.from_table(cls, Q, states, meaning)
        return transitions.with_values(chain, found, start, None, rewards)

    @classmethod
    def from_actions(
        cls,
        matrices: Mapping[Hashable, object] | Sequence[object],
        states: Sequence[State] | None = None,
        *,
        rewards: Mapping[str, object] | None = None,
    ) -> Self:
        """The decision process in which player 0 picks an action, and its matrix moves the game.

        An empty row is an action that is not allowed in that state, and so is one with a reward
        of -inf or a cost of inf. A state that no action leaves ends the game, unless staying there
        pays a reward.

        Args:
            matrices: `{action: P}`, with matrices of any kind that `from_matrix` takes. In a
                list, or an array of shape (actions, states, states), actions are 0, 1, 2, ...
            states: The names of the states, as for `from_matrix`.
            rewards: `{name: values}`. The values are an array with a row for each state and a
                column for each action, a vector by state, or a matrix by move for each action.

        Returns:
            A chain with choices, for `optimal_play`.

        Raises:
            MarkovGamesError: If a row neither is empty nor sums to 1, or the sizes differ.

        >>> import markovgames as mg
        >>> walk, bus = [[0, 1], [0, 0]], [[0.5, 0.5], [0, 0]]
        >>> fares = [[5, 2], [0, 0]]
        >>> trip = mg.Chain.from_actions({"walk": walk, "bus": bus}, rewards={"cost": fares})
        >>> mg.optimal_play(trip, 0, minimize="cost").policy[0]
        'bus'
        """
        from markovgames.chains.matrices.actions import from_actions

        return from_actions(cls, matrices, states, rewards)

    @classmethod
    def from_gymnasium(cls, env: object) -> Self:
        """The decision process of a Gymnasium environment that has a table `P`, such as FrozenLake.

        A move that is `terminated` ends play. If play could go on from its target, as in Taxi, it
        leads to the ending `(target, "done")` instead. An environment's limit on the number of
        steps is no part of the table; `horizon=` sets one.

        Args:
            env: The environment, or its table:
                `{state: {action: [(probability, next state, reward, terminated), ...]}}`.

        Returns:
            A chain with choices, the environment's start and a reward called "reward", which
            `optimal_play` maximizes unless told otherwise.

        Raises:
            MarkovGamesError: If there is no such table, or an action's chances do not sum to 1.

        >>> import markovgames as mg
        >>> P = {0: {"try": [(0.5, 1, 10, True), (0.5, 0, -1, False)], "quit": [(1, 1, 0, True)]}}
        >>> mg.optimal_play(mg.Chain.from_gymnasium(P), 0, exact=True).value
        Fraction(9, 1)
        """
        from markovgames.chains.from_gymnasium import from_gymnasium

        return from_gymnasium(cls, env)

    @classmethod
    def from_sequences(cls, sequences: Iterable[Iterable[State]], *, leak: bool = False) -> Self:
        """The chain in which each move has the share with which it was observed.

        A state that no sequence leaves ends the game. A sequence that stops in any other state
        is taken to be cut short: its moves count, and its stopping does not. The start is where
        the sequences begin, in the observed shares. Error bounds cover the arithmetic and not
        the sampling, so see `observations` for how many moves each state's chances rest on.

        Args:
            sequences: Lists of states, each in order of time. None or NaN is a missing
                observation, across which no move is counted.
            leak: Count the stopping too, as a move to one more state, "end".

        Returns:
            The chain.

        Raises:
            MarkovGamesError: If no move was observed, or a sequence is no list of states.

        >>> import markovgames as mg
        >>> visits = mg.Chain.from_sequences([["home", "cart", "paid"], ["home", "left"]])
        >>> mg.hitting_probability(visits, target="paid", exact=True).value
        Fraction(1, 2)
        >>> visits.observations
        {'home': 2, 'cart': 1, 'paid': 0, 'left': 0}
        """
        from markovgames.chains.matrices import sequences as observed

        return observed.from_observations(cls, observed.numbered_sequences(sequences), leak)

    @property
    def observations(self) -> dict[State, int]:
        """For a chain made from sequences or counts, how many moves were seen from each state.

        Raises:
            MarkovGamesError: If the chain was not made from counts.
        """
        counts = self.weights.floats
        if not self.normalize or self.continuous or (counts != np.floor(counts)).any():
            raise MarkovGamesError("only a chain made from sequences or counts has observations")
        return dict(zip(self.states, map(int, csr.row_sums(self.state_indptr, counts).tolist())))

    def _repr_html_(self) -> str:
        return as_html(self)
