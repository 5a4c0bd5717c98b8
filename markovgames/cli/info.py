"""`markovgames info`."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import click

from markovgames.chains.chain import Chain
from markovgames.chains.models import as_chain, how_explored
from markovgames.cli.models import load_model, model_arguments
from markovgames.cli.options import assignments, json_option
from markovgames.cli.output import print_json, table
from markovgames.errors import LimitError, printable
from markovgames.formats import account
from markovgames.numbers.reading import spell
from markovgames.plugins import finding
from markovgames.plugins.finding import is_game
from markovgames.plugins.parameters import REQUIRED, describe, parameters, parse_parameters, write
from markovgames.questions.table import QUESTIONS
from markovgames.reports.wording import label
from markovgames.rules.game import Game, own_solvers
from markovgames.rules.states import State

SHOWN_STATES = 6


@click.command("info")
@json_option
@model_arguments
def command(name: str, words: Sequence[str], reading: Mapping[str, object], as_json: bool) -> None:
    """Show a game's rules, parameters, solvers and size, and whether its rules run at compiled
    speed; or how a data file was understood.

    \b
      markovgames info risk attackers=30
      markovgames info chain.csv
    """
    record: dict[str, Any] = {"name": name}
    if is_game(name):
        game = finding.game_class(name)
        record |= _about(game, parse_parameters(game, assignments(words)))
    missing = [each["name"] for each in record.get("parameters", ()) if each["value"] is None]
    loaded = None if missing else load_model(name, words, reading)
    if understood := account(loaded):
        record["read_as"] = understood
    if not as_json:
        _print_description(record)  # at once, since finding the size may take a while
    if loaded is None:
        record["size"] = {"unknown": f"give a value for {', '.join(missing)}"}
    else:
        record |= _explored(loaded)
    if as_json:
        print_json(record)
    else:
        _print_solvers(record)
        _print_size(record["size"])
        if "exploration" in record:
            lines = f"Explored: {record['exploration']['text']}".split("\n")
            click.echo("\n" + "\n".join(map(printable, lines)))


def _about(game: type[Game], given: Mapping[str, object]) -> dict[str, object]:
    rows = []
    for name, each in parameters(game).items():
        value = given.get(name, each.default)
        text = None if value is REQUIRED else write(value)
        rows.append({"name": name, "type": describe(each.kind), "value": text})
    solvers = [
        {"name": own.name, "question": own.question, "takes": sorted(own.options)}
        for own in own_solvers(game)
    ]
    return {"rules": finding.description(game), "parameters": rows, "solvers": solvers}


def _explored(model: Chain | Game) -> dict[str, object]:
    try:
        chain = as_chain(model)
    except LimitError as error:
        return {"size": {"unknown": str(error)}}
    record: dict[str, object] = {"size": _size(chain)}
    if isinstance(model, Game) and (how := how_explored(model, chain)):
        record["exploration"] = {"traced": how.traced, "line": how.site, "text": str(how)}
    return record


def _size(chain: Chain) -> dict[str, object]:
    endings = chain.terminal.nonzero()[0]
    return {
        "states": len(chain),
        "moves": len(chain.indices),
        "decisions": int((chain.choices.player >= 0).sum()) if chain.choices else 0,
        "start": _start(chain.start),
        "endings": len(endings),
        "first_endings": [label(chain.states[i]) for i in endings[:SHOWN_STATES].tolist()],
        "rewards": sorted({*chain.rewards, *chain.state_rewards}),
        "measures": list(chain.measures),
        "labels": list(chain.labels),
        "continuous": chain.continuous,
    }


def _start(start: State) -> str | None:
    """The start or, if it is left to chance, its first states with their chances."""
    if not isinstance(start, dict):
        return None if start is None else label(start)
    shown = [f"{label(state)} ({spell(p)})" for state, p in islice(start.items(), SHOWN_STATES)]
    return ", ".join(shown) + (", ..." if len(start) > SHOWN_STATES else "")


def _print_description(record: Mapping[str, Any]) -> None:
    if record.get("rules"):
        click.echo("\n".join(map(printable, record["rules"].split("\n"))) + "\n")
    if record.get("parameters"):
        rows = [
            (each["name"], each["type"], "(required)" if each["value"] is None else each["value"])
            for each in record["parameters"]
        ]
        table(rows, ("parameter", "type", "value"))
        click.echo()
    if record.get("read_as"):
        table(record["read_as"].items())
        click.echo()


def _print_solvers(record: Mapping[str, Any]) -> None:
    solvers = [
        (own["name"], own["question"], ", ".join(["floats", *own["takes"]]))
        for own in record.get("solvers", ())
    ]
    solvers.append(("generic", "every question", "floats, exact, modulus"))
    if not record["size"].get("decisions"):
        linear = [name for name, question in QUESTIONS.items() if question.solve]
        solvers.append(("lu", ", ".join(linear), "floats"))
    table(solvers, ("solver", "answers", "in"))
    click.echo()


def _print_size(size: Mapping[str, Any]) -> None:
    if "unknown" in size:
        table([("size", f"unknown: {size['unknown']}")])
        return
    some = ", ".join(size["first_endings"]) + (", ..." if size["endings"] > SHOWN_STATES else "")
    facts = {
        "states": f"{size['states']:,}",
        "moves": f"{size['moves']:,}",
        "decisions": f"{size['decisions']:,}" if size["decisions"] else None,
        "time": "continuous" if size["continuous"] else None,
        "start": size["start"],
        "endings": f"{size['endings']:,} ({some})" if some else "none",
        **{name: ", ".join(size[name]) for name in ("rewards", "measures", "labels")},
    }
    table((name, text) for name, text in facts.items() if text)
