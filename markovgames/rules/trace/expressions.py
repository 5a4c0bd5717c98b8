"""The value of each kind of expression, and assigning to each kind of target."""

import ast
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from markovgames.programs.program import FALSE, TRUE, Node
from markovgames.rules.trace import containers
from markovgames.rules.trace.attributes import get_attribute
from markovgames.rules.trace.containers import content_of, each_item, items_of
from markovgames.rules.trace.library import once
from markovgames.rules.trace.merging import choose, merge_all, number_kind, options_of, settled
from markovgames.rules.trace.operators import as_sequence, identical, operate, truth
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.tabulating import iterator, leave_to_python, new_box, pinned
from markovgames.rules.trace.values import (
    UNSET,
    Cases,
    Closure,
    Entries,
    Frame,
    Guarded,
    Items,
    Merged,
    Stream,
    Value,
    all_plain,
)

OPERATORS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.Pow: operator.pow, ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul, ast.Eq: operator.eq, ast.NotEq: operator.ne,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_UNARY = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert}
Evaluator = Callable[[Paths, Frame, Any], Value]
_EVALUATORS: dict[type, Evaluator] = {}


def _evaluates(*kinds: type) -> Callable[[Evaluator], Evaluator]:
    def register(evaluator: Evaluator) -> Evaluator:
        _EVALUATORS.update(dict.fromkeys(kinds, evaluator))
        return evaluator

    return register


def evaluate(run: Paths, frame: Frame, node: ast.expr) -> Value:
    return _EVALUATORS.get(type(node), unsupported)(run, frame, node)


def unsupported(run: Paths, frame: Frame, node: ast.AST) -> Value:
    raise run.untraceable(f"this kind of Python ({type(node).__name__}) is not traced")


def condition(run: Paths, frame: Frame, node: ast.expr) -> Node:
    """The guard for `if node`."""
    graph = run.graph
    if type(node) is ast.UnaryOp and type(node.op) is ast.Not:
        return graph.negated(condition(run, frame, node.operand))
    if type(node) is not ast.BoolOp:
        return truth(run, evaluate(run, frame, node))
    is_and, guard = type(node.op) is ast.And, condition(run, frame, node.values[0])
    for operand in node.values[1:]:
        needed = guard if is_and else graph.negated(guard)
        more = run.under(needed, functools.partial(condition, run, frame, operand), FALSE)
        guard = graph.both(guard, more) if is_and else graph.either(guard, more)
    return guard


@_evaluates(ast.Constant)
def _constant(run: Paths, frame: Frame, node: ast.Constant) -> Value:
    return node.value


@_evaluates(ast.Name)
def _name(run: Paths, frame: Frame, node: ast.Name) -> Value:
    value = run.look_up(frame, node.id)
    if type(value) is Merged:
        value = settled(run, value)
    if value is UNSET or type(value) is Cases:
        for guard, option in options_of(value):
            if option is UNSET:
                run.raise_if(guard, NameError)
        possible = [
            (guard, option)
            for guard, option in options_of(value)
            if option is not UNSET and run.decided(guard) is not False
        ]
        return (
            value
            if len(possible) in (0, len(options_of(value)))
            else merge_all(run.graph, possible)
        )
    return value


@_evaluates(ast.NamedExpr)
def _walrus(run: Paths, frame: Frame, node: ast.NamedExpr) -> Value:
    assign(run, frame, node.target, value := evaluate(run, frame, node.value))
    return value


@_evaluates(ast.Attribute)
def _attribute(run: Paths, frame: Frame, node: ast.Attribute) -> Value:
    return get_attribute(run, evaluate(run, frame, node.value), node.attr)


@_evaluates(ast.Subscript)
def _subscript(run: Paths, frame: Frame, node: ast.Subscript) -> Value:
    container = evaluate(run, frame, node.value)
    return containers.get_item(run, container, evaluate(run, frame, node.slice))


@_evaluates(ast.Slice)
def _slice(run: Paths, frame: Frame, node: ast.Slice) -> Value:
    ends = [each and evaluate(run, frame, each) for each in (node.lower, node.upper, node.step)]
    return slice(*ends) if all_plain(ends) else Items(slice, tuple(ends))


@_evaluates(ast.BinOp)
def _binary(run: Paths, frame: Frame, node: ast.BinOp) -> Value:
    left = evaluate(run, frame, node.left)
    return operate(run, OPERATORS[type(node.op)], left, evaluate(run, frame, node.right))


