"""`sweep`: checking what is asked, then gathering the outcomes."""

import contextlib
import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from markovgames import budget
from markovgames.errors import MarkovGamesError, show
from markovgames.numbers.reading import whole_number
from markovgames.plugins import finding, loose
from markovgames.plugins.parameters import parameters, require_given
from markovgames.progress import Progress
from markovgames.questions.asking.columns import UNNAMED, Row
from markovgames.reports.wording import count
from markovgames.rules.game import Game
from markovgames.sweeps import resuming
from markovgames.sweeps.asking import Asked, Asking
from markovgames.sweeps.executors import outcomes
from markovgames.sweeps.grid import Grid, points_of
from markovgames.sweeps.job import Caught, Job, Outcome, Parameters, T, name_of
from markovgames.sweeps.journal import Journal
from markovgames.sweeps.point import Point
from markovgames.sweeps.provenance import Provenance
from markovgames.sweeps.records import Sweep

MAX_WORKERS = 1024


def sweep(
    game: str | type[Game] | Game,
    grid: Grid,
    executor: Executor | None = None,
    *,
    question: Asked = None,
    workers: int | None = None,
    csv: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **options: object,
) -> Sweep:
    """Solve a game at each point of a grid. A point that fails holds its error; the rest go on.

    Args:
        game: A name, `file.py`, a class, or an instance, whose other parameters are kept.
        grid: A mapping of parameter to values, for every combination, or a list of such points.
        executor: A `concurrent.futures` executor or a Dask client to run the points on.
        question: What to ask. By default the expected time or, with choices, the value of best
            play. Else the name of a question; or a list of columns, such as
            `["mean", "p95", "winner"]`; or a function of the game that returns a `Result`, a
            number, or a dict of several by name.
        workers: Without an executor, the number of local processes. By default there is one for
            each core; 0 solves the points in this process.
        csv: A file that gets each row as it finishes.
        resume: Keep the rows that the file has, and solve only the other points.
        overwrite: Replace the file if it exists.
        **options: For the question, such as `exact`, `target`, `horizon` or `policy`.

    Returns:
        A list of points in the grid's order, each with `.parameters`, `.value`, `.result` and
        `.error`. Its `.plot()` draws them.

    Raises:
        MarkovGamesError: The game, grid, question or file will not do for any point.
        KeyboardInterrupt: Once the workers are stopped. Its `.finished` has the points so far.

    >>> [p.value for p in sweep("coupon_collector", {"kinds": [1, 2]}, workers=0, exact=True)]
    [Fraction(1, 1), Fraction(3, 1)]
    >>> sweep("coupon_collector", {"kinds": 2}, question=["mean", "p95"], workers=0)[0].value
    {'mean': 3.0, 'p95': 6}
    """
    asking = question if isinstance(question, Asking) else Asking(question, options)
    kind = class_of(game)
    points, asking = points_of(kind, grid), asking.checked(kind)
    fixed = fixed_parameters(game, points[0])
    job = Job(kind, fixed, partial(_row, asking), budget.current(), notes_files=csv is not None)
    _check_place(executor, workers)
    if resume and (csv is None or overwrite):
        raise MarkovGamesError(
            "resume (--resume) needs csv (--csv), and excludes overwrite (--force)"
        )
    solve = partial(_finishing, job, executor, workers)
    journal, done = None, dict[int, Outcome[Row]]()
    try:
        if csv is not None:
            settings = {**{f"parameter {k}": v for k, v in fixed.items()}, **asking.options}
            provenance = Provenance(Path(csv), kind, settings | {"question": asking.question})
            journal = Journal(Path(csv), points, provenance)
            journal.open(resume, overwrite)
            done = resuming.resume(journal, kind, partial(solve, "checking the stored rows"))
            journal.rewrite()
        remaining = {number: point for number, point in enumerate(points) if number not in done}
        with contextlib.closing(solve("sweeping", remaining)) as finishing:
            for number, outcome in _doubts_settled(finishing, done):
                done[number] = outcome
                if journal:
                    journal.add(number, outcome)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["finished"] = _records(points, done)
        raise
    if journal:
        journal.rewrite()
    _warn(points, done)
    return _records(points, done)


def _row(asking: Asking, game: Game) -> Row:
    return asking(game).detached()


