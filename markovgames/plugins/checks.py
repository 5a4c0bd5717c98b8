"""Checking a game, in a plugin's own tests or with `markovgames check`."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import cast

import numpy as np

from markovgames.arrays import Array, csr
from markovgames.chains.chain import Chain
from markovgames.chains.determinism import require_same
from markovgames.chains.models import Model, as_chain, default_start, is_rules
from markovgames.errors import FloatRangeError, LimitError, MarkovGamesError, show
from markovgames.numbers.reading import spell
from markovgames.plugins import finding
from markovgames.plugins.parameters import make
from markovgames.plugins.sampling import part_to_check
from markovgames.questions.answers import Estimate
from markovgames.questions.own_solvers import NotCovered, declared_target, run_own
from markovgames.questions.play.objective import default_objective
from markovgames.questions.result import Result
from markovgames.questions.table import QUESTIONS
from markovgames.rules.blame import holds_a_die
from markovgames.rules.game import Game, OwnSolver, own_solvers
from markovgames.rules.side_effects import NondeterminismError
from markovgames.solvers.graph.structure import ENDLESS, LEAVES, analyse, distances
from markovgames.solvers.linear.system import RTOL

MAX_EXACT_STATES = 1000
MODULUS = 2**61 - 1
SHOWN_PATH = 12


class CheckError(MarkovGamesError, AssertionError):
    """A game failed a check."""


@dataclass(frozen=True)
class Finding:
    check: str
    status: str  # "ok", "skipped" or "FAILED"
    detail: str


def check_game(game: object, /, *, allow_traps: bool = False) -> list[Finding]:
    """Check a game, given as an instance, a class or a name, and return what was checked.

    Raises `CheckError` unless its states are hashable, its probabilities sum to 1, its rules
    answer alike each time, it can end from every state, and its own solvers agree with the
    generic one.

    >>> [finding.check for finding in check_game("coupon_collector")]
    ['states', 'probabilities', 'determinism', 'traps', 'solver harmonic']
    """
    game = finding.game_class(game) if isinstance(game, str) else game
    game = make(game, {}) if isinstance(game, type) and issubclass(game, Game) else game
    found = list(findings(game, allow_traps))
    if failed := [f"{each.check}: {each.detail}" for each in found if each.status == "FAILED"]:
        raise CheckError(f"{show(game)} failed its check\n" + "\n".join(failed))
    return found


def findings(model: Model, allow_traps: bool = False) -> Iterator[Finding]:
    """Each check in turn. Rules that fail or waver end the checks, as nothing later holds."""
    try:
        part = _first_look(model) if isinstance(model, Game) and is_rules(model) else None
        chain = part or as_chain(model)
        scope = " in the steps of a sample from all stages of play" if part else ""
        yield Finding("states", "ok", f"{len(chain):,}{scope}, all hashable{_unrolled(chain)}")
        yield Finding("probabilities", "ok", f"{len(chain.indices):,} moves; every step sums to 1")
        if isinstance(model, Game):
            if not part:
                require_same(chain, as_chain(model))
            yield Finding("determinism", "ok", "the rules give the same moves each time")
    except MarkovGamesError as error:
        check = "determinism" if isinstance(error, NondeterminismError) else "rules"
        yield Finding(check, "FAILED", str(error))
        return
    traps, too_large = _traps(chain, allow_traps), "with its subgames the game is too large"
    yield Finding("traps", "skipped", too_large) if part and traps.status == "ok" else traps
    if not isinstance(model, Game):
        return
    for own in own_solvers(type(model)):
        try:
            status, detail = ("skipped", too_large) if part else _agreement(model, chain, own)
        except MarkovGamesError as error:
            status, detail = "FAILED", str(error)
        yield Finding(f"solver {own.name}", status, detail)


def _first_look(game: Game) -> Chain | None:
    """Catch random rules before they fill the memory. Returns a part, if that must do."""
    start, again = default_start(game), default_start(game)
    if isinstance(start, Hashable) and start != again:
        raise NondeterminismError(start, f"start, and then in {show(again)}")
    as_chain(game, trace=False, expand=1)
    return part_to_check(game)


def _unrolled(chain: Chain) -> str:
    for state in chain.states[:1000]:
        if holds_a_die(state):
            return f"; {show(state, 60)} holds a die, which is not rolled there"
    return ""


def _traps(chain: Chain, allowed: bool) -> Finding:
    """A trap is a state from which no moves, and no choices, lead to an ending."""
    indptr, indices, terminal = chain.state_indptr, chain.indices, chain.terminal
    _, reached = analyse(indptr, indices, terminal, terminal.view(np.uint8))
    start = None if chain.start is None else chain.find(chain.start)
    trapped = reached & 1 == 0
    # With no start, every trap counts, and the path begins at the first state that leads to one.
    source = np.argmax(reached & ENDLESS > 0) if start is None else start
    distance = distances(indptr, indices, np.array([source]), terminal)
    if start is not None:
        trapped &= distance >= 0
    if not trapped.any():
        return Finding("traps", "ok", "the game can end from every state")
    endless = np.flatnonzero(trapped & (reached & LEAVES == 0) & (distance >= 0))
    names = [show(chain.states[i], 40) for i in _path(chain, distance, endless)]
    if len(names) > SHOWN_PATH:
        names[SHOWN_PATH // 2 : -SHOWN_PATH // 2] = [f"({len(names) - SHOWN_PATH:,} more)"]
    count = int(trapped.sum())
    detail = f"the game can never end from {count:,} state{'s' * (count > 1)}; a way in: "
    detail += " -> ".join(names)
    if allowed:
        return Finding("traps", "skipped", detail)
    return Finding(
        "traps", "FAILED", f"{detail}\nIf that is meant, pass --allow-traps (allow_traps=True)"
    )


def _path(chain: Chain, distance: Array, goals: Array) -> list[int]:
    """A shortest path from the start to the nearest of these states."""
    sources = csr.row_of_each(chain.state_indptr)
    onward = (distance[sources] >= 0) & (distance[chain.indices] == distance[sources] + 1)
    previous = np.zeros(len(chain), csr.INDEX)
    previous[chain.indices[onward]] = sources[onward]
    path = [int(goals[np.argmin(distance[goals])])]
    while distance[path[-1]]:
        path.append(int(previous[path[-1]]))
    return path[::-1]


def _agreement(game: Game, chain: Chain, own: OwnSolver) -> tuple[str, str]:
    """Compare in each arithmetic that the solver takes, where the game is small enough."""
    question = partial(cast("Callable[..., Result]", QUESTIONS[own.question].ask), chain)
    if own.target is not None:
        question = partial(question, target=declared_target(game, own))
    if QUESTIONS[own.question].makes_choices:
        minimize, maximize = default_objective(game, None, None)
        question = partial(question, minimize=minimize, maximize=maximize)
    small = len(chain) <= MAX_EXACT_STATES
    modes: dict[str, dict[str, int]] = {"floats": {}}
    modes |= {"fractions": {"exact": True}} if "exact" in own.options and small else {}
    modes |= {"residues": {"modulus": MODULUS}} if "modulus" in own.options and small else {}
    agreed = []
    for mode, options in modes.items():
        try:
            generic = question(**options)
            expected = generic.value
        except MarkovGamesError as error:
            if options or isinstance(error, FloatRangeError | LimitError):
                continue  # such as float probabilities, which have no exact answer
            raise
        try:
            result = run_own(game, own, "exact" in options, options.get("modulus"))
        except NotCovered:
            continue
        if result.value != expected and (options or not _within_bounds(result, generic)):
            stated = f" within {result.error_bound:.1e}" if result.error_bound else ""
            return "FAILED", (
                f"in {mode} it gives {spell(result.value)[:200]}{stated}, "
                f"but the generic solver gives {spell(expected)[:200]}"
            )
        if not options and small and (breach := _breach(result, question, chain)):
            return "FAILED", breach
        agreed.append(mode)
    if not agreed:
        return "skipped", "with these parameters, it or the generic solver gives no answer"
    return "ok", f"agrees with the generic solver in {', '.join(agreed)}"


def _within_bounds(result: Estimate, generic: Result) -> bool:
    if not (math.isfinite(result.value) and math.isfinite(generic.value)):
        return False
    slack = result.absolute_error_bound
    slack = RTOL * abs(generic.value) if slack is None else slack
    return bool(abs(result.value - generic.value) <= slack + (generic.absolute_error_bound or 0))


def _breach(result: Estimate, question: Callable[..., Result], chain: Chain) -> str:
    """What is wrong with a stated bound, judged by the exact answer if the game has one."""
    rounded = chain.weights.codes is None or (chain.weights.codes < 0).any()
    if result.error_bound is None or not 0 < abs(result.value) < math.inf or rounded:
        return ""
    try:
        truth = question(exact=True).value
    except MarkovGamesError:
        return ""
    error = abs(Fraction(result.value) - truth) / max(abs(truth), abs(Fraction(result.value)))
    if error <= result.error_bound:
        return ""
    return f"it states an error bound of {result.error_bound:.1e}, but is off by {float(error):.1e}"
