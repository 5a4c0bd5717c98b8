"""What a program can see of markovgames, and files that it stores, as data for tests/release.

To record a release, run this file with that release's Python, from an empty folder:
`python released.py tests/release/data NAME`. Its files go into the folder NAME and stay for good.
The description of its interface replaces that of the release before.
"""

import inspect
import json
import shlex
import sys
from pathlib import Path

import click
from click.testing import CliRunner

import markovgames as mg
from markovgames import testing
from markovgames.cli import main

GAMES = {  # each with parameters that make it small, and a parameter to sweep
    "cherry_o": ("", "cherries=3,4"),
    "coupon_collector": ("", "kinds=3,4"),
    "craps": ("", "play=bet,hand"),
    "death_saves": ("", "dc=9,11"),
    "gacha": ("soft_pity=3", "hard_pity=5,8"),
    "gamblers_ruin": ("stake=2 p=0.4", "goal=4,5"),
    "penney": ("", "patterns=HH patterns=HT,TT"),
    "pig": ("goal=6", "players=1,2"),
    "risk": ("defenders=2", "attackers=2,3"),
    "snakes": ("size=12 jumps=3:9,11:2", "die=d4,d6"),
    "uva12763": ("", "rule=margin,lexicographic"),
    "yahtzee": ("", "dice=2,3"),
    "zoj3329": ("faces=2,2,2", "n=5,10"),
}

# The members of each kind of object, as the API reference names them.
RESULT = (
    "value states solver error_bound absolute_error_bound worst_error_bound to_numpy to_pandas "
    "__getitem__ __float__"
)
MEMBERS = {
    "result": RESULT,
    "play": RESULT + " policy chain objective player action_values",
    "mapping": "error_bound keys values items get __getitem__ __len__ __iter__",
    "distribution": "mean var std pmf cdf sf ppf median mode shortest never",
    "comparison": "agree rows disagreements question reference",
    "simulation": "times endings unfinished mean games seed max_steps confidence_interval "
    "sample_game finished measures rewards explored",
    "race": "win_probabilities expected_moves expected_rounds",
    "sweep": "names columns plot __getitem__ __len__",
    "point": "parameters result error question value",
    "chain": "from_matrix from_actions from_rates from_sequences states start labels graph",
    "game": "is_over step graph payoff default_objective report read_cases judge_answer",
    "move": "state probability duration rewards",
    "choice": "player actions",
    "contest": "word integer cases",
    "plots": "length distribution by_state state_graph policy solvers",
    "testing": "check_game",
}

JSON_COMMANDS = [
    "list",
    "info zoj3329 n=5",
    "info pig goal=4",
    "info {data}/8cb4cda/exports/shop.json",
    "solve craps",
    "solve craps --exact --given win",
    "solve {data}/8cb4cda/exports/shop.json --reward cost",
    "solve {data}/no_start.csv",
    "solve pig goal=4",
    "solve uva12763",
    "compare zoj3329 n=5",
    "compare craps --simulate",
    "strategy pig goal=4",
    "strategy pig goal=4 --state 0,0,0,2",
    "strategy pig goal=4 players=1 --state 0,2",
    "simulate craps --seed 1 --games 50",
    "simulate craps --seed 1 --sample",
    "sweep zoj3329 n=1,2 --workers 0",
]
CSV_COMMANDS = [
    "solve craps --csv",
    "solve {data}/8cb4cda/exports/shop.json --reward cost --csv",
    "solve pig goal=4 --csv",
    "strategy pig goal=4 --csv out.csv",
    "sweep zoj3329 n=1,2 --workers 0 --csv out.csv",
    "export craps -o out.csv",
]

# Each file, and the arguments of `export` that wrote it.
EXPORTS = {
    **{f"shop.{kind}": "{data}/users_games.py:Shop" for kind in ("json", "graphml", "csv")},
    **{f"pig.{kind}": "pig goal=3" for kind in ("json", "graphml")},
    "shop.tra": "{data}/users_games.py:Shop",
    "solitaire.tra": "pig goal=4 players=1",
}

# Each file, and the arguments of `sweep` that wrote it.
SWEEPS = {f"{name}.csv": f"{name} {fixed} {swept}" for name, (fixed, swept) in GAMES.items()} | {
    "exact.csv": "zoj3329 n=0..6:2 faces=2,2,2 --exact --solver generic",
    "target.csv": "risk attackers=1..3 --question hitting_probability --target attacker",
    "given.csv": "gamblers_ruin goal=4,5 stake=1 --start 2 --given 0",
    "played.csv": "pig goal=3,4 --question expected_time --maximize payoff",
    "users_shop.csv": "{data}/users_games.py:Shop goal=3..5 --reward cost",
    "users_names.csv": "{data}/users_games.py:Names goal=3..5",
    "users_chain.csv": "{data}/users_games.py:Laps laps=1..3",
    "users_policy.csv": "{data}/users_games.py:Coached goal=2..4",
    "columns.csv": "risk attackers=1..3 defenders=2 --question mean,std,p95,winner",
    "users_subclass.csv": "{data}/users_games.py:Orchard cherries=3..5",
}


