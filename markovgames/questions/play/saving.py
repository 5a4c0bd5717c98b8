"""The file of `Play.save`: a NumPy archive of plain arrays, with a `header` in JSON.

Version 1 has these arrays, each with an entry for every state:

    states        its digest, in rising order
    lower, upper  bounds on its value
    marks         whether play stops there (1), at the target (2), or at a state to avoid (4)
    actions       only if the game's moves were stored: the digest of the action taken, or 0
"""

import copy
import json
import os
import sys
import zipfile
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from markovgames import files
from markovgames.arrays import Array, Indices, Reals
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import default_start, starts_in
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.floats import UNIT
from markovgames.numbers.reading import nearest_float
from markovgames.questions.answers import Estimate
from markovgames.questions.play.in_layers import LayeredStrategy
from markovgames.questions.play.policies import RANDOM, Rules
from markovgames.questions.play.strategy import StoredStrategy, Strategy
from markovgames.questions.posing.discount import read_discount
from markovgames.questions.posing.request import Request
from markovgames.rules.fingerprint import fingerprint
from markovgames.rules.game import Game, has_payoff, prepare
from markovgames.rules.game_reader import GameReader
from markovgames.rules.reader import Rest, as_move, is_possible
from markovgames.rules.states import states_at
from markovgames.spaces.digests import digest, digests

FORMAT, VERSION = "markovgames play", 1
STOP, TARGET, AVOID = 1, 2, 4
SAMPLED_MOVES, MOVES_PER_STEP = 200_000, 200  # that are read to see whether rules have changed
MANY_MOVES = 100_000
FilePath = str | os.PathLike[str]


class Header(NamedTuple):
    format: str
    version: int
    game: str  # as it prints
    software: str  # the versions of Python and of this library, on which `code` depends
    code: str  # a digest of the rules' code and settings
    sample: int  # and one of the start and of some games, which shows what else the rules read
    objective: str
    maximize: bool
    discount: str
    random_seats: list[int]
    has_sets: bool  # whether a target or states to avoid were named
    rtol: float
    estimate: Estimate  # which comes back as a list


@dataclass(frozen=True)
class Contents:
    header: Header
    states: Indices
    lower: Reals
    upper: Reals
    marks: Indices
    actions: Indices | None = None

    def find(self, state: State) -> int | None:
        """The number of a state's entries."""
        wanted = np.uint64(digest(state))
        number = int(self.states.searchsorted(wanted)) % len(self.states)
        return number if self.states[number] == wanted else None


def write(
    path: FilePath,
    strategy: Strategy,
    request: Request,
    policy: Rules,
    code: str | None,
    overwrite: bool,
) -> None:
    """The strategy must be the answer to this request and policy, of rules with this `code`."""
    game = request.model
    assert isinstance(game, Game)
    rules = policy if isinstance(policy, tuple | list) else [policy, policy]
    is_plain = all(rule is None or (isinstance(rule, str) and rule == RANDOM) for rule in rules)
    if not (is_plain and type(strategy) in (LayeredStrategy, StoredStrategy)):
        raise MarkovGamesError("play with horizon=, long_run= or your own policy cannot be saved")
    assert isinstance(strategy, LayeredStrategy | StoredStrategy)
    if strategy.answers.arithmetic.exact:
        raise MarkovGamesError("only play in floats can be saved")
    files.require_free(path, overwrite)
    discount = 1 if request.discount is None else read_discount(request.discount, exact=False)
    header = Header(
        format=FORMAT,
        version=VERSION,
        game=show(game, 200),
        software=software(),
        code=code or code_of(game),
        sample=sample_of(game, request.start),
        objective=strategy.objective.name,
        maximize=strategy.objective.maximize,
        discount=str(discount),
        random_seats=[seat for seat, rule in enumerate(rules) if rule],
        has_sets=request.target is not None or request.avoid is not None,
        rtol=request.rtol,
        estimate=strategy.answers.at_start(),
    )
    write_contents(path, Contents(header, **_by_digest(_arrays(strategy))), overwrite)


