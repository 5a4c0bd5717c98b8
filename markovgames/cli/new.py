"""`markovgames new`."""

import keyword
import re
import shlex
import sys
from importlib import metadata, resources
from pathlib import Path
from string import Template

import click

from markovgames.cli.options import force_option
from markovgames.errors import MarkovGamesError, printable, show
from markovgames.files import atomically, require_free
from markovgames.plugins import finding

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*")
MAX_NAME = 40


@click.command("new")
@click.argument("name")
@click.option("--package", is_flag=True, help="Write an installable plugin with a test.")
@force_option
def command(name: str, package: bool, force: bool) -> None:
    """Write a working game to start from.

    Writes NAME.py or, with --package, a folder NAME to install with pip.

    \b
      markovgames new my_game
      markovgames solve my_game.py goal=30
    """
    place = Path(name.removesuffix(".py"))
    words = _words(place.name, package)
    if package:
        source = place / "src" / words["module"] / "__init__.py"
        test = place / "tests" / f"test_{words['module']}.py"
        files = {place / "pyproject.toml": "pyproject", source: "game", test: "test"}
        model = words["name"]
    else:
        files = {place.with_name(f"{place.name}.py"): "game"}
        model = _quoted(next(iter(files)))
    for path in files:
        require_free(path, force)
    for path, template in files.items():
        text = (resources.files("markovgames") / f"templates/{template}.txt").read_text("utf-8")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MarkovGamesError(f"cannot make {path.parent}: {error.strerror}") from None
        with atomically(path, force) as temporary:
            temporary.write_text(Template(text).substitute(words), "utf-8")
        click.echo(f"wrote {printable(str(path))}")
    click.echo("\nEdit the rules, then:")
    if package:
        click.echo(f"  pip install -e {'' if place.is_absolute() else './'}{_quoted(place)}")
    click.echo(f"  markovgames check {model}\n  markovgames solve {model} goal=30")


def _quoted(path: Path) -> str:
    return printable(shlex.quote(path.as_posix()))


def _words(name: str, package: bool) -> dict[str, str]:
    """What the templates call the game, its module and its class."""
    if len(name) > MAX_NAME or not _NAME.fullmatch(name):
        raise MarkovGamesError(
            f"{show(name)} cannot name a game: use up to {MAX_NAME} letters and digits, joined by "
            "_ or -, and start with a letter"
        )
    module = name.lower().replace("-", "_")
    title = "".join(word[0].upper() + word[1:] for word in re.split("[_-]", name))
    taken = {*sys.stdlib_module_names, "markovgames", "markovgames_games"}
    if package:
        taken |= {*keyword.kwlist, *metadata.packages_distributions()}
    if module in taken:
        raise MarkovGamesError(f"Python already uses the name {module}; try {name}_game")
    if package and name in finding.registered():
        raise MarkovGamesError(f"a game named {name} is installed already; choose another name")
    title += "Game" if keyword.iskeyword(title) or title == "Fraction" else ""
    return {"name": name, "module": module, "title": title}
