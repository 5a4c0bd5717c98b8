"""The API reference. Each section of api.md gets a page with the docstrings of what it names.

A row of a table there names something public in its first cell. Of a class, the page shows the
members that its rows name.
"""

import inspect
import pkgutil
import re

from sphinx.application import Sphinx

import markovgames as mg

ROW = re.compile(r"^\| (`[^|]*)\|.*", re.M)  # with its first cell
CODE = re.compile(r"`([\w.]+)[^`]*`")  # with the name that it starts with
MODULES = ("plots", "testing")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_pages)
    app.connect("source-read", link_to_pages)
    app.connect("autodoc-process-docstring", as_restructured_text, priority=400)  # before napoleon


def write_pages(app: Sphinx) -> None:
    for title, section in _sections((app.srcdir / "api.md").read_text("utf-8")).items():
        entries = [_entry(name, section) for name in _names(section)]
        text = "\n".join([f"{title}\n{'=' * len(title)}\n", *entries])
        (app.srcdir / f"{_page(title)}.rst").write_text(text, "utf-8")


def link_to_pages(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "api":
        menu = "\n".join(["```{toctree}", ":hidden:", *map(_page, _sections(source[0])), "```"])
        for section in _sections(source[0]).values():
            linked = ROW.sub(_with_links, section)
            source[0] = source[0].replace(section, linked)
        source[0] += f"\n{menu}\n"


def as_restructured_text(
    app: Sphinx, kind: str, name: str, documented: object, options: object, lines: list[str]
) -> None:
    """Lets a plural's s follow a piece of code, and a property's first line hold a colon, which
    napoleon would take for the end of its type."""
    lines[:] = [re.sub(r"(?<=[\w)]`)(?=s\b)", r"\\ ", line) for line in lines]
    if kind in ("property", "attribute") and lines:
        lines[0] = f": {lines[0]}"


def _sections(overview: str) -> dict[str, str]:
    """By title, each as far as its first subsection."""
    return dict(re.findall(r"^## (.*?)\n(.*?)(?=^#|\Z)", overview, re.M | re.S))


def _page(title: str) -> str:
    return f"generated/{title.lower().replace(' ', '-')}"


def _names(section: str) -> list[str]:
    names = [name for cell in ROW.findall(section) for name in CODE.findall(cell)]
    return [name for name in names if name in mg.__all__ or name.partition(".")[0] in MODULES]


def _entry(name: str, section: str) -> str:
    public = pkgutil.resolve_name(f"markovgames.{name}")
    if not inspect.isclass(public):
        return f".. autofunction:: markovgames.{name}\n"
    rows = [row[0] for row in ROW.finditer(section) if re.search(rf"`{name}\b", row[1])]
    named = re.findall(r"\w+", " ".join(re.findall("`(.*?)`", " ".join(rows))))
    members = ", ".join(each for each in dict.fromkeys(named) if each in dir(public))
    is_called = any(f"`{name}(" in row for row in rows)  # users make few of them themselves
    entry = f".. autoclass:: markovgames.{name}{'' if is_called else '()'}\n"
    return f"{entry}   :members: {members}\n" if members else entry


def _with_links(row: re.Match[str]) -> str:
    linked = CODE.sub(lambda code: f"[{code[0]}](#markovgames.{code[1]})", row[1])
    return row[0].replace(row[1], linked, 1)
