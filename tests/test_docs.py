"""The examples in the README and the manual run, and print what they show."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import markovgames as mg

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def install(folder, monkeypatch):
    """What `pip install -e` does, without touching the environment."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    entries = project["entry-points"]["markovgames.games"]
    (info := folder / "src" / f"{project['name']}-0.dist-info").mkdir()
    lines = ["[markovgames.games]", *(f"{name} = {value}" for name, value in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(folder.resolve() / "src")
    monkeypatch.setitem(sys.modules, project["name"], None)  # so that it is forgotten afterwards
    del sys.modules[project["name"]]


def assert_shows(shown, printed):
    """The lines that a page shows were printed, in this order. `...` stands for anything."""
    expected = [line for line in shown if line.strip() not in ("", "...")]
    assert expected, f"show at least one line of what this command prints:\n{printed}"
    lines = iter(printed.splitlines())
    for line in expected:
        pattern = ".*".join(map(re.escape, line.rstrip().split("...")))
        found = any(re.fullmatch(pattern, each.rstrip()) for each in lines)
        assert found, f"{line!r} is not next in:\n{printed}"


def shell(session, run, monkeypatch):
    for command in re.split(r"^\$ ", session, flags=re.M)[1:]:
        line, *shown = command.splitlines()
        program, *words = shlex.split(line, comments=True)
        if program == "cat" and not Path(*words).exists():
            Path(*words).write_text("\n".join(shown) + "\n", "utf-8")
        elif program == "cat":
            assert_shows(shown, Path(*words).read_text("utf-8"))
        elif program == "cp":
            shutil.copy(*words)
        elif program == "pip":
            install(Path(words[-1]), monkeypatch)
        elif program == "pytest":
            printed = subprocess.check_output([sys.executable, "-m", "pytest", *words], text=True)
            assert_shows(shown, printed)
        else:
            assert program == "markovgames"
            done = run("", *words)
            fails = any("FAILED" in each or each.startswith("Error") for each in shown)
            assert bool(done.exit_code) == fails, done.output
            assert_shows(shown, done.output)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_examples_and_links(path, run, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    page, text = path.stem, path.read_text("utf-8")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)
    for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", text):
        assert (path.parent / link).exists()
    names = {}
    for language, code in blocks:
        if language == "python":
            with open(re.match(r"# (\w+\.py)", code)[1], "a") as file:
                file.write(code)
        elif language == "console":
            shell(code, run, monkeypatch)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            names = example.globs


def test_the_readmes_commands_are_the_ones_that_are_tested(run):
    compare, tests = re.findall(r"^```sh\n(.*)\n", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert tests in (ROOT / ".ci" / "run").read_text()
    printed = run(compare.partition("bin/markovgames ")[2]).stdout
    assert printed.count("1.58705555290245e21") == 2 and "Wrong: lu." in printed


def test_the_api_reference_names_everything_public():
    first_cells = re.findall(r"^\| `[^|]*", (ROOT / "docs" / "api.md").read_text("utf-8"), re.M)
    named = re.findall(r"`([\w.]+)", " ".join(first_cells))
    assert set(mg.__all__) - set(named) == set()
    assert {f"plots.{name}" for name in mg.plots.__all__} - set(named) == set()


def test_the_gallery_has_every_bundled_game():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    shown = re.findall(r'mg\.load\("(\w+)"', (ROOT / "docs" / "gallery.md").read_text("utf-8"))
    assert set(shown) == set(project["entry-points"]["markovgames.games"])


def test_each_public_function_and_type_has_an_example():
    public = {name: getattr(mg, name) for name in mg.__all__}
    public |= {name: getattr(mg.plots, name) for name in mg.plots.__all__}
    errors = {"AccuracyWarning", "LimitError", "MarkovGamesError"}
    assert {name for name, each in public.items() if ">>>" not in each.__doc__} <= errors
