"""From rules to an answer, on games as people write them: `python benchmarks/rules.py`

`--release` adds another version's time on the same rules, and `--plain` that of `trace=False`.
"""

from functools import partial

import harness
import markovgames as mg
import ours
import peers
import tabletop
from harness import Bench, Row, Table, Timing
from rulebooks import RULEBOOKS, Rulebook

STORM_LIMIT = 12.0  # seconds
# For the games that the PRISM language says as directly as Python does.
STORM_PROGRAMS = {
    "sushi": peers.sushi_program(200),
    "cards": peers.cards_program(20),
    "board": peers.board_program(500_000),
}


def from_rules(bench: Bench, book: Rulebook) -> tuple[Timing, Row]:
    contender = partial(ours.from_rules, book.game, book.question)
    mine = bench.measure_afresh(contender)
    row: Row = {"markovgames": mine.cell(book.value), "peak MiB": mine.mebibytes()}
    if bench.plain:
        plain = bench.measure_afresh(partial(contender, trace=False))
        row |= {"not traced": plain.cell(), "speed-up by tracing": mine.speedup_on(plain)}
    if bench.release:
        release = bench.measure_afresh(contender, bench.release)
        row |= {"release": release.cell(), "speed-up on it": mine.speedup_on(release)}
    return mine, row


def beside_storm(bench: Bench, name: str) -> Row:
    mine, row = from_rules(bench, RULEBOOKS[name])
    storm = Timing()
    if name in STORM_PROGRAMS:
        storm = bench.measure(partial(peers.storm_on_program, STORM_PROGRAMS[name]), STORM_LIMIT)
    return row | {"Storm": storm.cell(RULEBOOKS[name].value), "speed-up": mine.speedup_on(storm)}


def alone(bench: Bench, game: mg.Game, value: float) -> Row:
    return from_rules(bench, Rulebook(game, "optimal_play", value))[1]


def tables(bench: Bench) -> list[Table]:
    rulebooks = {name: partial(beside_storm, bench, name) for name in RULEBOOKS}
    games = {name: partial(alone, bench, *game) for name, game in tabletop.GAMES.items()}
    large = {f"{name}-large": partial(alone, bench, *game) for name, game in tabletop.LARGE.items()}
    return [
        Table("tabletop", games, with_means=True),
        Table("large", large),
        Table("rulebooks", rulebooks, with_means=True),
    ]


if __name__ == "__main__":
    harness.main(__doc__, tables)
