"""Games made from a function or two, and the comparison of traced rules with plain ones."""

import contextlib

import markovgames as mg
from markovgames.chains.flattening import flattened
from markovgames.chains.models import as_chain
from markovgames.chains.pacing import traced_space as traced
from markovgames.rules.trace.signals import Untraceable

END = 120


def rules(step, is_over=lambda state: state == "end", start=0):
    members = {"start": start, "step": staticmethod(step), "is_over": staticmethod(is_over)}
    return type("Rules", (mg.Game,), members)()


def counting(step):
    """A game that counts from -20 to END, and on each number may end in `step(number)`."""
    return rules(
        lambda x: [(x + 1, 0.5), (("end", step(x)), 0.5)],
        lambda x: isinstance(x, tuple) or x == END,
        start=-20,
    )


def walk(step, start=0):
    return rules(step, lambda x: x >= END, start)


def contents(chain):
    """All that a chain says, in a form that tells 1 from True and 0.5 from 1/2."""
    choices = chain.choices
    durations = [1] * len(chain.indices) if chain.duration is None else chain.duration.tolist()
    return {
        "states": list(map(spelled, chain.states)),
        "terminal": chain.terminal.tolist(),
        "rows": chain.indptr.tolist(),
        "targets": chain.indices.tolist(),
        "probabilities": list(map(repr, chain.weights.tolist())),
        "durations": list(map(repr, durations)),
        "rewards": {
            name: list(map(repr, paid.tolist()))
            for name, paid in chain.rewards.items()
            if paid.floats.any()
        },
        "choices": choices and (choices.first.tolist(), choices.player.tolist()),
        "actions": choices and list(map(spelled, choices.actions)),
    }


def spelled(value):
    """Its repr, but for the order in which a set lists its items."""
    return (value, sorted(repr(value))) if "frozenset" in repr(value) else repr(value)


def assert_traced_as_plain(game, stop=None):
    """Returns the space."""
    space = traced(game, stop)
    assert contents(flattened(game, space)) == contents(as_chain(game, stop=stop, trace=False))
    return space


def assert_traced_as_plain_or_not_at_all(game):
    """For rules that the tracer may step aside from, but must not get wrong."""
    with contextlib.suppress(Untraceable):
        assert_traced_as_plain(game)


def blocks_in(space):
    return space.exploration.blocks


def largest_table(space):
    """The most entries in a table of the rules' own."""
    tables = [
        each for each in space.program.tables.tables if each.site and "kind of" not in each.name
    ]
    return max((len(each.known) for each in tables), default=0)
