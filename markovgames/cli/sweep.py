"""`markovgames sweep`."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial

import click

from markovgames.cli import output
from markovgames.cli.keywords import columns_option, keyword_options
from markovgames.cli.options import COUNT, json_option, limit_options
from markovgames.cli.output import complain
from markovgames.cli.subject import inquire
from markovgames.errors import MarkovGamesError, printable, show
from markovgames.extras import require
from markovgames.plugins import finding
from markovgames.plugins.parameters import write
from markovgames.questions.asking.inquiry import Keywords
from markovgames.reports import wording
from markovgames.sweeps import Point, Sweep, sweep
from markovgames.sweeps.asking import NAMES, Asking
from markovgames.sweeps.grid import parse_grid
from markovgames.sweeps.job import name_of
from markovgames.sweeps.point import worst_bound

MOST_DIGITS = 15
SHOWN_ERRORS = 10
CONNECT_SECONDS = 10


@click.command("sweep")
@click.argument("game")
@click.argument("words", nargs=-1, required=True, metavar="NAME=VALUES...")
@click.option("--csv", metavar="FILE", help="Write each row here as it finishes.")
@click.option("--resume", is_flag=True, help="Keep the rows that the CSV file has.")
@click.option("--plot", metavar="FILE", help="Draw the values: .png, .svg or .pdf.")
@click.option("--force", is_flag=True, help="Replace the output files if they exist.")
@json_option
@click.option("--workers", type=COUNT, help="Local processes; 0 for none. [one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@columns_option
@keyword_options()
@limit_options
def command(
    game: str,
    words: Sequence[str],
    csv: str | None,
    resume: bool,
    plot: str | None,
    force: bool,
    as_json: bool,
    scheduler: str | None,
    workers: int | None,
    columns: list[str] | None,
    options: Keywords,
) -> None:
    """Solve a game for every combination of some parameters.

    VALUES is one value, a list such as 1,5,10, or a range FIRST..LAST:STEP with both ends
    included. Repeat a name to give several values that hold commas themselves. Exits 1 if a point
    fails; the other points are kept.

    The question is the expected length or, with choices, the value of best play. Give --question
    several names, parted by commas, for a column each.

    \b
      markovgames sweep zoj3329 n=0..500:10
      markovgames sweep zoj3329 n=0..500:10 faces=2,2,2 faces=6,6,6 --csv out.csv --plot out.png
      markovgames sweep risk attackers=1..20 --question mean,p95,winner
    """
    kind = finding.game_class(game)
    grid = parse_grid(kind, words)
    is_one_question = columns and len(columns) == 1 and columns[0] in NAMES
    asking = Asking(columns[0] if columns and is_one_question else columns, options, inquire)
    picture = None if plot is None else _picture(plot, csv, force)
    run = partial(sweep, workers=workers, csv=csv, resume=resume, overwrite=force and not resume)
    try:
        with _cluster(scheduler) as client:
            points = run(kind, grid, client, question=asking)
    except KeyboardInterrupt as interrupt:
        if csv is not None:
            click.echo("the finished rows are kept; add --resume to go on", err=True)
        elif finished := getattr(interrupt, "finished", None):
            _print(finished, as_json)
        raise
    if as_json or csv is None:
        _print(points, as_json)
    if csv is not None:
        click.echo(f"wrote {printable(csv)}", err=True)
    failed = [point for point in points if point.result is None]
    for point in failed[:SHOWN_ERRORS]:
        complain("failed", f"{name_of(point.parameters)}: {point.error}")
    if picture:
        picture.save(points.plot())
    if failed:
        complain("error", f"{len(failed):,} of {len(points):,} points failed")
        click.get_current_context().exit(1)


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    distributed = require("distributed", "dask")
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise MarkovGamesError(f"cannot reach a scheduler at {show(address)}: {error}") from None
    with contextlib.closing(client):
        if not client.nthreads():
            complain("warning", "the cluster has no workers yet; waiting for some")
        yield client


def _print(points: Sweep, as_json: bool) -> None:
    if as_json:
        output.print_json({"points": [*map(_as_record, points)]})
    elif points.columns:
        _print_columns(points)
    else:
        _print_values(points)


def _print_columns(points: Sweep) -> None:
    rows, columns = [], points.columns
    for point in points:
        values = {name: wording.number(each.value, 9) for name, each in point.results.items()}
        cells = [values.get(name, "" if values else "failed") for name in columns]
        rows.append([*map(write, point.parameters.values()), *cells])
    output.table(rows, [*points.names, *columns])
    bounds = [each.error_bound for point in points for each in point.results.values()]
    if worst := max(filter(None, bounds), default=0):
        click.echo(
            f"\nrelative error of means and chances at most {wording.bound(worst)}, before rounding"
        )


def _print_values(points: Sweep) -> None:
    questions = {point.question for point in points if point.result}
    mixed = len(questions) > 1
    rows = []
    for point in points:
        answer = ["failed", "", ""]
        if result := point.result:
            digits = wording.supported_digits(result.error_bound, MOST_DIGITS)
            value, bound = wording.number(result.value, digits), wording.bound(result.error_bound)
            answer = [value, bound, result.solver]
        rows.append([*map(write, point.parameters.values()), *answer, *[point.question] * mixed])
    title = "value" if mixed or questions <= {"optimal_play"} else questions.pop().replace("_", " ")
    output.table(rows, [*points.names, title, "error bound", "solver", *["question"] * mixed])


def _as_record(point: Point) -> dict[str, object]:
    plain = (int, float, str, type(None))
    given = {k: v if isinstance(v, plain) else write(v) for k, v in point.parameters.items()}
    return {
        "parameters": given,
        "value": point.value if point.results else None,
        "error_bound": worst_bound(point),
        "solver": next((result.solver for result in point.results.values()), None),
        "question": point.question or None,
        "error": point.error,
    }


def _picture(path: str, csv: str | None, force: bool) -> output.Picture:
    if csv is not None and os.path.realpath(csv) == os.path.realpath(path):
        raise MarkovGamesError("--csv and --plot name the same file")
    return output.Picture(path, force)
