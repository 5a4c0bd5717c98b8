"""The README and the changelog, which lie above docs/, as pages of the site."""

import re
from pathlib import Path

from sphinx.application import Sphinx

ROOT = Path(__file__).parents[2]
PAGE_OF = {"README.md": "/index.md", "CHANGELOG.md": "/generated/changelog.md"}


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", copy_changelog)
    app.connect("source-read", bring_in)
    app.connect("env-get-outdated", lambda *_: ["index"])


def copy_changelog(app: Sphinx) -> None:
    (folder := app.srcdir / "generated").mkdir(exist_ok=True)
    (folder / "changelog.md").write_text(_from_above("CHANGELOG.md"), "utf-8")


def bring_in(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "index":
        menu = source[0].partition("\n")[2]
        source[0] = _from_above("README.md") + menu
    for file, moved in PAGE_OF.items():
        source[0] = re.sub(rf"\]\((\.\./)?{file}", f"]({moved}", source[0])


def _from_above(file: str) -> str:
    return re.sub(r'(\]\(|src=")docs/', r"\1/", (ROOT / file).read_text("utf-8"))
