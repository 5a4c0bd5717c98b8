"""Runs each game's section of gallery.md, and adds its rules, its picture and its source."""

import doctest
import inspect
import re
from pathlib import Path

from matplotlib import pyplot
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

import markovgames as mg


def setup(app: Sphinx) -> None:
    app.connect("source-read", illustrate)


def illustrate(app: Sphinx, page: str, source: list[str]) -> None:
    if page != "gallery":
        return
    pyplot.switch_backend("agg")
    introduction, *sections = re.split(r"^(?=## )", source[0], flags=re.M)
    source[0] = introduction + "".join(_illustrated(each, Path(app.srcdir)) for each in sections)


def _illustrated(section: str, docs: Path) -> str:
    heading, _, example = section.partition("\n")
    name = re.findall(r'mg\.load\(\s*"(\w+)"', example)[0]
    picture = f"generated/{name}.png"
    _run(name, example, docs / picture)
    game = type(mg.load(name))
    code = Path(inspect.getfile(game)).read_text("utf-8")
    parts = [
        heading,
        inspect.getdoc(game) or "",
        example,
        f"![{heading.removeprefix('## ')}: the plot that this code draws]({picture})",
        "<details><summary>The rules in Python</summary>",
        f"```python\n{code}```",
        "</details>",
    ]
    return "\n\n".join(parts) + "\n\n"


def _run(name: str, example: str, picture: Path) -> None:
    """Checks the example's answer, and saves the picture that it leaves in `ax`."""
    code = re.findall(r"```pycon\n(.*?)```", example, re.S)[0]
    test = doctest.DocTestParser().get_doctest(code, {"mg": mg}, name, "gallery.md", 0)
    if doctest.DocTestRunner(verbose=False).run(test, clear_globs=False).failed:
        raise ExtensionError(f"{name} does not give the answer that gallery.md shows")
    figure = test.globs["ax"].figure
    figure.savefig(picture, dpi=110)
    pyplot.close(figure)
