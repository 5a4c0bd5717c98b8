"""What a type checker makes of the public names. `mypy` checks this file; nothing here is run.

Each `type: ignore` marks a line that must be an error: one that is not needed is reported.
"""

# mypy: warn-unused-ignores
# pyright: reportUnnecessaryTypeIgnoreComment=error

from typing import assert_type

import markovgames as mg


def answers_are_floats(game: mg.Game) -> None:
    assert_type(mg.expected_time(game).value, float)
    assert_type(mg.expected_time(game)[0], float)
    assert_type(mg.expected_reward(game).value, float)
    assert_type(mg.hitting_probability(game, target=0).value, float)
    assert_type(mg.return_time(game, 0).value, float)
    assert_type(mg.absorption_probabilities(game)[0], float)
    assert_type(mg.expected_visits(game)[0], float)
    assert_type(mg.stationary_distribution(game)[0], float)
    assert_type(mg.optimal_play(game).value, float)


def exact_answers_are_not(game: mg.Game, floats: list[float]) -> None:
    floats.append(mg.expected_time(game, exact=True).value)  # type: ignore[arg-type]
    floats.append(mg.expected_reward(game, exact=True).value)  # type: ignore[arg-type]
    floats.append(mg.hitting_probability(game, exact=True).value)  # type: ignore[arg-type]
    floats.append(mg.absorption_probabilities(game, exact=True)[0])  # type: ignore[arg-type]
    floats.append(mg.optimal_play(game, exact=True).value)  # type: ignore[arg-type]


def returned_types_have_names(game: mg.Game) -> None:
    assert_type(mg.expected_time(game), mg.Result[float])
    assert_type(mg.optimal_play(game), mg.Play[float])
    assert_type(mg.explore(game), mg.Chain)
    assert_type(mg.simulate(game), mg.Simulation)
    assert_type(mg.compare(game), mg.Comparison)


def names_imported_on_first_use_are_typed(game: mg.Game) -> None:
    assert_type(mg.read("game.csv"), mg.Chain)
    assert_type(mg.sweep(game, {"goal": [10, 20]}), mg.Sweep)
    assert_type(mg.tune(game, "goal", (10, 20), 15), mg.Tuning)
    assert_type(mg.report(game), mg.Page)
    assert_type(mg.__version__, str)


def misspelt_names_are_errors(game: mg.Game) -> None:
    mg.expected_tim(game)  # type: ignore[attr-defined]
    mg.plots.lenght(game)  # type: ignore[attr-defined]
    print(mg.expected_time(game).valu)  # type: ignore[attr-defined]
