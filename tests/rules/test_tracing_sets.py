"""Small sets are bits, unless the rules depend on the order of their items."""

import itertools

import pytest

import markovgames as mg
from markovgames.chains.flattening import flattened
from rule_games import assert_traced_as_plain, largest_table, rules, traced

ITEMS = 0, 8, 16, 3, 24, 11  # several fall on one place of a small set's hash table


def collecting(score):
    """Take items in any order. Each move pays what `score` makes of those that are left."""

    def step(left):
        return mg.Choice(0, {k: mg.Move(left - {k}, score=score(left)) for k in ITEMS if k in left})

    return rules(step, lambda left: not left, frozenset(ITEMS))


def changed(left):
    mine = set(left)
    mine.add(5)
    mine.discard(8)
    return len(mine) + (frozenset(mine) >= {5, 0})


def gathered(left):
    moves = []
    for item in left:
        if item > 2:
            moves.append(item)
    return len(moves) + sum(moves)


@pytest.mark.parametrize(
    "score",
    [
        lambda left: len(left) + (8 in left) + (left <= {0, 8}) + left.isdisjoint((3, 24)),
        lambda left: len(left & {0, 3} | {7}) + len(left ^ {8}) + (left == {0}),
        lambda left: sum(item * 2 for item in left if item) + any(item > 20 for item in left),
        lambda left: sorted(left)[0] + max(item % 5 for item in left),
        lambda left: len(frozenset(item // 8 for item in left)),
        changed,
        gathered,
    ],
)
def test_a_set_whose_order_is_not_seen_is_bits(score):
    space = assert_traced_as_plain(collecting(score))
    assert space.program.schema.kind is frozenset


def last_of(left):
    for item in left:
        last = item
    return last


def first_large(left):
    for item in left:
        if item > 5:
            return item
    return 0


def running(left):
    seen = []
    for item in left:
        if not seen or item > 10:
            seen.append(item)
    return sum(seen)


@pytest.mark.parametrize("keeps_order", [True, False])
@pytest.mark.parametrize(
    "score",
    [
        lambda left: next(iter(left)),
        lambda left: [*left][-1],
        lambda left: max(left, key=lambda item: item % 8),
        lambda left: sum(k * item for k, item in enumerate(left)),
        lambda left: {item % 8: item for item in left}.get(0, 0),
        lambda left: next(itertools.chain(left)),
        last_of,
        first_large,
        running,
    ],
)
def test_a_set_whose_order_is_seen_keeps_it(score, keeps_order):
    game = collecting(score)
    chain = flattened(game, traced(game, keeps_order=keeps_order))
    plain = mg.explore(game, trace=False)
    assert chain.rewards["score"].tolist() == plain.rewards["score"].tolist()


def test_actions_from_a_loop_over_a_set():
    def step(left):
        return mg.Choice(0, {k: mg.Move(left - {k}, score=k * len(left)) for k in left})

    game = rules(step, lambda left: not left, frozenset(ITEMS))
    assert_traced_as_plain(game)
    space = traced(game, keeps_order=False)
    assert largest_table(space) == 0
    best = sum(place * item for place, item in enumerate(sorted(ITEMS), 1))
    assert mg.optimal_play(flattened(game, space), maximize="score").value == best


def test_sets_of_too_many_items_are_objects():
    game = rules(
        lambda s: {frozenset({min(s) + 1, 0.5 + 200}): 1}, lambda s: 99 in s, frozenset({0})
    )
    assert len(assert_traced_as_plain(game)) == 100