def run(line, data):
    words = [word.format(data=data) for word in shlex.split(line)]
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def arguments(function):
    """The name, kind and default of each argument; None for what cannot be called."""
    if not callable(function) or (isinstance(function, type) and issubclass(function, Exception)):
        return None
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # built into Python
        return None
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in found
    ]


def public_objects():
    craps = mg.load("craps")
    points = mg.sweep("craps", {"play": ["bet"]}, workers=0)
    return {
        "mg": mg,
        "result": mg.expected_time(craps),
        "play": mg.optimal_play(mg.load("pig", goal=3)),
        "mapping": mg.absorption_probabilities(craps),
        "distribution": mg.time_distribution(craps),
        "comparison": mg.compare(craps),
        "simulation": mg.simulate(craps, games=5),
        "race": mg.race(mg.load("cherry_o", cherries=2), players=2),
        "sweep": points,
        "point": points[0],
        "chain": mg.Chain.from_matrix([[1]]),
        "game": mg.Game(),
        "move": mg.Move(0, 1),
        "choice": mg.Choice(0, {}),
        "contest": mg.ContestInput(""),
        "die": mg.d(6),
        "plots": mg.plots,
        "testing": testing,
    }


def flags():
    """By command: its arguments in order, and whether each option is a flag or repeats."""
    context, found = click.Context(main), {}
    for name in main.list_commands(context):
        parameters = main.get_command(context, name).params
        found[name] = {
            "arguments": [p.nargs for p in parameters if isinstance(p, click.Argument)],
            "options": {
                spelling: {
                    "flag": p.is_flag,
                    "repeats": p.multiple,
                    "choices": list(getattr(p.type, "choices", [])),
                }
                for p in parameters
                if isinstance(p, click.Option)
                for spelling in p.opts + p.secondary_opts
            },
        }
    return found


def key_paths(value, path=""):
    """The path to every key of a JSON value, through all the items of its lists."""
    if isinstance(value, list):
        return {found for each in value for found in key_paths(each, path)}
    if not isinstance(value, dict):
        return set()
    return {
        found
        for key, each in value.items()
        for found in {f"{path}/{key}", *key_paths(each, f"{path}/{key}")}
    }


def json_keys(line, data):
    return sorted(key_paths(json.loads(run(f"{line} --json", data))))


def csv_heading(line, data):
    printed, file = run(line, data), Path("out.csv")
    text = file.read_text() if file.exists() else printed
    file.unlink(missing_ok=True)
    return text.splitlines()[0].split(",")


def small_game(name):
    sizes = {
        "gacha": {"soft_pity": 3, "hard_pity": 8},
        "pig": {"goal": 5},
        "risk": {"attackers": 3, "defenders": 2},
        "snakes": {"size": 12, "jumps": {3: 9, 11: 2}},
        "zoj3329": {"n": 10, "faces": (2, 2, 2)},
    }
    return mg.load(name, **sizes.get(name, {}))


def exact_answers(model, **objective):
    """The states, and exact answers that depend on every move, duration, reward and payoff."""
    if any(player is not None for _, player in model.graph().nodes(data="player")):
        play = mg.optimal_play(model, exact=True, **objective)
        return {str(plain(state)): str(play[state]) for state in play.states}
    time = mg.expected_time(model, exact=True, solver="generic")
    return {str(plain(state)): str(time[state]) for state in time.states}


def file_answers(path):
    objective = {"minimize": "time"} if path.stem == "solitaire" else {}
    return exact_answers(mg.read(path), **objective)


def plain(state):
    """A named tuple equals the bare one, so both are written alike."""
    return tuple(map(plain, state)) if isinstance(state, tuple) else state


def record_files(data, release):
    for folder in ("exports", "sweeps"):
        (release / folder).mkdir(parents=True, exist_ok=True)
    for file, model in EXPORTS.items():
        run(f"export {model} -o {release}/exports/{file} --force", data)
    for file, words in SWEEPS.items():
        path = release / "sweeps" / file
        run(f"sweep {words} --workers 0 --csv {path} --force", data)
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))  # part done


def record_interface(data, release):
    names = {kind: text.split() for kind, text in MEMBERS.items()}
    names["mg"] = [*mg.__all__, "plots"]
    names["die"] = [
        name
        for name, member in vars(mg.Die).items()
        if not name.startswith("_") or (name.endswith("__") and inspect.isfunction(member))
    ]
    members = {
        kind: {name: arguments(getattr(thing, name)) for name in names[kind]}
        for kind, thing in public_objects().items()
    }
    members["mg"] |= {"Chain": None, "Result": None}  # the library makes these
    surface = {
        "members": members,
        "games": {name: arguments(type(mg.load(name))) for name in GAMES},
        "flags": flags(),
        "json": {line: json_keys(line, data) for line in JSON_COMMANDS},
        "csv": {line: csv_heading(line, data) for line in CSV_COMMANDS},
        "files": {file: file_answers(release / "exports" / file) for file in EXPORTS},
        "answers": {name: exact_answers(small_game(name)) for name in GAMES},
    }
    for name, part in surface.items():  # an entry a line
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        (data / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    record_files(folder, folder / sys.argv[2])
    record_interface(folder, folder / sys.argv[2])
