"""Keeping best play in a file, and finding it again in the same game.

The file is a NumPy archive of plain arrays, with a `header` in JSON. It holds no states: they are
explored again, which gives the same order. Version 1 has:

    header         format, version, game, rules, objective, maximize, discount, random_seats, rtol
    target, avoid  a bit for each state
    lower, upper   bounds on each state's value
    rows, chances  only if the game's moves were stored: the policy, as a `Plan` has it
"""

import hashlib
import json
import os
import sys
import zipfile
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from markovgames import files
from markovgames.arrays import Array, Mask, Reals, csr
from markovgames.chains.chain import Chain, State
from markovgames.chains.models import explore, is_rules
from markovgames.chains.unstored import Unstored
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.column import Numbers
from markovgames.numbers.floats import UNIT
from markovgames.questions.layered.answers import BoundedAnswers, LayeredAnswers
from markovgames.questions.layered.intervals import Range
from markovgames.questions.layered.solution import Solution
from markovgames.questions.layered.tasks import Total, task_for
from markovgames.questions.play.in_layers import LayeredStrategy
from markovgames.questions.play.objective import Objective
from markovgames.questions.play.plans import Plan
from markovgames.questions.play.strategy import StoredStrategy, Strategy
from markovgames.questions.posing.discount import read_discount
from markovgames.questions.posing.request import Request
from markovgames.rules.fingerprint import fingerprint
from markovgames.rules.game import Game
from markovgames.solvers.circuits.backward import Bounds, still_hold

FORMAT, VERSION = "markovgames play", 1
SAMPLE = 2000  # states whose steps are checked where the rules' code is known to be the same
FilePath = str | os.PathLike[str]


class Header(NamedTuple):
    format: str
    version: int
    game: str  # as it prints
    rules: str  # a digest of the stored moves, or else of the code
    python: str  # whose code that is
    objective: str
    maximize: bool
    discount: str
    random_seats: list[int]
    rtol: float


class _Changed(Exception):
    """The game is not the one that was solved."""


def write(path: FilePath, strategy: Strategy, request: Request, overwrite: bool) -> None:
    """`request` is what the strategy answers."""
    game = request.model
    assert isinstance(game, Game)
    if isinstance(strategy, LayeredStrategy):
        solution = strategy.answers.solution
        query, seats, rules = solution.task.query, solution.task.aim.random_seats, _code_of(game)
        arrays = dict(zip(("lower", "upper"), solution.bounds.of(slice(None))))
    elif isinstance(strategy, StoredStrategy) and not strategy.answers.arithmetic.exact:
        query, seats, rules = strategy.query, (), _moves_of(strategy.query.original)
        arrays = _stored_arrays(strategy)
    else:
        raise MarkovGamesError("only play in floats, with no horizon and no long run, can be saved")
    discount = 1 if request.discount is None else read_discount(request.discount, exact=False)
    header = Header(
        FORMAT, VERSION, show(game, 200), rules, sys.implementation.cache_tag,
        strategy.objective.name, strategy.objective.maximize, str(discount), list(seats),
        query.rtol,
    )  # fmt: skip
    count = len(query.original)
    arrays["target"] = np.packbits(query.target[:count])
    arrays["avoid"] = np.packbits(
        np.zeros(count, bool) if query.avoid is None else query.avoid[:count]
    )
    with files.atomically(path, overwrite) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.array(json.dumps(header._asdict())), **arrays)


def _stored_arrays(strategy: StoredStrategy) -> dict[str, Array]:
    values, x = strategy.answers.work, strategy.answers.floats()
    if values is None or np.isnan(x).any():
        raise MarkovGamesError(
            "some of this play's values are beyond floats, so it cannot be saved"
        )
    error = np.where(
        np.isfinite(x), values.bound * abs(values.x if values.scale is None else values.scale), 0
    )
    error += (error > 0) * 4 * UNIT * abs(values.x)
    arrays = {"lower": x - error, "upper": x + error, "rows": strategy.plan.rows}
    return arrays | ({"chances": strategy.plan.chances.floats} if strategy.plan.chances else {})


def read(
    path: FilePath, game: Game, start: State
) -> tuple[StoredStrategy | LayeredStrategy, Request | None]:
    """The strategy, and the request that it answers if that has no sets of states.

    Raises:
        MarkovGamesError: The file is no saved play, or is not of this game and start.
    """
    if not is_rules(game):
        raise MarkovGamesError(f"a saved play is opened with its Game, not with {show(game)}")
    header, arrays = _contents(path)
    discount = None if header.discount == "1" else Fraction(header.discount)
    request = Request(game, start, discount=discount, rtol=header.rtol)
    try:
        strategy = (_stored if "rows" in arrays else _layered)(request, header, arrays)
    except _Changed:
        now = show(game, 200)
        other = "whose rules or start have changed since" if now == header.game else f"not {now}"
        raise MarkovGamesError(
            f"{path} holds play for {header.game}, {other}; solve the game again"
        ) from None
    query = strategy.answers.query
    is_plain = not arrays["avoid"].any() and np.array_equal(
        query.target[: len(query.original)], query.original.terminal
    )
    return strategy, request if is_plain and not header.random_seats else None


