"""A small game that calls for the kernels that most large ones need."""

from dataclasses import dataclass

from markovgames.arrays.kernels import rehearsal
from markovgames.chains.models import explore
from markovgames.dice import d
from markovgames.questions.length import expected_time
from markovgames.questions.play.optimal import optimal_play
from markovgames.questions.visits import absorption_probabilities
from markovgames.rules.game import Game
from markovgames.rules.steps import Choice


@dataclass(frozen=True)
class _Pig(Game):
    """A state is who moves, their score, the other's, and the turn's total."""

    goal: int
    start = 0, 0, 0, 0

    def is_over(self, state: tuple[int, ...]) -> bool:
        return state[1] + state[3] >= self.goal

    def payoff(self, state: tuple[int, ...]) -> int:
        return 1 - state[0]

    def step(self, state: tuple[int, ...]) -> Choice:
        who, mine, theirs, total = state
        lost, held = (1 - who, theirs, mine, 0), (1 - who, theirs, mine + total, 0)
        roll = d(6).map(lambda pips: lost if pips == 1 else (who, mine, theirs, total + pips))
        return Choice(who, {"roll": roll, "hold": held} if total else {"roll": roll})


@rehearsal
def rehearse() -> None:
    """Tracing comes last, as the process that waits for these kernels usually begins with it."""
    played = optimal_play(explore(_Pig(8), trace=False)).chain
    expected_time(played)
    absorption_probabilities(played)
    explore(_Pig(30))
