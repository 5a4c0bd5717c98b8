"""Printing what to do in one position, and what each alternative costs."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import click

from markovgames.chains.chain import Chain
from markovgames.chains.models import is_rules
from markovgames.cli import output
from markovgames.errors import MarkovGamesError
from markovgames.numbers import Number
from markovgames.questions.asking.inquiry import Keywords
from markovgames.questions.play.equilibrium import Equilibrium
from markovgames.questions.play.optimal import Play
from markovgames.reports import wording
from markovgames.reports.policy import action_text, worths_against
from markovgames.reports.text import MAIN_DIGITS, OTHER_DIGITS
from markovgames.reports.wording import full_label, plain_label
from markovgames.rules.game import Game
from markovgames.rules.game_reader import GameReader
from markovgames.rules.rerolls import KeepAndReroll
from markovgames.rules.states import After, State
from markovgames.rules.subgames import Subgame

NOISE = 1e-10  # of the largest worth: a mix's worth below this is 0 but for rounding
FEW_ACTIONS = 4  # more are listed best first, and not in the order of the rules


@dataclass(frozen=True)
class Advice:
    """On the choice in a position or, if a roll comes first, on the choice after each roll."""

    model: Chain | Game
    options: Keywords
    play: Play | Equilibrium
    position: State

    def print(self, as_json: bool) -> None:
        is_choice = self._key in self.play.policy
        by_roll = {} if is_choice else self._actions_by_roll()
        if not (is_choice or by_roll):
            raise MarkovGamesError(
                f"no player has a choice in {self._place}, or play from the start never comes to it"
            )
        if as_json:
            output.print_json(self._record(by_roll))
        elif by_roll:
            click.echo(f"In {self._place}, the choice comes after a roll.\n")
            rows = ((plain_label(roll), action_text(action)) for roll, action in by_roll.items())
            output.table(rows, ("roll", "action"))
            click.echo("\n--roll says what each action is worth after one of them.")
        elif isinstance(self.play.player(self._key), tuple):
            self._print_mixes()
        else:
            self._print_worths()

    @property
    def _key(self) -> State:
        return self._with_time(self.position)

    def _with_time(self, state: State) -> State:
        horizon = self.options.get("horizon")
        return state if horizon is None else (state, horizon)

    @cached_property
    def _reader(self) -> GameReader | None:
        game = self.model
        return GameReader(game) if isinstance(game, Game) and is_rules(game) else None

    def _is_keeping(self, position: State) -> bool:
        """Whether this is a position of `keep_and_reroll` in which rolls are left."""
        if not self._reader or type(position) is not After:
            return False
        try:
            step = self._reader.step(position.state)
        except KeyError:  # an action, which is no state
            return False
        game = step.game if isinstance(step, Subgame) else None
        return isinstance(game, KeepAndReroll) and not game.is_over(position.roll)

    @property
    def _place(self) -> str:
        place = full_label(self.position)
        if self._is_keeping(self.position):
            dice, left = self.position.roll
            rolled = f" after {plain_label(dice)}, with {wording.count(left, 'reroll')} left"
            place = full_label(self.position.state) + (rolled if dice else "")
        horizon = self.options.get("horizon")
        return place if horizon is None else f"{place} with {wording.number(horizon)} to go"

    def _actions_by_roll(self) -> dict[Hashable, object]:
        policy, actions = self.play.policy, {}
        for after in self._reader.successors(self.position) if self._reader else ():
            if type(after) is After and self._with_time(after) in policy:
                roll = after.roll[0] if self._is_keeping(after) else after.roll
                roll = roll.roll if type(roll) is After else roll
                actions[roll] = policy[self._with_time(after)]
        return actions

    def _record(self, by_roll: Mapping[Hashable, object]) -> dict[str, object]:
        play = self.play
        if by_roll:
            actions = output.by_name(by_roll)
            return {"state": self.position, "value": play[self._key], "action_by_roll": actions}
        worths = output.by_name(play.action_values(self._key))
        record = {"state": self._key, "action": play.policy[self._key], "value": play[self._key]}
        return record | {"actions": worths}

    def _print_worths(self) -> None:
        play = self.play
        worths, best = play.action_values(self._key), play.policy[self._key]
        is_keeping, is_mixed = self._is_keeping(self.position), isinstance(best, dict)
        verb = "chooses" if is_mixed else "should keep" if is_keeping else "should choose"
        click.echo(f"In {self._place}, player {play.player(self._key)} {verb} {action_text(best)}.")
        click.echo()
        header = ["keep" if is_keeping else "action", self._value_heading]
        if is_mixed or "modulus" in self.options:  # none is best, or values have no order
            output.table(([plain_label(k), self._figure(v)] for k, v in worths.items()), header)
            return
        costs = {action: self._cost(worth, worths[best]) for action, worth in worths.items()}
        actions = list(worths)
        if len(actions) > FEW_ACTIONS:
            actions.sort(key=lambda action: (action != best, costs[action]))
        rows = []
        for action in actions:
            cost = "best" if action == best else wording.number(costs[action], OTHER_DIGITS)
            rows.append([plain_label(action), self._figure(worths[action]), cost])
        output.table(rows, [*header, "cost of choosing it"])
        if not is_keeping and any(row[-1] == "0" for row in rows):
            click.echo(
                "\nThe cost is of choosing an action once. Repeating a free one may stall the game."
            )

    def _print_mixes(self) -> None:
        """Each player's mix, and what each of their actions is worth against the other's."""
        play = self.play
        mixes = play.policy[self._key]
        worths: Mapping[State, Number] = play.action_values(self._key)
        scale = max((abs(each) for each in worths.values() if abs(each) < math.inf), default=0)
        click.echo(f"In {self._place}, both players choose at once.")
        for seat, (own, other) in enumerate([mixes, mixes[::-1]]):
            rows = []
            for action, worth in worths_against(other, seat, worths).items():
                share = wording.chance(own[action]) if action in own else "never"
                is_noise = isinstance(worth, float) and abs(worth) < NOISE * scale
                figure = wording.number(0 if is_noise else worth, OTHER_DIGITS)
                rows.append([plain_label(action), share, figure])
            click.echo()
            output.table(rows, [f"player {seat}", "how often", self._value_heading])
        click.echo("\nEach value is that of the action against the other player's mix.")

    @property
    def _value_heading(self) -> str:
        play = self.play
        return f"value ({play.objective if isinstance(play, Play) else 'own payoff'})"

    @cached_property
    def _error_bound(self) -> float | None:
        play = self.play
        if isinstance(play, Play) and not self._reader:  # the model may have no start
            return play.worst_error_bound if play.worst_error_bound < 1 else None
        bound = play.error_bound
        return bound if bound is not None and bound < 1 else None

    def _figure(self, worth: Number) -> str:
        return wording.number(worth, wording.supported_digits(self._error_bound, MAIN_DIGITS))

    def _cost(self, worth: Number, best: Number) -> Number:
        """A difference within the error of the two values is a tie."""
        slack = 2 * (self._error_bound or 0)
        is_tie = worth == best or (slack and math.isclose(worth, best, rel_tol=slack))
        return 0 if is_tie else abs(worth - best)
