"""The patterns of a `match` statement."""

import ast
import functools
import operator
from collections.abc import Sequence

from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.rules.trace import containers
from markovgames.rules.trace.attributes import get_attribute
from markovgames.rules.trace.expressions import evaluate, unsupported
from markovgames.rules.trace.operators import any_of, identical, operate, truth
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.values import Frame, Value


def matches(
    run: Paths, frame: Frame, pattern: ast.pattern, subject: Value, names: dict[str, Value]
) -> Node:
    """The guard for whether the subject matches. Adds to `names` what the pattern captures."""
    match pattern:
        case ast.MatchValue(value):
            return truth(run, operate(run, operator.eq, subject, evaluate(run, frame, value)))
        case ast.MatchSingleton(value):
            return truth(run, identical(run, subject, value))
        case ast.MatchAs(inner, name):
            names.update({name: subject} if name else {})
            return matches(run, frame, inner, subject, names) if inner else TRUE
        case ast.MatchOr(options):
            captured: dict[str, Value] = {}
            guard = any_of(run, [matches(run, frame, each, subject, captured) for each in options])
            return unsupported(run, frame, pattern) if captured else guard
        case ast.MatchSequence(parts) if ast.MatchStar not in map(type, parts):
            return _matches_sequence(run, frame, parts, subject, names)
        case ast.MatchClass():
            return _matches_class(run, frame, pattern, subject, names)
    return unsupported(run, frame, pattern)


def _matches_sequence(
    run: Paths, frame: Frame, parts: list[ast.pattern], subject: Value, names: dict[str, Value]
) -> Node:
    def of_right_length() -> Node:
        return _all_match(run, frame, parts, containers.unpacked(run, subject, len(parts)), names)

    def of_right_type() -> Node:
        fits = truth(run, operate(run, operator.eq, containers.length(run, subject), len(parts)))
        return run.graph.both(fits, run.under(fits, of_right_length, FALSE))

    is_text = truth(run, run.call(isinstance, (subject, str | bytes | bytearray), {}))
    is_sequence = truth(run, run.call(isinstance, (subject, Sequence), {}))
    guard = run.graph.both(is_sequence, run.graph.negated(is_text))
    return run.graph.both(guard, run.under(guard, of_right_type, FALSE))


def _matches_class(
    run: Paths, frame: Frame, pattern: ast.MatchClass, subject: Value, names: dict[str, Value]
) -> Node:
    kind = evaluate(run, frame, pattern.cls)
    positional = getattr(kind, "__match_args__", ())[: len(pattern.patterns)]

    def of_right_type() -> Node:
        values = [get_attribute(run, subject, name) for name in (*positional, *pattern.kwd_attrs)]
        if len(positional) < len(pattern.patterns):  # as in `case int(0)`
            values.insert(0, subject)
        return _all_match(run, frame, pattern.patterns + pattern.kwd_patterns, values, names)

    guard = truth(run, run.call(isinstance, (subject, kind), {}))
    return run.graph.both(guard, run.under(guard, of_right_type, FALSE))


def _all_match(
    run: Paths, frame: Frame, parts: list[ast.pattern], values: list[Value], names: dict[str, Value]
) -> Node:
    guard = TRUE
    for part, value in zip(parts, values):
        test = functools.partial(matches, run, frame, part, value, names)
        guard = run.graph.both(guard, run.under(guard, test, FALSE))
    return guard
