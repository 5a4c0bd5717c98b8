"""What the releases stored still opens, and what the last one documented still works.

The files in data/ were written by them; see tests/support/released.py.
"""

import csv
import json
import shutil
from pathlib import Path

import pytest

import markovgames as mg
import released

DATA = Path(__file__).parent / "data"
RELEASES = ["8cb4cda", "e5871c9"]
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def recorded(part):
    return json.loads((DATA / f"{part}.json").read_text())


def broken_calls(old, new):
    """Each way in which a call that fitted the old arguments could now fail or mean otherwise."""
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    kinds = {kind for _, kind, _ in new}
    for place, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_"):
            if kind not in kinds:
                yield f"*{name} is gone"
        elif name not in now:
            yield f"{name} is gone"
        elif now[name][1] not in (kind, "POSITIONAL_OR_KEYWORD"):
            yield f"{name} is now {now[name][1]}"
        elif kind in POSITIONAL and now[name][0] != place:
            yield f"{name} has moved"
        elif default is not None and now[name][2] != default:
            yield f"the default of {name} was {default}, and is {now[name][2]}"
    known = {name for name, _, _ in old}
    for name, kind, default in new:
        if name not in known and default is None and not kind.startswith("VAR_"):
            yield f"{name} is new and required"


@pytest.fixture(scope="module")
def objects():
    return released.public_objects()


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_check_of_arguments_tells_additions_from_breaks():
    def breaks(function):
        old = released.arguments(lambda a, b=1, *, c=2: None)
        return list(broken_calls(old, released.arguments(function)))

    assert not breaks(lambda a=0, b=1, more=3, *, c=2, d=4: None)
    assert breaks(lambda a, more=3, b=1, *, c=2: None) == ["b has moved"]
    assert breaks(lambda a, *, b=1, c=2: None) == ["b is now KEYWORD_ONLY"]
    assert breaks(lambda a, b=1, *, d: None) == ["c is gone", "d is new and required"]
    assert breaks(lambda a, b=5, *, c=2: None) == ["the default of b was 1, and is 5"]


@pytest.mark.parametrize("kind", recorded("members"))
def test_names_and_arguments(kind, objects):
    for name, old in recorded("members")[kind].items():
        member = getattr(objects[kind], name)
        if old is not None:
            assert not list(broken_calls(old, released.arguments(member))), name
        if kind == "mg" and name != "plots":
            assert name in mg.__all__


@pytest.mark.parametrize("name", released.GAMES)
def test_bundled_games_keep_their_parameters_states_and_answers(name):
    now = released.arguments(type(mg.load(name)))
    assert not list(broken_calls(recorded("games")[name], now))
    assert released.exact_answers(released.small_game(name)) == recorded("answers")[name]


@pytest.mark.parametrize("command", recorded("flags"))
def test_flags(command):
    old, new = recorded("flags")[command], released.flags()[command]
    assert new["arguments"][: len(old["arguments"])] == old["arguments"]
    for spelling, was in old["options"].items():
        now = new["options"][spelling]
        assert now["flag"] == was["flag"], spelling
        assert now["repeats"] >= was["repeats"], spelling
        assert not now["choices"] or set(was["choices"]) <= set(now["choices"]), spelling


@pytest.mark.parametrize("line", released.JSON_COMMANDS)
def test_json_keys(line):
    assert not set(recorded("json")[line]) - set(released.json_keys(line, DATA))


@pytest.mark.parametrize("line", released.CSV_COMMANDS)
def test_csv_headings(line):
    old = recorded("csv")[line]
    assert released.csv_heading(line, DATA)[: len(old)] == old


@pytest.mark.parametrize("file", released.EXPORTS)
@pytest.mark.parametrize("release", RELEASES)
def test_exported_files_open_whole(release, file):
    path = DATA / release / "exports" / file
    assert released.file_answers(path) == recorded("files")[file]
    if file.startswith("shop"):
        chain, rules = mg.read(path), mg.load(f"{DATA}/users_games.py:Shop")
        cost = mg.expected_reward(chain, chain.states[0], reward="cost", exact=True)
        assert cost.value == mg.expected_reward(rules, reward="cost", exact=True).value


def rows(file):
    """Without their keys."""
    return [row[:-1] for row in csv.reader(Path(file).read_text().splitlines())]


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("*/sweeps/*.csv")), ids=lambda path: str(path.relative_to(DATA))
)
def test_a_part_done_sweep_resumes(path):
    before = rows(file := shutil.copy(path, path.name))
    line = f"sweep {released.SWEEPS[file]} --workers 0 --csv {file} --resume"
    released.run(line, DATA)
    *kept, added = rows(file)
    assert kept == before
    assert added[-3] and not added[-1]  # a question was answered, with no error


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    "file, words",
    [
        ("users_shop.csv", "edited.py:Shop goal=3..5 --reward cost"),
        ("users_shop.csv", "edited.py:Shop goal=5 --reward cost"),
        ("cherry_o.csv", "edited.py:Orchard cherries=3,4"),
        ("cherry_o.csv", "cherry_o cherries=3,4 --exact"),
        ("target.csv", "risk attackers=1..3 --question hitting_probability --target defender"),
    ],
)
def test_a_changed_game_or_question_does_not_resume(release, file, words, run):
    source = (DATA / "users_games.py").read_text()
    Path("edited.py").write_text(source.replace("cost=2)", "cost=2 + (self.goal == 3))"))
    before = Path(shutil.copy(DATA / release / "sweeps" / file, file)).read_text()
    done = run(f"sweep {words} --workers 0 --csv {file} --resume")
    assert done.exit_code == 2
    assert "other rules or other settings" in done.stderr
    assert Path(file).read_text() == before