@_evaluates(ast.UnaryOp)
def _unary(run: Paths, frame: Frame, node: ast.UnaryOp) -> Value:
    if type(node.op) is ast.Not:
        return run.graph.value(condition(run, frame, node), bool)
    function, value = _UNARY[type(node.op)], evaluate(run, frame, node.operand)
    if function is operator.invert and number_kind(value) is int:
        return operate(run, operator.sub, -1, value)
    if function is operator.neg and number_kind(value) is float:
        return operate(run, operator.mul, -1.0, value)
    if function is operator.neg and number_kind(value):
        return operate(run, operator.sub, 0, value)
    return leave_to_python(run, function, [value])


@_evaluates(ast.BoolOp)
def _and_or(run: Paths, frame: Frame, node: ast.BoolOp, position: int = 0) -> Value:
    value = evaluate(run, frame, node.values[position])
    if position == len(node.values) - 1:
        return value
    is_and, guard = type(node.op) is ast.And, truth(run, value)
    last = (not is_and) if number_kind(value) is bool else value
    sides = (lambda: _and_or(run, frame, node, position + 1)), lambda: last  # type: ignore[call-arg]
    return choose(run, guard, *sides[:: 1 if is_and else -1])


@_evaluates(ast.IfExp)
def _if(run: Paths, frame: Frame, node: ast.IfExp) -> Value:
    sides = (functools.partial(evaluate, run, frame, each) for each in (node.body, node.orelse))
    return choose(run, condition(run, frame, node.test), *sides)


@_evaluates(ast.Compare)
def _compare(run: Paths, frame: Frame, node: ast.Compare) -> Value:
    def from_link(left: Value, link: int) -> Value:
        right = evaluate(run, frame, node.comparators[link])
        result = _compared(run, type(node.ops[link]), left, right)
        if link == len(node.ops) - 1:
            return result
        last = False if number_kind(result) is bool else result
        return choose(run, truth(run, result), lambda: from_link(right, link + 1), lambda: last)

    return from_link(evaluate(run, frame, node.left), 0)


def _compared(run: Paths, kind: type, left: Value, right: Value) -> Value:
    if kind in OPERATORS:
        return operate(run, OPERATORS[kind], left, right)
    if kind in (ast.In, ast.NotIn):
        guard = containers.contains(run, right, left)
    else:
        guard = truth(run, identical(run, left, right))
    return run.graph.value(
        run.graph.negated(guard) if kind in (ast.NotIn, ast.IsNot) else guard, bool
    )


def _listed(run: Paths, frame: Frame, nodes: Sequence[ast.expr]) -> Guarded:
    items: Guarded = []
    for node in nodes:
        if type(node) is ast.Starred:
            items += items_of(run, evaluate(run, frame, node.value))
        else:
            items.append((TRUE, evaluate(run, frame, node)))
    return items


@_evaluates(ast.Tuple, ast.List)
def _sequence(run: Paths, frame: Frame, node: ast.Tuple | ast.List) -> Value:
    kind = tuple if type(node) is ast.Tuple else list
    return as_sequence(run, Items.of(kind, _listed(run, frame, node.elts)))


@_evaluates(ast.Set)
def _set(run: Paths, frame: Frame, node: ast.Set) -> Value:
    items = _listed(run, frame, node.elts)
    if len(items) > 2 and not any(type(each) is ast.Name for each in ast.walk(node)):
        # Python makes a set of constants in another way, which shows in the order of its items.
        return new_box(run, set, eval(compile(ast.Expression(node), "<set>", "eval"), {}))
    return new_box(run, set, Items.of(set, items))


@_evaluates(ast.Dict)
def _dict(run: Paths, frame: Frame, node: ast.Dict) -> Value:
    entries: list[tuple[Node, Value, Value]] = []
    for key, value in zip(node.keys, node.values):
        if key is None:
            entries += entries_in(run, evaluate(run, frame, value))
        else:
            entries.append((TRUE, evaluate(run, frame, key), evaluate(run, frame, value)))
    return new_box(run, dict, Entries(tuple(entries)))


def entries_in(run: Paths, mapping: Value) -> Sequence[tuple[Node, Value, Value]]:
    """What `**mapping` gives."""
    if type(content := content_of(run, mapping)) is Entries:
        return content.entries
    return [(TRUE, key, value) for key, value in pinned(run, mapping).items()]


@_evaluates(ast.JoinedStr)
def _text(run: Paths, frame: Frame, node: ast.JoinedStr) -> Value:
    return leave_to_python(run, _joined, [evaluate(run, frame, each) for each in node.values])


def _joined(*parts: str) -> str:
    return "".join(parts)


@_evaluates(ast.FormattedValue)
def _formatted(run: Paths, frame: Frame, node: ast.FormattedValue) -> Value:
    value = evaluate(run, frame, node.value)
    if node.conversion >= 0:
        value = leave_to_python(
            run, {"s": str, "r": repr, "a": ascii}[chr(node.conversion)], [value]
        )
    form = evaluate(run, frame, node.format_spec) if node.format_spec else ""
    return leave_to_python(run, format, (value, form))


