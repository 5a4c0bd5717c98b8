"""Keeping the best play of a large game in the user's cache, so that it is solved only once.

A file's name is a digest of the game's code and parameters, the options and the version. Beside it
is a list of the files and environment variables that the rules read, with their digests. After
any change it is not used.
"""

import contextlib
import functools
import importlib.metadata
import json
import os
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import click

from markovgames.chains.chain import Chain
from markovgames.chains.models import is_rules
from markovgames.chains.unstored import Unstored
from markovgames.cli.options import Command
from markovgames.cli.output import complain
from markovgames.errors import MarkovGamesError, printable
from markovgames.questions.asking.inquiry import Inquiry, Keywords
from markovgames.questions.play.optimal import Play
from markovgames.questions.play.saved import open_play
from markovgames.rules.fingerprint import fingerprint
from markovgames.rules.game import Game
from markovgames.rules.states import State
from markovgames.sweeps.provenance import contents, inputs_read

FEWEST_MOVES = 10_000_000  # of a game that is worth keeping
MOST_FILES = 8
BYTES_PER_STATE = 26  # in the file
_KEPT_OPTIONS = {"start", "minimize", "maximize", "discount", "policy", "rtol"}
_NAME = "[0-9a-f]" * 32 + ".play"


def folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "markovgames")


@dataclass(frozen=True)
class Keeper:
    """Where one game's play is kept, if anywhere."""

    model: Chain | Game
    path: Path | None
    files: Collection[str]  # that the rules have read so far

    def opened(self, start: State) -> Play | None:
        """None if there is none, or it is damaged or outdated."""
        with contextlib.suppress(MarkovGamesError, OSError, ValueError, TypeError):
            if self.path and isinstance(self.model, Game):
                read = json.loads(self.path.with_suffix(".reads").read_bytes())
                if read == dict(contents(read)):
                    os.utime(self.path)
                    return open_play(self.path, self.model, start)
        return None

    def keep(self, inquiry: Inquiry) -> None:
        """Save the inquiry's play, if the game is large."""
        game = inquiry.explored if inquiry.is_explored else None
        is_large = isinstance(game, Unstored) and game.space.moves >= FEWEST_MOVES
        if self.path and is_large and inquiry.has_choices and isinstance(inquiry.play, Play):
            read = {k: v for k, v in contents([*self.files]) if Path(k).parent != self.path.parent}
            try:
                _make_room(self.path, BYTES_PER_STATE * len(inquiry.outline))
                inquiry.play.save(self.path)
                self.path.with_suffix(".reads").write_text(json.dumps(read))
            except (MarkovGamesError, OSError) as error:
                complain("warning", f"the answer could not be kept for further advice: {error}")
            else:
                click.echo(f"kept for further advice in {printable(str(folder()))}", err=True)


def _make_room(path: Path, size: int) -> None:
    """Remove what is at the path, and the answers that were used longest ago."""
    path.parent.mkdir(parents=True, exist_ok=True)
    others = sorted(set(path.parent.glob(_NAME)) - {path}, key=os.path.getmtime, reverse=True)
    for old in (path, *others[MOST_FILES - 1 :]):
        old.with_suffix(".reads").unlink(missing_ok=True)
        old.unlink(missing_ok=True)
    if 2 * size > shutil.disk_usage(path.parent).free:
        raise MarkovGamesError(f"the disk of {path.parent} is nearly full")


def _path_for(model: Chain | Game, options: Keywords) -> Path | None:
    """To be found before the rules run, as they may fill tables of their own."""
    if not is_rules(model) or options.keys() - _KEPT_OPTIONS:
        return None
    kind, version = type(model), importlib.metadata.version("markovgames")
    source = getattr(sys.modules.get(kind.__module__), "__file__", None)
    asked = [kind, model, source, sorted(options.items()), version]
    with contextlib.suppress(MarkovGamesError):
        return folder() / f"{fingerprint(asked, kind.__module__)[:32]}.play"
    return None


def keeping_option(command: Command) -> Command:
    """Adds --no-cache, and gives the command a `keeper`. Put it below `model_command`."""

    @click.option("--no-cache", is_flag=True, help="Neither use nor keep a large game's answer.")
    @functools.wraps(command)
    def keeping(model: Chain | Game, options: Keywords, no_cache: bool, **others: object) -> object:
        path = None if no_cache else _path_for(model, options)
        with inputs_read(type(model)) as names:
            return command(model, options=options, keeper=Keeper(model, path, names), **others)

    return keeping
