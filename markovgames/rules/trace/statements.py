"""Running the body of one call."""

import ast
import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.rules.trace import containers, methods
from markovgames.rules.trace.expressions import (
    OPERATORS,
    assign,
    bind,
    closure,
    condition,
    evaluate,
    unsupported,
)
from markovgames.rules.trace.merging import in_each_case, merge_all, options_of
from markovgames.rules.trace.operators import operate
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.patterns import matches
from markovgames.rules.trace.signals import Raised
from markovgames.rules.trace.tabulating import sample_values
from markovgames.rules.trace.values import UNSET, Box, Frame, Guarded, Value, is_fixed, is_object

MOST_ROUNDS = 10_000  # of a `while` loop
# The tracer raises these where Python would. Of other errors it may know too little.
CATCHABLE = (LookupError, ZeroDivisionError, ValueError, StopIteration)


class Flow(NamedTuple):
    """The guards for how statements were left, other than at their end."""

    returned: Node = FALSE
    broke: Node = FALSE
    continued: Node = FALSE


ONWARD = Flow()


class Body:
    """One call of a function. It gathers what is returned or yielded, each with its guard."""

    def __init__(self, run: Paths, frame: Frame) -> None:
        self._run, self._frame, self._depth = run, frame, len(run.path)
        self._returned: Guarded = []
        self._yielded: Guarded = []

    def result(self) -> Value:
        syntax = self._frame.definition.syntax
        if isinstance(syntax, ast.Lambda):
            self._run.site = self._frame.definition.code.co_filename, syntax.lineno
            return self._value(syntax.body)
        ends_with_return = _always_returns(syntax.body[-1])
        if self._block(syntax.body).returned != TRUE and not ends_with_return:
            self._returned.append((TRUE, None))
        return merge_all(self._run.graph, self._returned or [(TRUE, None)])

    def yielded(self) -> Guarded:
        self.result()
        return self._yielded

    def _value(self, node: ast.expr) -> Value:
        return evaluate(self._run, self._frame, node)

    def _branch(self, guard: Node, yes: Callable[[], Flow], no: Callable[[], Flow]) -> Flow:
        return self._run.branch(guard, yes, no, self._merged)

    def _merged(self, guard: Node, yes: Flow, no: Flow) -> Flow:
        if yes[:2] != no[:2]:  # a loop is left early
            self._run.graph.require_order(guard)
        return Flow(*map(functools.partial(self._run.graph.select_guard, guard), yes, no))

    def _block(self, statements: Sequence[ast.stmt]) -> Flow:
        run, file = self._run, self._frame.definition.code.co_filename
        for position, statement in enumerate(statements):
            run.site = file, statement.lineno
            run.spend(3)
            action = getattr(self, f"_on_{type(statement).__name__}", None)
            flow = action(statement) if action else unsupported(run, self._frame, statement)
            if flow and flow != ONWARD:
                left, rest = functools.reduce(run.graph.either, flow), statements[position + 1 :]
                if not rest:
                    return flow
                later = run.under(run.graph.negated(left), lambda r=rest: self._block(r), ONWARD)  # type: ignore[misc]
                return self._followed_by(flow, left, later)
        return ONWARD

    def _followed_by(self, flow: Flow, left: Node, later: Flow) -> Flow:
        graph, stays = self._run.graph, self._run.graph.negated(left)
        return Flow(*(graph.either(a, graph.both(stays, b)) for a, b in zip(flow, later)))

    def _on_Expr(self, node: ast.Expr) -> None:
        run, value = self._run, node.value
        if not isinstance(value, ast.Yield | ast.YieldFrom):
            self._value(value)
            return
        given = self._value(value.value) if value.value else None
        items = [(TRUE, given)] if type(value) is ast.Yield else containers.items_of(run, given)
        if not all(map(is_fixed, (item for _, item in items))):
            raise run.untraceable("a generator yields something that may change")
        here = run.guard_since(self._depth)
        self._yielded += [(run.graph.both(here, guard), item) for guard, item in items]

    def _on_Return(self, node: ast.Return) -> Flow:
        value = self._value(node.value) if node.value else None
        self._returned.append((self._run.guard_since(self._depth), value))
        return Flow(returned=TRUE)

    def _on_Break(self, node: ast.Break) -> Flow:
        return Flow(broke=TRUE)

    def _on_Continue(self, node: ast.Continue) -> Flow:
        return Flow(continued=TRUE)

    def _on_Pass(self, node: ast.stmt) -> None:
        return None

    _on_Nonlocal = _on_Pass

    def _on_Assign(self, node: ast.Assign) -> None:
        value = self._value(node.value)
        for target in node.targets:
            assign(self._run, self._frame, target, value)

    def _on_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            assign(self._run, self._frame, node.target, self._value(node.value))

    def _on_AugAssign(self, node: ast.AugAssign) -> None:
        run, target = self._run, node.target
        if isinstance(target, ast.Subscript):
            container, key = self._value(target.value), self._value(target.slice)
            old = containers.get_item(run, container, key)
        else:
            old = self._value(target)
        combine = functools.partial(
            _in_place, run, OPERATORS[type(node.op)], self._value(node.value)
        )
        new = in_each_case(run, options_of(old), combine)
        if isinstance(target, ast.Subscript):
            containers.set_item(run, container, key, new)
        else:
            assign(run, self._frame, target, new)

    def _on_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                box, key = self._value(target.value), self._value(target.slice)
                containers.change(self._run, box, "__delitem__", [key], {})
            else:
                assign(self._run, self._frame, target, UNSET)

    def _on_FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise self._run.untraceable("a function with a decorator is defined in the step")
        bind(self._run, self._frame, node.name, closure(self._run, self._frame, node))

    def _on_Assert(self, node: ast.Assert) -> None:
        holds = condition(self._run, self._frame, node.test)
        self._run.raise_if(self._run.graph.negated(holds), AssertionError)

    def _on_Raise(self, node: ast.Raise) -> None:
        kind = node.exc and self._value(node.exc.func if type(node.exc) is ast.Call else node.exc)
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            raise self._run.untraceable("this `raise` is not traced")
        for argument in node.exc.args if type(node.exc) is ast.Call else ():
            if type(argument) is not ast.JoinedStr:  # a message needs no table
                self._value(argument)
        raise Raised(kind)

    def _on_If(self, node: ast.If) -> Flow:
        run, guard = self._run, condition(self._run, self._frame, node.test)
        if run.is_one_of_many and not run.path and run.graph.lanes(guard) in (0, run.active):
            guard = int(run.pin_guard(guard))  # the other side has blocks of its own
        return self._branch(guard, lambda: self._block(node.body), lambda: self._block(node.orelse))

    def _on_Match(self, node: ast.Match) -> Flow:
        return self._cases(self._value(node.subject), node.cases)

    def _cases(self, subject: Value, cases: Sequence[ast.match_case]) -> Flow:
        if not cases:
            return ONWARD
        run, frame, case, names = self._run, self._frame, cases[0], dict[str, Value]()

        def passes() -> Node:
            for name, value in names.items():
                bind(run, frame, name, value)
            return condition(run, frame, case.guard) if case.guard else TRUE

        guard = matches(run, frame, case.pattern, subject, names)
        guard = run.graph.both(guard, run.under(guard, passes, FALSE))
        return self._branch(
            guard, lambda: self._block(case.body), lambda: self._cases(subject, cases[1:])
        )

    def _on_Try(self, node: ast.Try) -> Flow:
        if node.finalbody or any(each.name for each in node.handlers):
            raise self._run.untraceable("`finally`, and naming an error, are not traced")
        yielded, returned = len(self._yielded), len(self._returned)
        try:
            flow = self._block(node.body)
        except Raised as raised:
            if len(self._returned) > returned or len(self._yielded) > yielded:
                raise self._run.untraceable("this `try` is not traced") from None
            return self._handle(raised, node.handlers)
        left = functools.reduce(self._run.graph.either, flow)
        later = self._run.under(
            self._run.graph.negated(left), lambda: self._block(node.orelse), ONWARD
        )
        return self._followed_by(flow, left, later)

    def _handle(self, raised: Raised, handlers: Sequence[ast.ExceptHandler]) -> Flow:
        for handler in handlers:
            if handler.type is None or issubclass(raised.kind, self._value(handler.type)):
                if not issubclass(raised.kind, CATCHABLE):
                    raise self._run.untraceable(f"the rules catch a {raised.kind.__name__}")
                return self._block(handler.body)
        raise Raised(raised.kind)

    def _on_For(self, node: ast.For) -> Flow:
        def round_with(item: Value) -> Flow:
            assign(self._run, self._frame, node.target, item)
            return self._block(node.body)

        def round_if(guard: Node, item: Value) -> Flow:
            return self._branch(guard, lambda: round_with(item), lambda: ONWARD)

        items = containers.each_item(self._run, self._value(node.iter))
        flow = self._loop(functools.partial(round_if, *pair) for pair in items)
        return self._after_loop(flow, node.orelse)

    def _on_While(self, node: ast.While) -> Flow:
        if node.orelse:
            unsupported(self._run, self._frame, node)
        run = self._run

        def body() -> Flow:
            if len(run.path) > depth and not run.active:
                raise run.untraceable("no state is known to get here")
            return self._block(node.body)

        def one_round() -> Flow:
            guard = condition(run, self._frame, node.test)
            return self._branch(guard, body, lambda: Flow(broke=TRUE))

        def rounds() -> Iterable[Callable[[], Flow]]:
            yield from [one_round] * MOST_ROUNDS
            raise run.untraceable("a loop runs for too long")

        depth = len(run.path)
        return Flow(self._loop(rounds()).returned)

    def _loop(self, rounds: Iterable[Callable[[], Flow]]) -> Flow:
        run, flow = self._run, ONWARD
        for one_round in rounds:
            left = run.graph.either(flow.returned, flow.broke)
            later = run.under(run.graph.negated(left), one_round, None)
            if later is None:  # no state is known to get so far
                break
            flow = self._followed_by(flow, left, later._replace(continued=FALSE))
            if TRUE in (later.returned, later.broke):
                break
        return flow

    def _after_loop(self, flow: Flow, orelse: Sequence[ast.stmt]) -> Flow:
        run, left = self._run, self._run.graph.either(flow.returned, flow.broke)
        later = (
            run.under(run.graph.negated(left), lambda: self._block(orelse), ONWARD)
            if orelse
            else ONWARD
        )
        return self._followed_by(Flow(flow.returned), left, later)


def _always_returns(last: ast.stmt) -> bool:
    if isinstance(last, ast.If):
        return bool(last.orelse) and all(
            _always_returns(side[-1]) for side in (last.body, last.orelse)
        )
    return isinstance(last, ast.Return | ast.Raise)


def _in_place(
    run: Paths, function: Callable[[Value, Value], Value], other: Value, old: Value
) -> Value:
    """`old += other` and the like, which change a list, a dict or a set."""
    name = f"__i{function.__name__.rstrip('_')}__"
    if type(old) is Box and old.kind is list and function is operator.add:
        methods.call_method(run, "extend", old, [other], {})
    elif type(old) is Box and hasattr(old.kind, name):
        containers.change(run, old, name, [containers.apart_from(run, old, other)], {})
    elif any(
        hasattr(each, name) for each in (sample_values(run, old) if is_object(old) else [old])
    ):
        raise run.untraceable("the rules change something that outlives the step")
    else:
        return operate(run, function, old, other)
    return old
