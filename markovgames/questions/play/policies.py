"""Reading the `policy=` that a user gives into a `Plan`."""

import copy
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from itertools import cycle, islice
from typing import TypeAlias, TypeGuard, cast

import numpy as np

from markovgames.arrays import Indices, Mask, csr
from markovgames.chains.chain import Chain, Choices, State
from markovgames.chains.choices import BOTH, CHANCE
from markovgames.errors import MarkovGamesError, UnknownStateError, show, unknown
from markovgames.numbers import Number
from markovgames.numbers.column import Numbers
from markovgames.numbers.exact_columns import constant, joined
from markovgames.numbers.floats import ROW_TOLERANCE
from markovgames.numbers.reading import spell
from markovgames.questions.play.plans import MIXED, OPEN, OPEN_TO, Plan, PlayedChain, SomeActions
from markovgames.questions.play.policy import Policy, TimedPolicy, deciding_states
from markovgames.questions.play.unrolling import TimedStates
from markovgames.rules.blame import blame
from markovgames.rules.identity import require_equality
from markovgames.rules.side_effects import Snapshot
from markovgames.rules.states import states_at

# What one player does. An answer for a state is an action, `{action: chance}`, "random" or None.
Rule: TypeAlias = Mapping[State, object] | Callable[[State], object] | str | None
Rules: TypeAlias = Rule | Sequence[Rule]  # for everybody, or by seat

RANDOM = "random"
ASKED_AGAIN = 300  # times, to catch a function that draws an action


def with_policy(
    chain: Chain, policy: Rules, stop: Mask | None = None, *, lenient: bool = False
) -> PlayedChain:
    """The chain with a user's policy fixed. States keep their numbers, and open choices stay.

    Where play is to `stop`, the first action is taken. If `lenient`, the chain may be only a
    piece of the game, so states and seats that it lacks are no error.
    """
    stop = chain.terminal if stop is None else stop | chain.terminal
    return read_policy(chain, policy, stop, lenient=lenient).applied(chain)


def read_policy(
    chain: Chain, policy: Rules, stop: Mask, lenient: bool = False, explored: bool = False
) -> Plan:
    """What a user's policy fixes. If the chain was `explored`, the game may have more states.

    Raises:
        MarkovGamesError: The policy is malformed, names an unknown state or action, fails, or
            draws its action at random.
    """
    rules, choices = rules_by_seat(chain, policy, lenient), chain.choices
    if not choices:
        return Plan(np.arange(len(chain), dtype=csr.INDEX))
    deciding = deciding_states(chain, stop)
    if all(rule is None for rule in rules):
        return Plan(np.where(deciding, csr.INDEX(OPEN), choices.first[:-1]), fixes_nothing=True)
    for rule in {id(rule): rule for rule in rules}.values():
        if isinstance(rule, Mapping) and not lenient:
            _check_states(chain, rule, explored or chain.explored)
    if not (at_once := deciding & (choices.player == BOTH)).any():
        return _Reader(chain, choices, deciding).read(rules)
    rows, chances = choices.first[:-1], []
    is_open = np.zeros((2, len(chain)), bool)
    for seat in (0, 1):  # the turns are read with player 0's part
        own, own_rows = _choices_of_one_seat(choices, seat)
        plan = _Reader(chain, own, at_once if seat else deciding, seat).read(rules)
        if seat == 0:
            rows = np.where(plan.rows < 0, plan.rows, rows + (plan.rows - own.first[:-1]))
        chances.append(
            plan.chances[0].take(own_rows) if plan.chances else constant(1, len(own_rows))
        )
        is_open[seat] = plan.rows == OPEN
    codes = np.select([is_open.all(axis=0), *is_open], [OPEN, *OPEN_TO], MIXED)
    return Plan(np.where(at_once, codes, rows).astype(csr.INDEX), tuple(chances))


def _choices_of_one_seat(choices: Choices, seat: int) -> tuple[Choices, Indices]:
    """The choices if this seat chose alone wherever both do, and which of their rows stands for
    each of the real ones."""
    rows = np.flatnonzero(choices.places[1 - seat] == 0)
    first = np.searchsorted(rows, choices.first).astype(csr.INDEX)
    seats = np.where(choices.player == BOTH, seat, CHANCE)
    actions = SomeActions(choices.actions, rows, np.repeat(seats, np.diff(first)))
    own = Choices(first, np.maximum(seats, choices.player), actions)
    return own, np.repeat(first[:-1], np.diff(choices.first)) + choices.places[seat]


def snapshot(policy: Rules) -> Rules:
    """A copy that later changes to the user's mappings and objects do not affect."""
    if isinstance(policy, tuple | list):
        return tuple(map(snapshot, policy))  # type: ignore[arg-type]
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, Mapping):
        return {state: _copied(answer) for state, answer in policy.items()}
    return copy.deepcopy(policy)


