"""Finding games: entry points, loaded only when asked for, and loose Python files."""

import inspect
import os
from importlib import metadata
from pathlib import Path

from markovgames.errors import MarkovGamesError, show, unknown
from markovgames.plugins import loose
from markovgames.plugins.parameters import make
from markovgames.rules.blame import blame
from markovgames.rules.game import Game

GROUP = "markovgames.games"


def registered() -> dict[str, list[metadata.EntryPoint]]:
    """Every name, with the entry points that claim it. Nothing is imported."""
    found: dict[str, dict[str, metadata.EntryPoint]] = {}
    for package in metadata.distributions():
        try:
            entries = package.entry_points.select(group=GROUP)
        except (TypeError, ValueError, OSError):  # one package's damaged metadata hides no other
            continue
        for entry in entries:
            found.setdefault(entry.name, {}).setdefault(entry.value, entry)
    return {name: list(found[name].values()) for name in sorted(found)}


def is_python_file(name: str) -> bool:
    return name.lower().endswith(".py") or name.rpartition(":")[0].lower().endswith(".py")


def is_game(name: str) -> bool:
    """Whether a model's name is that of a game, and not of a data file."""
    looks_like_file = os.path.isfile(name) or any(mark in name for mark in "./\\")
    return is_python_file(name) or not looks_like_file or name in registered()


def game_class(name: str) -> type[Game]:
    """The class behind a plugin's name, `file.py` or `file.py:Class`."""
    if is_python_file(name):
        path, _, wanted = (name, "", "") if name.lower().endswith(".py") else name.rpartition(":")
        return _from_file(Path(path), wanted)
    plugins = registered()
    if name not in plugins:
        raise unknown("game", name, plugins)
    entry, *others = plugins[name]
    if others:
        claims = " and ".join(
            f"{each.value} (from {each.dist.name if each.dist else 'an unknown package'})"
            for each in plugins[name]
        )
        raise MarkovGamesError(f"the name {show(name)} is a duplicate: {claims}; uninstall one")
    try:
        loaded = entry.load()
    except (Exception, SystemExit) as error:
        raise blame(error, f"the plugin {show(name)} ({entry.value}) failed to load") from error
    if not _is_game(loaded):
        raise MarkovGamesError(f"the plugin {show(name)} ({entry.value}) is not a Game class")
    return loaded


def load(name: str, /, **parameters: object) -> Game:
    """Make a game from its name or its file.

    Args:
        name: An installed game, as `markovgames list` shows them; or `file.py`, which is run; or
            `file.py:Class`, if the file has several games.
        **parameters: Values for the game's parameters. The others keep their defaults.

    Returns:
        The game, which any question takes as its model.

    Raises:
        MarkovGamesError: There is no such game or parameter, the file fails to load, or the game
            rejects a value.

    >>> load("zoj3329", n=10, faces=(2, 2, 2), reset=(1, 1, 1))
    OnePersonGame(n=10, faces=(2, 2, 2), reset=(1, 1, 1))
    """
    return make(game_class(str(name)), parameters)


def description(game: type[Game]) -> str:
    """The game's rules in words: its docstring, unless a dataclass made that up."""
    for owner in game.__mro__[: game.__mro__.index(Game)]:
        text = owner.__doc__
        if isinstance(text, str) and text.strip() and not text.startswith(f"{owner.__name__}("):
            return inspect.cleandoc(text)
    return ""


def _is_game(candidate: object) -> bool:
    return isinstance(candidate, type) and issubclass(candidate, Game) and candidate is not Game


def _from_file(path: Path, wanted: str) -> type[Game]:
    module = loose.run(path)
    games = {name: value for name, value in vars(module).items() if _is_game(value)}
    if wanted:
        if wanted not in games:
            raise unknown(f"game in {path}:", wanted, games)
        return games[wanted]
    own = {name: game for name, game in games.items() if game.__module__ == module.__name__}
    candidates = {name: game for name, game in own.items() if name[0] != "_"} or own or games
    if not candidates:
        raise MarkovGamesError(f"{path} defines no subclass of markovgames.Game")
    if len(set(candidates.values())) > 1:
        raise MarkovGamesError(
            f"{path} defines several games, {', '.join(candidates)}; "
            f"name one, as in {path}:{next(iter(candidates))}"
        )
    return next(iter(candidates.values()))
