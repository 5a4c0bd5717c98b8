"""`markovgames info`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import islice

import click

from markovgames.chains.chain import Chain
from markovgames.chains.choices import CHANCE
from markovgames.chains.models import as_chain, is_rules
from markovgames.chains.unstored import Unstored
from markovgames.cli.models import load_model, model_arguments
from markovgames.cli.options import assignments, json_option
from markovgames.cli.output import lines, print_json, table
from markovgames.errors import LimitError, MarkovGamesError
from markovgames.formats import account
from markovgames.numbers.reading import spell
from markovgames.plugins import finding
from markovgames.plugins.parameters import REQUIRED, describe, parameters, parse_parameters, write
from markovgames.questions.asking.inquiry import Inquiry
from markovgames.questions.table import QUESTIONS
from markovgames.reports.wording import label
from markovgames.rules.game import Game, OwnSolver, own_solvers
from markovgames.rules.states import State, states_at
from markovgames.spaces.exploration import Exploration

SHOWN_STATES = 6
TRACED_STATES = 2000


@click.command("info")
@click.option("--program", is_flag=True, help="Print what the rules are traced to, instead.")
@json_option
@model_arguments
def command(
    name: str, words: Sequence[str], reading: Mapping[str, object], program: bool, as_json: bool
) -> None:
    """Show a game's rules, parameters, solvers and size, and whether its rules run at compiled
    speed; or how a data file was understood.

    \b
      markovgames info risk attackers=30
      markovgames info gamblers_ruin --program
      markovgames info chain.csv
    """
    if program:
        _print_program(load_model(name, words, reading), as_json)
        return
    kind = finding.game_class(name) if finding.is_game(name) else None
    values = _parameters(kind, assignments(words)) if kind else []
    missing = [each["name"] or "" for each in values if each["value"] is None]
    model = None if missing else load_model(name, words, reading)
    rules, understood = finding.description(kind) if kind else "", account(model)
    if not as_json:  # at once, since finding the size may take a while
        _print_description(rules, values, understood)
    size, how = (f"give a value for {', '.join(missing)}", None) if model is None else _size(model)
    solvers = own_solvers(kind) if kind else []
    if not as_json:
        _print_solvers(solvers, has_choices=isinstance(size, Size) and size.decisions > 0)
        table(size.facts() if isinstance(size, Size) else [("size", f"unknown: {size}")])
        if how:
            lines(f"\nExplored: {how}")
        return
    record: dict[str, object] = {"name": name}
    if kind:
        own = [
            {"name": s.name, "question": s.question, "takes": sorted(s.options)} for s in solvers
        ]
        record |= {"rules": rules, "parameters": values, "solvers": own}
    record |= {"read_as": understood} if understood else {}
    record["size"] = asdict(size) if isinstance(size, Size) else {"unknown": size}
    if how:
        record["exploration"] = {"traced": how.traced, "line": how.site, "text": str(how)}
    print_json(record)


@dataclass(frozen=True)
class Size:
    """What a model has. Of a game that is not stored, the states are those between turns."""

    states: int
    moves: int
    decisions: int
    stored: bool
    start: str | None
    endings: int
    first_endings: list[str]
    rewards: list[str]
    measures: list[str]
    labels: list[str]
    continuous: bool
    time_unit: str | None

    @classmethod
    def of(cls, inquiry: Inquiry) -> "Size":
        chain, explored = inquiry.outline, inquiry.explored
        endings = chain.terminal.nonzero()[0]
        if isinstance(explored, Unstored):
            moves, decisions = explored.space.moves, explored.count_decisions(~chain.terminal)
        else:
            moves = len(chain.indices)
            decisions = (chain.choices.player != CHANCE).sum() if chain.choices else 0
        return cls(
            states=len(chain),
            moves=int(moves),
            decisions=int(decisions),
            stored=inquiry.is_stored,
            start=_start(chain.start),
            endings=len(endings),
            first_endings=[*map(label, states_at(chain.states, endings[:SHOWN_STATES]))],
            rewards=inquiry.rewards,
            measures=list(chain.measures),
            labels=list(chain.labels),
            continuous=chain.continuous,
            time_unit=chain.time_unit,
        )

    def facts(self) -> list[tuple[str, str]]:
        some = ", ".join(self.first_endings) + (", ..." if self.endings > SHOWN_STATES else "")
        facts = {
            "states": f"{self.states:,}" + ("" if self.stored else " between turns"),
            "moves": f"{self.moves:,}" if self.stored else f"about {self.moves:.2g}, not stored",
            "decisions": f"{self.decisions:,}" if self.decisions else None,
            "time": "continuous" if self.continuous else None,
            "unit of time": self.time_unit,
            "start": self.start,
            "endings": f"{self.endings:,} ({some})" if some else "none",
            **{name: ", ".join(getattr(self, name)) for name in ("rewards", "measures", "labels")},
        }
        return [(name, text) for name, text in facts.items() if text]


def _size(model: Chain | Game) -> tuple[Size | str, Exploration | None]:
    """The size or why it is unknown, and how the rules were explored."""
    inquiry = Inquiry.of(model, {})
    try:
        size = Size.of(inquiry)
    except LimitError as error:
        return str(error), None
    if not isinstance(model, Game) or (how := inquiry.outline.exploration) is None:
        return size, None
    from markovgames.chains.inspection import explained  # loads the tracer

    return size, explained(model, inquiry.outline.states, how)


def _start(start: State) -> str | None:
    """The start or, if it is left to chance, its first states with their chances."""
    if not isinstance(start, dict):
        return None if start is None else label(start)
    shown = [f"{label(state)} ({spell(p)})" for state, p in islice(start.items(), SHOWN_STATES)]
    return ", ".join(shown) + (", ..." if len(start) > SHOWN_STATES else "")


def _parameters(game: type[Game], texts: Mapping[str, str]) -> list[dict[str, str | None]]:
    rows, given = [], parse_parameters(game, texts)
    for name, each in parameters(game).items():
        value = given.get(name, each.default)
        text = None if value is REQUIRED else write(value)
        rows.append({"name": name, "type": describe(each.kind), "value": text})
    return rows


def _print_program(model: Chain | Game, as_json: bool) -> None:
    """It is traced from the first states, so a game of any size has one at once."""
    from markovgames.chains.inspection import program_text  # loads the tracer

    if not isinstance(model, Game) or not is_rules(model):
        raise MarkovGamesError("only a game with is_over and step has a program")
    text = program_text(model, as_chain(model, expand=TRACED_STATES).states)
    if as_json:
        print_json({"program": text})
    else:
        lines(text)


def _print_description(
    rules: str, values: Sequence[Mapping[str, str | None]], understood: Mapping[str, str] | None
) -> None:
    if rules:
        lines(f"{rules}\n")
    if values:
        rows = [
            (each["name"], each["type"], "(required)" if each["value"] is None else each["value"])
            for each in values
        ]
        table(rows, ("parameter", "type", "value"))
        click.echo()
    if understood:
        table(understood.items())
        click.echo()


def _print_solvers(own: Sequence[OwnSolver], has_choices: bool) -> None:
    rows = [(s.name, s.question, ", ".join(["floats", *sorted(s.options)])) for s in own]
    rows.append(("generic", "every question", "floats, exact, modulus"))
    if not has_choices:
        linear = [name for name, question in QUESTIONS.items() if question.solve]
        rows.append(("lu", ", ".join(linear), "floats"))
    table(rows, ("solver", "answers", "in"))
    click.echo()