def map_points(
    game: type[Game] | Game,
    points: Sequence[Parameters],
    function: Callable[[Game], T],
    workers: int | None = None,
) -> list[Outcome[T]]:
    """As `sweep`, for a function of the game that returns anything that can be pickled."""
    _check_place(None, workers)
    job = Job(class_of(game), fixed_parameters(game, points[0]), function, budget.current())
    done = dict(_finishing(job, None, workers, "sweeping", dict(enumerate(points))))
    _warn(points, done)
    return [done[number] for number in range(len(points))]


def class_of(game: str | type[Game] | Game) -> type[Game]:
    """The class of a game that is given by its name, its class or an instance."""
    kind = finding.game_class(game) if isinstance(game, str) else game
    kind = type(kind) if isinstance(kind, Game) else kind
    if not (isinstance(kind, type) and issubclass(kind, Game)):
        raise MarkovGamesError(
            f"to vary a parameter, give a Game, its class or its name, not {show(game)}"
        )
    loose.use(kind.__module__)
    return kind


def _finishing(
    job: Job[T],
    executor: Executor | None,
    workers: int | None,
    description: str,
    points: Mapping[int, Parameters],
) -> Generator[tuple[int, Outcome[T]], None, None]:
    """The outcome of each numbered point as it finishes, under a progress bar."""
    running, finished = outcomes(job, points, executor, workers), 0
    with Progress(description, len(points)) as progress, contextlib.closing(running):
        for news in running:
            if news:
                finished += 1
                yield news
            progress.update(finished)


def _doubts_settled(
    finishing: Iterable[tuple[int, Outcome[Row]]], done: Mapping[int, Outcome[Row]]
) -> Iterator[tuple[int, Outcome[Row]]]:
    """Holds back the rows with a column that may be misspelt, and fails them if it is 0 at every
    point. The caller keeps `done` up to date."""
    doubted = {}
    for number, outcome in finishing:
        if outcome.value and outcome.value.doubts:
            doubted[number] = outcome.value.doubts, outcome
        else:
            yield number, outcome
    found = [*done.values(), *(outcome for _, outcome in doubted.values())]
    rows = [each.value for each in found if doubted and each.value]
    seen = {name for row in rows for name, result in row.results.items() if result.value}
    for number, (doubts, outcome) in doubted.items():
        errors = [doubt for name, doubt in doubts.items() if name not in seen]
        yield number, outcome._replace(value=None, error=errors[0]) if errors else outcome


def _warn(points: Sequence[Parameters], done: dict[int, Outcome[T]]) -> None:
    """Give each different warning once, with the first point that had it."""
    where = defaultdict[Caught, list[Parameters]](list)
    for number in sorted(done):
        for caught in done[number].warnings:
            where[caught].append(points[number])
    for (category, message), (first, *others) in where.items():
        name = name_of(first)
        more = f" and {count(len(others), 'other point')}" if others else ""
        warnings.warn(f"at {name}{more}: {message}" if name else message, category, stacklevel=3)


def _records(points: Sequence[Parameters], done: dict[int, Outcome[Row]]) -> Sweep:
    records = Sweep()
    for number, outcome in sorted(done.items()):
        if row := outcome.value:
            result = row.results.get(UNNAMED, row.results)
            records.append(Point(points[number], result, None, row.question))
        else:
            records.append(Point(points[number], error=outcome.error))
    return records


def fixed_parameters(game: str | type[Game] | Game, varied: Collection[str]) -> Parameters:
    """The parameters that an instance brings, other than those that vary."""
    kind = class_of(game)
    if not isinstance(game, Game):
        require_given(kind, varied)
        return {}
    others = [name for name in parameters(kind) if name not in varied]
    if missing := [name for name in others if not hasattr(game, name)]:
        raise MarkovGamesError(
            f"{kind.__name__} does not keep its parameter {missing[0]} as an attribute; "
            "pass the class, and put the parameter in the grid of a sweep"
        )
    return {name: getattr(game, name) for name in others}


def _check_place(executor: Executor | None, workers: int | None) -> None:
    if workers is not None:
        whole_number("workers", workers, 0, MAX_WORKERS)
    if executor is None:
        return
    if workers is not None:
        raise MarkovGamesError("give workers (--workers) or an executor (--scheduler), not both")
    if isinstance(executor, type) or not hasattr(executor, "submit"):
        raise MarkovGamesError(
            f"executor must be a concurrent.futures executor or a Dask client, not {show(executor)}"
        )