@_evaluates(ast.Lambda)
def closure(run: Paths, frame: Frame, node: ast.Lambda | ast.FunctionDef) -> Value:
    if (definition := frame.definition.others.get(node)) is None:
        raise run.untraceable("the source of this function is not at hand")
    defaults = tuple(evaluate(run, frame, each) for each in node.args.defaults)
    named = zip(node.args.kwonlyargs, node.args.kw_defaults)
    keywords = {name.arg: evaluate(run, frame, each) for name, each in named if each}
    return Closure(definition, frame, defaults, keywords)


@_evaluates(ast.Call)
def _call(run: Paths, frame: Frame, node: ast.Call) -> Value:
    function = evaluate(run, frame, node.func)
    arguments = [item for guard, item in _listed(run, frame, node.args) if run.pin_guard(guard)]
    keywords: dict[str, Value] = {}
    for keyword in node.keywords:
        value = evaluate(run, frame, keyword.value)
        entries = entries_in(run, value) if keyword.arg is None else [(TRUE, keyword.arg, value)]
        given = {pinned(run, name): each for guard, name, each in entries if run.pin_guard(guard)}
        run.raise_if(int(not given.keys().isdisjoint(keywords)), TypeError)
        keywords |= given
    if function is super and not arguments:
        first = frame.definition.code.co_varnames[0]
        arguments = [run.look_up(frame, "__class__"), pinned(run, run.look_up(frame, first))]
    site = run.site = frame.definition.code.co_filename, node.lineno
    result = run.call(function, arguments, keywords)
    run.site = site
    return result


@_evaluates(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
def _comprehension(run: Paths, frame: Frame, node: Any) -> Value:
    first, kind = evaluate(run, frame, node.generators[0].iter), type(node)
    if kind is ast.GeneratorExp:
        first = iterator(run, run.take(first)) if type(first) is Stream else first
        return once(run, lambda: _collected(run, frame, node, first))
    items = _collected(run, frame, node, first)
    if kind is ast.DictComp:
        return new_box(
            run, dict, Entries(tuple((guard, key, value) for guard, (key, value) in items))
        )
    container = list if kind is ast.ListComp else set
    return new_box(run, container, Items.of(container, items))


@functools.lru_cache(maxsize=1024)
def _targets_of(node: Any) -> frozenset[str]:
    targets = (each for part in node.generators for each in ast.walk(part.target))
    return frozenset(each.id for each in targets if type(each) is ast.Name)


def _collected(run: Paths, outer: Frame, node: Any, first: Value) -> Guarded:
    """A comprehension's items, each guarded by the conditions that it has passed."""
    frame = Frame({}, run.clock, _targets_of(node), outer, outer.function, outer.definition)
    items: Guarded = []
    depth = len(run.path)

    def loop(level: int, iterable: Value) -> None:
        for guard, item in each_item(run, iterable):
            run.spend(2)
            run.under(guard, functools.partial(body, level, item))

    def body(level: int, item: Value, passed: int = 0) -> None:
        if item is not UNSET:
            assign(run, frame, node.generators[level].target, item)
        if passed < len(tests := node.generators[level].ifs):
            guard = condition(run, frame, tests[passed])
            run.under(guard, lambda: body(level, UNSET, passed + 1))
        elif level + 1 < len(node.generators):
            loop(level + 1, evaluate(run, frame, node.generators[level + 1].iter))
        elif type(node) is ast.DictComp:
            entry = evaluate(run, frame, node.key), evaluate(run, frame, node.value)
            items.append((run.guard_since(depth), entry))
        else:
            items.append((run.guard_since(depth), evaluate(run, frame, node.elt)))

    loop(0, first)
    return items


def assign(run: Paths, frame: Frame, target: ast.expr, value: Value) -> None:
    if type(target) is ast.Name:
        bind(run, frame, target.id, value)
    elif type(target) is ast.Subscript:
        container = evaluate(run, frame, target.value)
        containers.set_item(run, container, evaluate(run, frame, target.slice), value)
    elif isinstance(target, ast.Tuple | ast.List):
        parts = [each.value if type(each) is ast.Starred else each for each in target.elts]
        starred = next((k for k, each in enumerate(target.elts) if each is not parts[k]), None)
        if type(value) is not tuple or len(value) != len(parts) or starred is not None:
            value = containers.unpacked(run, value, len(parts), starred)
        for part, item in zip(parts, value):
            assign(run, frame, part, item)
    else:
        raise run.untraceable("the rules set an attribute")


def bind(run: Paths, frame: Frame | None, name: str, value: Value) -> None:
    while frame is not None and name not in frame.names:
        frame = frame.parent
    if frame is None:
        raise run.untraceable("the rules change something that outlives the step")
    run.write(frame, name, value)