def _contents(path: FilePath) -> tuple[Header, dict[str, Array]]:
    try:
        with open(path, "rb") as file:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            fields = json.loads(archive["header"].item())
            if fields["format"] == FORMAT and fields["version"] > VERSION:
                raise MarkovGamesError(
                    f"{path} was saved by a later markovgames; upgrade to open it"
                )
            header, arrays = Header(**fields), dict(archive)
        shapes = {(arrays[name].ndim, arrays[name].dtype.char) for name in ("lower", "upper")}
        bits = {arrays[name].dtype.char for name in ("target", "avoid")}
        if shapes == {(1, "d")} and bits == {"B"} and (arrays["lower"] <= arrays["upper"]).all():
            return header, arrays
    except MarkovGamesError:
        raise
    except OSError as error:
        raise MarkovGamesError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
        pass
    raise MarkovGamesError(f"{path} was not written by play.save, or is damaged")


def _layered(request: Request, header: Header, arrays: dict[str, Array]) -> LayeredStrategy:
    """Code differs between versions of Python, so there every state's step is checked."""
    assert isinstance(request.model, Game)
    is_comparable = header.python == sys.implementation.cache_tag
    if is_comparable and header.rules != _code_of(request.model):
        raise _Changed
    request = request.with_game_explored(choices=True)
    if not isinstance(request.explored, Unstored):
        raise _Changed
    seats = tuple(header.random_seats)
    task = task_for(
        request, Total(header.objective, header.maximize), random_seats=seats, insist=True
    )
    assert task
    target, avoid = _sets(arrays, count := len(task.query.chain))
    if len(arrays["upper"]) != count:
        raise _Changed
    task = replace(task, query=replace(task.query, target=target, avoid=avoid))
    bounds, stop = _bounds(arrays["lower"], arrays["upper"]), task.query.stop
    checked = np.arange(0, count, 1 + count // SAMPLE if is_comparable else 1, dtype=csr.INDEX)
    final = task.final()
    is_paid_alike = ((arrays["lower"][stop] <= final) & (final <= arrays["upper"][stop])).all()
    if not (is_paid_alike and still_hold(task.machine, bounds, checked[~stop[checked]])):
        raise _Changed
    objective = Objective(header.objective, header.maximize)
    return LayeredStrategy(objective, LayeredAnswers(Solution(task, bounds)))


def _stored(request: Request, header: Header, arrays: dict[str, Array]) -> StoredStrategy:
    chain = explore(request.model, request.start)
    if header.rules != _moves_of(chain):
        raise _Changed
    target, avoid = _sets(arrays, len(chain))
    query = replace(request, model=chain, target=target, avoid=avoid).pose(choices=True)
    if query.start is None or len(arrays["upper"]) != len(query.chain):
        raise _Changed
    query, anything = replace(query, from_rules=True), Range(-np.inf, np.inf)
    start = anything.estimate(arrays["lower"][query.start], arrays["upper"][query.start])
    answers = BoundedAnswers(query, _bounds(arrays["lower"], arrays["upper"]), anything, start)
    plan = Plan(arrays["rows"], Numbers(arrays["chances"]) if "chances" in arrays else None)
    return StoredStrategy(query, Objective(header.objective, header.maximize), plan, answers)


def _sets(arrays: dict[str, Array], count: int) -> tuple[Mask, Mask]:
    target, avoid = (
        np.unpackbits(arrays[name], count=count).view(bool) for name in ("target", "avoid")
    )
    return target, avoid


def _bounds(lower: Reals, upper: Reals) -> Bounds:
    """Each state is at the place of its own number."""
    places = np.arange(len(upper) + 1, dtype=np.uint32)
    places[-1] = 0
    return Bounds(places, upper, -lower)


def _code_of(game: Game) -> str:
    return fingerprint([type(game), game], type(game).__module__)


def _moves_of(chain: Chain) -> str:
    rewards = [chain.rewards[name] for name in sorted(chain.rewards)]
    columns = [chain.weights, chain.duration, chain.payoff, *rewards]
    arrays = [chain.indptr, chain.indices, *(each.floats for each in columns if each is not None)]
    arrays += [chain.choices.first, chain.choices.player] if chain.choices else []
    if isinstance(chain.start, dict):
        arrays.append(Numbers.read(list(chain.start.values()), str).floats)
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.astype("<f8").data)
    return digest.hexdigest()
