"""The manual as a site: `sphinx-build -W docs site` fails on a broken link or anchor."""

import sys
from pathlib import Path

import markovgames

sys.path.insert(0, str(Path(__file__).parent / "site"))

project = "markovgames"
release = markovgames.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    # Ours, in site/.
    "front_pages",
    "gallery",
    "reference",
]

myst_heading_anchors = 4  # as GitHub makes them
myst_enable_extensions = ["html_image"]
smartquotes = False

default_role = "literal"  # in a docstring, `this` is code
add_module_names = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
napoleon_numpy_docstring = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"markovgames {release}"
html_show_copyright = False