def write_contents(path: FilePath, contents: Contents, overwrite: bool) -> None:
    arrays = {name: each for name, each in vars(contents).items() if each is not None}
    arrays["header"] = np.array(json.dumps(contents.header._asdict()))
    with files.atomically(path, overwrite) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def _arrays(strategy: LayeredStrategy | StoredStrategy) -> dict[str, Array]:
    query = strategy.answers.query
    chain, count = query.original, len(query.original)
    if " at 0x" in repr(chain.states[0]) + repr(chain.states[count - 1]):
        raise MarkovGamesError("to be saved, states must be records, or print what they hold")
    marks = np.zeros(count, np.uint8)
    for mark, states in {STOP: query.stop, TARGET: query.target, AVOID: query.avoid}.items():
        marks[[] if states is None else states[:count]] |= mark
    arrays: dict[str, Array] = {"states": digests(chain.states), "marks": marks}
    if isinstance(strategy, LayeredStrategy):
        lower, upper = strategy.answers.solution.bounds.of(slice(None))
        return arrays | {"lower": lower, "upper": upper}
    values, x = strategy.answers.work, strategy.answers.floats()[:count]
    scale = x if values is None or values.scale is None else values.scale[:count]
    with np.errstate(invalid="ignore"):
        error = (values.bound if values else strategy.answers.worst_bound()) * abs(scale)
        error = np.where(np.isfinite(x) & (error > 0), error + 4 * UNIT * abs(x), 0.0)
    arrays |= {"lower": x - error, "upper": x + error, "actions": np.zeros(count, np.uint64)}
    if choices := chain.choices:
        deciding = np.flatnonzero((choices.player >= 0) & (strategy.plan.rows[:count] >= 0))
        actions = list(states_at(choices.actions, strategy.plan.rows[deciding]))
        known = {action: digest(action) for action in set(actions)}
        arrays["actions"][deciding] = np.fromiter(map(known.get, actions), np.uint64)
    return arrays


def _by_digest(arrays: dict[str, Array]) -> dict[str, Array]:
    """Sorted, and without the states that have no value in floats."""
    order = np.argsort(arrays["states"])
    order = order[~np.isnan(arrays["upper"])[order]]
    for name, array in arrays.items():
        arrays[name] = array[order]
    if (arrays["states"][1:] == arrays["states"][:-1]).any():
        raise MarkovGamesError("two of the game's states print alike, so it cannot be saved")
    return arrays


def read(path: FilePath) -> Contents:
    try:
        with open(path, "rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        fields = json.loads(arrays.pop("header").item())
        is_later = fields["format"] == FORMAT and fields["version"] > VERSION
        if not is_later and len({each.shape for each in arrays.values()}) == 1:
            Estimate(*fields["estimate"])
            return Contents(Header(**fields), **arrays)
    except OSError as error:
        raise MarkovGamesError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, AttributeError, EOFError, KeyError, TypeError, ValueError):
        is_later = False
    if is_later:
        raise MarkovGamesError(f"{path} was saved by a later markovgames; upgrade to open it")
    raise MarkovGamesError(f"{path} was not written by play.save, or is damaged")


def software() -> str:
    return f"{sys.implementation.cache_tag} {version('markovgames')}"


def code_of(game: Game) -> str:
    """What a game has worked out and kept is no part of it."""
    kind = type(game)
    bare = copy.copy(game)
    for name in dir(kind):
        if isinstance(getattr(kind, name, None), cached_property):
            vars(bare).pop(name, None)
    return fingerprint([kind, bare], kind.__module__)


def code_if_large(request: Request) -> str | None:
    """Rules may change before their play is saved. A small game can be solved again to see."""
    game, explored = request.model, request.explored
    if explored is None or (isinstance(explored, Chain) and len(explored.indices) < MANY_MOVES):
        return None
    try:
        return code_of(game) if isinstance(game, Game) else None
    except Exception:  # a game may hold anything
        return None


def sample_of(game: Game, start: State) -> int:
    """A digest of what happens in some games, whose moves are picked by the digest so far."""
    prepare(game)
    start = default_start(game) if start is None else start
    starts, reader = sorted(starts_in(start), key=digest), GameReader(game)
    result = digest(start if starts[0] is start else frozenset(start.items()))
    state, work = starts[0], 0
    while work < SAMPLED_MOVES:
        work += MOVES_PER_STEP
        if (level := reader.level(state)) is None:
            result = digest((result, repr(game.payoff(state)) if has_payoff(game) else None))
            state = starts[result % len(starts)]
            continue
        rows = sorted(zip(map(digest, level.actions), level.rows), key=lambda each: each[0])
        moves = {}
        for move in map(as_move, rows[result % len(rows)][1]):
            if is_possible(move.probability):
                ahead = move.state.state if type(move.state) is Rest else move.state
                amounts = {"": move.probability, " ": move.duration, **move.rewards}.items()
                moves[digest((ahead, frozenset((k, nearest_float(v)) for k, v in amounts)))] = ahead
        result = digest((result, level.player, len(rows), sum(moves)))
        state = moves[sorted(moves)[result % len(moves)]]
        work += 20 * len(moves) + sum(map(len, level.rows))
    return result
