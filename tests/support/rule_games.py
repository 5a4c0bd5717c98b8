"""Games made from a function or two, and the comparison of traced rules with plain ones."""

import markovgames as mg
from markovgames.chains.models import as_chain
from markovgames.progress import Progress
from markovgames.rules.trace.explorer import TracedExplorer
from markovgames.rules.trace.symbols import Retrace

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


def traced(game, stop=None, cautious=False):
    """The explorer after it has traced every path, however small the game."""
    explorer = TracedExplorer(game, [game.start], stop, cautious)
    explorer.begin()
    try:
        explorer.run(Progress("tracing"))
    except Retrace:
        return traced(game, stop, cautious=True)
    return explorer


def contents(chain):
    """All that a chain says, in a form that tells 1 from True and 0.5 from 1/2."""
    choices = chain.choices
    durations = [1] * len(chain.indices) if chain.duration is None else chain.duration.tolist()
    return {
        "states": list(map(repr, chain.states)),
        "terminal": chain.terminal.tolist(),
        "rows": chain.indptr.tolist(),
        "targets": chain.indices.tolist(),
        "probabilities": list(map(repr, chain.weights.tolist())),
        "durations": list(map(repr, durations)),
        "rewards": {name: list(map(repr, paid.tolist())) for name, paid in chain.rewards.items()},
        "choices": choices and (choices.first.tolist(), choices.player.tolist()),
        "actions": choices and list(map(repr, choices.actions)),
    }


def assert_traced_as_plain(game, stop=None):
    """Returns the number of paths."""
    explorer = traced(game, stop)
    assert contents(explorer.chain()) == contents(as_chain(game, stop=stop, trace=False))
    return explorer.paths
