"""The command line. Each command is a module, imported only when it is used."""

import importlib
import io
import os
import sys
import warnings
from typing import Any

import click

from markovgames.cli.output import complain
from markovgames.errors import MarkovGamesError

COMMANDS = {
    "list": "listing",
    "info": "info",
    "solve": "solve",
    "explain": "explain",
    "report": "report",
    "compare": "compare",
    "strategy": "strategy",
    "simulate": "simulate",
    "plot": "plot",
    "sweep": "sweep",
    "tune": "tune",
    "judge": "judge",
    "export": "export",
    "new": "new",
    "check": "check",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        return importlib.import_module(f"{__name__}.{COMMANDS[name]}").command

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return super().main(*arguments, **keywords)
        except OSError as error:  # such as a full disk; click deals with a closed pipe
            what = f"use {error.filename}" if error.filename else "write the output"
            complain("error", f"cannot {what}: {error.strerror or error}")
            try:
                sys.stdout.flush()
            except OSError:  # Python would try again on its way out, and print a traceback
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(2)

    def invoke(self, ctx: click.Context) -> object:
        for stream in (sys.stdout, sys.stderr):  # a state's name must not crash a legacy console
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: complain("warning", message)
                return super().invoke(ctx)
        except MarkovGamesError as error:
            complain("error", error)
            ctx.exit(2)
        except MemoryError:
            complain("error", "out of memory; a lower --max-memory refuses such work sooner")
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="markovgames")
def main() -> None:
    """How long will this game last, who wins, and how should I play?

    MODEL is a game's name (see `list`), file.py, file.py:Class or a data file. A game's
    parameters follow it as name=value.

    \b
      markovgames solve zoj3329 n=100 faces=6,6,6 reset=1,1,1
      markovgames compare zoj3329 n=1500 faces=2,2,2 reset=2,2,2
      markovgames solve chain.csv --start A --target B
      markovgames report risk attackers=1..20 defenders=1..20 -o risk.html
    """
