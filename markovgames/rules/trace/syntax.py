"""The change to the syntax of the user's functions: each operation calls a hook of the runtime.

`a + b` becomes `runtime.add(a, b)`, `f(x)` becomes `runtime.call(f, x)`, and so on. Python itself
still runs the loops, branches and unpacking.
"""

import ast
import copy
from collections.abc import Iterator
from typing import Any

RUNTIME = "<the runtime of the tracer>"  # a constant that stands for it until the code is bound
THUNK = ".thunk"  # the parameter that marks a function as one of ours
_OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitOr: "or_",
    ast.BitXor: "xor", ast.BitAnd: "and_", ast.MatMult: "matmul",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
    ast.Is: "is_", ast.IsNot: "is_not", ast.In: "is_in", ast.NotIn: "not_in",
    ast.Not: "not_", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
}  # fmt: skip
_SCOPED = (
    *(ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await, ast.Starred, ast.JoinedStr),
)
_LITERAL = (
    *(ast.Set, ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp),
    *(ast.unaryop, ast.operator, ast.Load),
)
_PLAIN_PATTERNS = (ast.MatchValue, ast.MatchSequence, ast.MatchStar, ast.MatchAs, ast.MatchOr)


def _hook(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Constant(RUNTIME), name, ast.Load()), list(arguments), [])


def _thunk(body: ast.expr) -> ast.Lambda:
    """A function that works an expression out later, if at all."""
    return ast.Lambda(
        ast.arguments([], [ast.arg(THUNK)], None, [], [], None, [ast.Constant(0)]), body
    )


def _can_wait(*expressions: ast.expr) -> bool:
    """Whether these mean the same inside a thunk, and have no effects but through hooks."""
    return not any(
        isinstance(node, _SCOPED) or (isinstance(node, ast.Name) and node.id == "super")
        for expression in expressions
        for node in ast.walk(expression)
    )


def _pinned(entry: ast.expr) -> ast.expr:
    if isinstance(entry, ast.Starred):
        return ast.Starred(_hook("pin", entry.value), entry.ctx)
    return _hook("pin", entry)


def _pairs(key: ast.expr | None, value: ast.expr) -> ast.expr:
    """`key: value` in a dict or, without a key, `**value`, as entries of a list of pairs."""
    if key is None:
        return ast.Starred(_hook("pairs", value), ast.Load())
    return ast.Tuple([key, value], ast.Load())


def _named_in(pattern: ast.AST) -> Iterator[ast.expr]:
    """The names whose attributes a pattern compares with."""
    for each in ast.walk(pattern):
        if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name):
            yield each.value


def _refusal(reason: str, where: ast.AST) -> ast.stmt:
    return ast.copy_location(ast.Expr(_hook("give_up", ast.Constant(reason))), where)