def _copied(answer: object) -> object:
    if type(answer) is tuple:  # perhaps a pair of mixes
        return tuple(map(_copied, answer))
    return dict(answer) if isinstance(answer, dict) else answer


def depends_on_time_left(chain: Chain, policy: Rules) -> bool:
    """Whether the policy is one of pairs `(state, time_left)`, as a function is taken to be."""
    if isinstance(policy, tuple | list):
        return any(depends_on_time_left(chain, rule) for rule in policy)
    if isinstance(policy, Policy):
        return isinstance(policy, TimedPolicy)
    if isinstance(policy, Mapping):
        pairs = (key for key in policy if isinstance(key, tuple) and len(key) == 2)
        return any(chain.find(key) is None and chain.find(key[0]) is not None for key in pairs)
    return callable(policy)


def rules_by_seat(chain: Chain, policy: Rules, lenient: bool) -> Sequence[Rule]:
    by_seat = isinstance(policy, tuple | list)
    rules = cast(Sequence[Rule], policy if by_seat else [policy])
    for rule in rules:
        is_random = isinstance(rule, str) and rule == RANDOM
        if not (rule is None or is_random or callable(rule) or isinstance(rule, Mapping)):
            raise MarkovGamesError(
                'policy must be a mapping, a function or "random", or a tuple with one of those '
                f"or None for each player, not {show(rule, 40)}"
            )
        if isinstance(rule, TimedPolicy) and not isinstance(chain.states, TimedStates):
            raise MarkovGamesError(
                "this policy is for a horizon, so it needs to know the time that is left: ask "
                "the play's own chain, as in mg.simulate(play.chain), or give optimal_play the "
                "horizon again"
            )
    if policy is None or not by_seat:
        return [] if policy is None else [*rules] * chain.seats
    if len(rules) < chain.seats or (len(rules) > max(chain.seats, 2) and not lenient):
        players = "1 player" if chain.seats == 1 else f"{chain.seats} players"
        raise MarkovGamesError(
            f"the game has {players}, but the policy is a tuple of {len(rules)}; give one entry "
            "for each, with None for a player who is to play best"
        )
    return rules


def _check_states(chain: Chain, rule: Mapping[State, object], explored: bool) -> None:
    if not explored:
        for state in rule:
            chain.index(state, "state in the policy,")
    elif rule and all(chain.find(state) is None for state in rule):
        raise UnknownStateError(
            f"the rules reach no state of the policy, such as {show(next(iter(rule)))}; their "
            f"states are like {show(chain.states[0])}. If none is meant to be reached, leave "
            "policy= out"
        )


class _Reader:
    """Builds a `Plan` for the `deciding` states.

    Where both players choose, `choices` has the actions of this `seat` alone.
    """

    def __init__(self, chain: Chain, choices: Choices, deciding: Mask, seat: int = 0) -> None:
        assert chain.choices
        self.chain, self.choices, self.deciding, self.seat = chain, choices, deciding, seat
        self.at_once = chain.choices.player == BOTH
        self.rows = np.where(deciding, csr.INDEX(OPEN), choices.first[:-1])
        self.mixed: list[int] = []  # rows
        self.chances: list[object] = []  # of those rows

    def read(self, rules: Sequence[Rule]) -> Plan:
        """From a rule for each seat."""
        for rule in {id(rule): rule for rule in rules if rule is not None}.values():
            seats = [seat for seat, each in enumerate(rules) if each is rule]
            self._ask(rule, np.flatnonzero(self.deciding & np.isin(self.choices.player, seats)))
        return self._finish()

    def _ask(self, rule: Rule, numbers: Indices) -> None:
        if rule is None or isinstance(rule, str):
            self._spread_evenly(numbers)
            return
        if type(rule) is Policy and rule._chain.choices is self.choices:
            known = rule._deciding[numbers] & (rule._plan.rows[numbers] != MIXED)
            self.rows[numbers[known]], numbers = rule._plan.rows[numbers[known]], numbers[~known]
        states = states_at(self.chain.states, numbers)
        if isinstance(rule, Mapping):
            answers = [_asked(rule.get, state) for state in states]
        else:
            require_equality(rule, self.chain.states, "policy")
            before = Snapshot(rule)
            answers = [_asked(rule, state) for state in states]
            self._require_same_answers(rule, numbers, answers, drew=before.is_in_doubt())
        for number, answer in zip(numbers.tolist(), answers):
            if answer is not None:
                self._take(number, answer)

    def _require_same_answers(
        self, ask: Callable[[State], object], numbers: Indices, answers: list[object], drew: bool
    ) -> None:
        """Ask about a sample of the states again, or about all if the function may have drawn."""
        if drew:
            positions, count = range(len(numbers)), max(len(numbers), 20 * ASKED_AGAIN)
        else:
            positions, count = range(0, len(numbers), len(numbers) // ASKED_AGAIN + 1), ASKED_AGAIN
        for position in islice(cycle(positions), count):
            state = self.chain.states[numbers[position]]
            if (again := _asked(ask, state)) != answers[position]:
                raise MarkovGamesError(
                    f"in state {show(state)} the policy gave {show(answers[position])} and then "
                    f"{show(again)}. A policy must not draw its action: return "
                    '{action: chance}, or pass policy="random"'
                )

    def _take(self, number: int, answer: object) -> None:
        begin, end = self.choices.first[number : number + 2].tolist()
        actions = list(self.choices.actions[begin:end])
        if self.at_once[number] and _is_pair(answer, actions):
            answer = _as_answer(answer[self.seat])
            if answer is None:
                return
        if isinstance(answer, dict):
            self._mix(number, begin, actions, answer)
        elif isinstance(answer, str) and answer == RANDOM and RANDOM not in actions:
            self._spread_evenly(np.array([number]))
        elif self.at_once[number]:
            self._mix(number, begin, actions, {actions[self._position(number, actions, answer)]: 1})
        else:
            self.rows[number] = begin + self._position(number, actions, answer)

    def _position(self, number: int, actions: list[Hashable], action: object) -> int:
        try:
            return actions.index(action)
        except ValueError:
            name = show(self.chain.states[number])
            raise unknown(f"action for state {name}:", action, actions) from None

    def _mix(
        self, number: int, begin: int, actions: list[Hashable], mix: dict[Hashable, object]
    ) -> None:
        for action, chance in mix.items():
            # An action that is never played may be barred.
            if action in actions or chance not in (0, "0"):
                self.mixed.append(begin + self._position(number, actions, action))
                self.chances.append(chance)
        self.rows[number] = MIXED

    def _spread_evenly(self, numbers: Indices) -> None:
        counts = np.diff(self.choices.first)[numbers]
        mixing = (counts > 1) | self.at_once[numbers]
        self.rows[numbers] = np.where(mixing, MIXED, self.choices.first[numbers])
        counts, numbers = counts[mixing], numbers[mixing]
        shares = {count: Fraction(1, count) for count in np.unique(counts).tolist()}
        self.mixed += csr.select_rows(self.choices.first, numbers)[1].tolist()
        self.chances += map(shares.__getitem__, np.repeat(counts, counts).tolist())

    def _finish(self) -> Plan:
        if not (self.rows == MIXED).any():
            return Plan(self.rows)

        def where(entry: int) -> str:
            row = self.mixed[entry]
            state = show(self.chain.states[csr.row_of(self.choices.first, row)])
            action = show(self.choices.actions[row])
            return f"the policy's chance of action {action} of state {state}"

        mixed, chances = np.array(self.mixed, csr.INDEX), Numbers.read(self.chances, where)
        if (negative := chances.floats < 0).any():
            raise MarkovGamesError(f"{where(int(np.argmax(negative)))} is negative")
        entries = np.repeat(self.rows != MIXED, np.diff(self.choices.first)).astype(csr.INDEX)
        entries[mixed] = 2 + np.arange(len(mixed))
        by_row = joined(Numbers.read([0, 1], str), chances).take(entries)
        self._require_sums_of_one(by_row)
        return Plan(self.rows, (by_row,))

    def _require_sums_of_one(self, chances: Numbers) -> None:
        first = self.choices.first
        totals = csr.row_sums(first, chances.floats)
        suspect = (self.rows == MIXED) & ~(abs(totals - 1) <= ROW_TOLERANCE)
        for number in np.flatnonzero(suspect).tolist():
            total: Number = sum(chances.take(np.arange(*first[number : number + 2])).tolist())
            if math.isnan(totals[number]) and (total - 1).simplify() == 0:  # they are formulas
                continue
            raise MarkovGamesError(
                f"the policy's chances in state {show(self.chain.states[number])} sum to "
                f"{spell(total)}, not 1"
            )


def _asked(ask: Callable[[State], object], state: State) -> object:
    try:
        answer = ask(state)
    except Exception as error:
        raise blame(error, f"the policy failed in state {show(state)}") from error
    return _as_answer(answer)


def _as_answer(answer: object) -> object:
    """With chances as a dict of its own, also if they came as a `Die`."""
    return dict(answer.items()) if hasattr(answer, "items") else answer


def _is_pair(answer: object, actions: list[Hashable]) -> TypeGuard[Sequence[object]]:
    """Whether this has an answer for each of two players, and is not the action of one."""
    return isinstance(answer, tuple | list) and len(answer) == 2 and answer not in actions