class Transformer(ast.NodeTransformer):
    """Each method gives what replaces one kind of node."""

    def __init__(self) -> None:
        self._class = ""
        self._outer_names: set[str] = set()  # those that the function declares global or nonlocal

    def visit(self, node: ast.AST) -> Any:
        result = super().visit(node)
        for each in result if isinstance(result, list) else [result]:
            if not hasattr(each, "lineno"):
                ast.copy_location(each, node)
        return result

    def _test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp):
            node.values = [_Truth.of(each) for each in node.values]
        return self.visit(node)

    def visit__Truth(self, node: "_Truth") -> ast.expr:
        return _hook("truth", self._test(node.value))

    # Expressions

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return _hook(_OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.operand, ast.Constant):
            return node
        visit = self._test if isinstance(node.op, ast.Not) else self.visit
        return _hook(_OPERATORS[type(node.op)], visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        names = [_OPERATORS[type(each)] for each in node.ops]
        if len(names) == 1:
            return _hook(names[0], self.visit(node.left), self.visit(node.comparators[0]))
        if not _can_wait(*node.comparators[1:]):
            return self._pinned_chain(node)
        left, middle, *rest = map(self.visit, [node.left, *node.comparators])
        return _hook(
            "chained",
            ast.Tuple(list(map(ast.Constant, names)), ast.Load()),
            left,
            middle,
            *map(_thunk, rest),
        )

    def _pinned_chain(self, node: ast.Compare) -> ast.expr:
        """A chain of comparisons that Python itself works out, on real values."""
        left, *others = (_hook("pin", self.visit(each)) for each in [node.left, *node.comparators])
        chain = ast.Compare(left, node.ops, [*others])
        if any(isinstance(each, ast.Is | ast.IsNot) for each in node.ops):
            refusal = _hook("give_up", ast.Constant("`is` in this chain is not traced"))
            return ast.BoolOp(ast.Or(), [refusal, chain])
        return chain

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        if not _can_wait(*node.values[1:]):
            return self.generic_visit(node)  # type: ignore[return-value]
        *earlier, result = map(self.visit, node.values)
        for operand in reversed(earlier):
            result = _hook(
                "both" if isinstance(node.op, ast.And) else "one_of", operand, _thunk(result)
            )
        return result

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        waits = _can_wait(node.body, node.orelse)
        test, body, orelse = self._test(node.test), self.visit(node.body), self.visit(node.orelse)
        return (
            _hook("choose", test, _thunk(body), _thunk(orelse))
            if waits
            else ast.IfExp(test, body, orelse)
        )

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args:
            return node
        self.generic_visit(node)
        call = _hook("call", node.func, *node.args)
        call.keywords = node.keywords
        return call

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        owner, name = self.visit(node.value), node.attr
        if not isinstance(node.ctx, ast.Load):
            return ast.Attribute(_hook("target", owner), name, node.ctx)
        if self._class and name.startswith("__") and not name.endswith("__"):
            name = f"_{self._class}{name}"
        return _hook("attribute", owner, ast.Constant(name))

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        container, key = self.visit(node.value), self.visit(node.slice)
        if isinstance(node.ctx, ast.Load):
            return _hook("item", container, key)
        return ast.Subscript(_hook("target", container), key, node.ctx)

    def visit_Slice(self, node: ast.Slice) -> ast.expr:
        ends = [
            self.visit(end or ast.Constant(None)) for end in (node.lower, node.upper, node.step)
        ]
        return _hook("slice", *ends)

    def visit_List(self, node: ast.List) -> ast.expr:
        self.generic_visit(node)
        return _hook("own", node) if isinstance(node.ctx, ast.Load) else node

    def visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        self.generic_visit(node)
        return _hook("own", node)

    def visit_Set(self, node: ast.Set) -> ast.expr:
        if all(isinstance(each, _LITERAL) for each in ast.walk(node)):
            return node  # Python builds it at once, and so in another order
        self.generic_visit(node)
        node.elts = list(map(_pinned, node.elts))
        return node

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        self.generic_visit(node)
        node.elt = _pinned(node.elt)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        self.generic_visit(node)
        return _hook("mapping", ast.List(list(map(_pairs, node.keys, node.values)), ast.Load()))

    def visit_DictComp(self, node: ast.DictComp) -> ast.expr:
        self.generic_visit(node)
        pairs = _pairs(node.key, node.value) if node.value else _pairs(None, node.key)
        return _hook("mapping", ast.ListComp(pairs, node.generators))

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        tests = [self._test(test) for test in node.ifs]
        return ast.comprehension(
            self.visit(node.target), self.visit(node.iter), tests, node.is_async
        )

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        self.generic_visit(node)
        node.value = _hook("pin", node.value)
        return node

    visit_Interpolation = visit_FormattedValue  # in a t-string

    def _stored(self, value: ast.expr, *targets: ast.expr) -> ast.expr:
        """What is stored in a global or nonlocal name may outlive the path, so it is pinned."""
        names = (each for target in targets for each in ast.walk(target))
        stored = {n.id for n in names if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        return _hook("outer", value) if stored & self._outer_names else value

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        node.value = self._stored(self.visit(node.value), node.target)
        return node

    # Statements

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        node.value = self._stored(node.value, *node.targets)
        return node

    def visit_For(self, node: ast.For) -> ast.stmt:
        self.generic_visit(node)
        node.iter = self._stored(node.iter, node.target)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        """`a[i] += x` works out `a` and `i` once, so they are put in variables first."""
        target, steps = node.target, []
        for field in ("value", "slice"):
            if hasattr(target, field):
                steps.append(
                    ast.Assign([ast.Name(f".{field}", ast.Store())], getattr(target, field))
                )
                setattr(target, field, ast.Name(f".{field}", ast.Load()))
        current = copy.deepcopy(target)
        current.ctx = ast.Load()
        steps.append(ast.Assign([target], _InPlace(current, node.op, node.value)))
        return [self.visit(ast.copy_location(step, node)) for step in steps]

    def visit__InPlace(self, node: ast.BinOp) -> ast.expr:
        name = ast.Constant(_OPERATORS[type(node.op)])
        return _hook("in_place", name, self.visit(node.left), self.visit(node.right))

    def visit_If(self, node: ast.If | ast.While) -> ast.AST:
        node.test = _Truth.of(node.test)
        return self.generic_visit(node)

    visit_While = visit_If

    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        """Patterns stay as they are. Those that look at types see only pinned values."""
        patterns = [each for case in node.cases for each in ast.walk(case.pattern)]
        sees_types = any(
            isinstance(each, ast.pattern)
            and not isinstance(each, _PLAIN_PATTERNS)
            and not (isinstance(each, ast.MatchSingleton) and each.value is None)
            for each in patterns
        )
        captured = {getattr(each, "name", getattr(each, "rest", None)) for each in patterns}
        hook = "outer" if captured & self._outer_names else "pin" if sees_types else "subject"
        node.subject = _hook(hook, self.visit(node.subject))
        for case in node.cases:
            case.guard = case.guard and self._test(case.guard)
            case.body = self.generic_visit(ast.Module(case.body, [])).body  # type: ignore[attr-defined]
        names = [name for case in node.cases for name in _named_in(case.pattern)]
        return [*(ast.Expr(_hook("named_in_pattern", name)) for name in names), node]

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        check = _hook("caught", ast.Constant(node.name is not None))
        node.body.insert(0, ast.copy_location(ast.Expr(check), node))
        return node

    def visit_With(self, node: ast.With) -> list[ast.AST]:
        return [_refusal("`with` is not traced", node), self.generic_visit(node)]

    def visit_ClassDef(self, node: ast.ClassDef) -> list[ast.AST]:
        outer, self._class = self._class, node.name.lstrip("_")
        self.generic_visit(node)
        self._class = outer
        return [_refusal("the rules define a class", node), node]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._outer_names = self._outer_names, set(_declared(node))
        self.generic_visit(node)
        self._outer_names = outer
        node.decorator_list = [
            ast.copy_location(_hook("decorator", each), each) for each in node.decorator_list
        ]
        return node


class _Truth(ast.expr):
    """An expression of which only the truth matters."""

    _fields = ("value",)
    value: ast.expr

    @classmethod
    def of(cls, value: ast.expr) -> "_Truth":
        node = ast.copy_location(cls(), value)
        node.value = value
        return node


class _InPlace(ast.BinOp):
    """The operation of an augmented assignment."""


def _declared(scope: ast.AST) -> Iterator[str]:
    """The names that a function itself declares global or nonlocal."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from node.names
        elif not isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield from _declared(node)
