"""Calls: which are followed into their source, and which are left to Python."""

import functools
import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import CodeType, FunctionType

from markovgames.dice import Die, d
from markovgames.programs.program import TRUE
from markovgames.programs.records import record_fields
from markovgames.progress import Progress
from markovgames.rules.game import Game
from markovgames.rules.reach import CACHED_FUNCTION, Reach
from markovgames.rules.steps import Choice, Move, Simultaneous
from markovgames.rules.subgames import Subgame, subgame
from markovgames.rules.trace import containers, dice, library, methods, ordering
from markovgames.rules.trace.attributes import unbound
from markovgames.rules.trace.effects import Effects
from markovgames.rules.trace.graph import Graph
from markovgames.rules.trace.merging import in_each_case, settled
from markovgames.rules.trace.paths import Paths
from markovgames.rules.trace.signals import Raised, Site, Split, Untraceable
from markovgames.rules.trace.source import Definition, definition_of
from markovgames.rules.trace.statements import Body
from markovgames.rules.trace.tabulating import (
    CHANGING,
    Method,
    leave_to_python,
    new_box,
    pinned,
    plain_function,
    takes_many_values,
)
from markovgames.rules.trace.values import (
    Cases,
    Closure,
    Entries,
    Frame,
    Items,
    Partial,
    Symbol,
    Value,
    all_plain,
    compound,
    is_fixed,
)

Keywords = Mapping[str, Value]
MOST_FOR_A_HELPER = 30_000  # work, beyond which it is better as a table
MOST_DEPTH = 40
_REFUSED = (id, eval, exec, globals, locals, vars, setattr, delattr, input, open)


class Functions:
    """What is known of a game's functions, from one block to the next."""

    def __init__(self, *roots: object) -> None:
        self._users = {function.__code__ for function in Reach(*roots).functions}
        self._definitions: dict[CodeType, Definition | None] = {}
        self.better_as_tables: set[CodeType] = set()
        # Why the call at a site became a table, and the line to blame:
        self.reasons: dict[Site | None, tuple[str, Site | None]] = {}

    def definition(self, function: FunctionType) -> Definition | None:
        """None for a library's function, and for one whose source is not at hand."""
        code = function.__code__
        if code not in self._definitions:
            self._definitions[code] = definition_of(code) if code in self._users else None
        return self._definitions[code]


class Interpreter(Paths):
    """Runs the rules once, for all the states of one block."""

    def __init__(
        self, graph: Graph, effects: Effects, functions: Functions, progress: Progress
    ) -> None:
        super().__init__(graph, effects, progress)
        self.items_of = functools.partial(containers.items_of, self)
        self.merge_contents = functools.partial(containers.merge_contents, self)
        self.operate_on_dice = functools.partial(dice.operate_on_dice, self)
        self._functions = functions
        self._is_stepping = False
        self._stack: list[Definition] = []

    def call(self, function: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:  # type: ignore[override]
        kind = type(function)
        if kind is Cases:
            return in_each_case(self, function.options, lambda f: self.call(f, arguments, keywords))
        if kind is Symbol:
            return self.call(pinned(self, function), arguments, keywords)
        if partial := function if kind is Partial else unbound(function):
            given = (*partial.arguments, *arguments)
            return self.call(partial.function, given, {**partial.keywords, **keywords})
        is_plain = all_plain(arguments) and all_plain(keywords.values())
        if kind is Closure:
            return self._call_closure(function, arguments, keywords, is_plain)
        if kind is Method:
            if is_plain and function.name not in CHANGING and function.name[:2] != "__":
                return leave_to_python(self, function, arguments, keywords)
            return methods.call_method(self, function.name, arguments[0], arguments[1:], keywords)
        if any(function is each for each in _REFUSED):
            raise self.untraceable(f"{function.__name__}() is not traced")
        if function is set and not arguments:
            return new_box(self, set, Items(set, ()))
        if (
            not is_plain
            and (result := self._special(function, arguments, keywords)) is not NotImplemented
        ):
            return result
        return leave_to_python(self, function, arguments, keywords)

    def _call_closure(
        self, closure: Closure, arguments: Sequence[Value], keywords: Keywords, is_plain: bool
    ) -> Value:
        """Equal calls are traced once, unless they could change something."""
        if is_plain and (real := plain_function(self, closure)):
            return leave_to_python(self, real, arguments, keywords)
        definition, defaults = closure.definition, closure.keyword_defaults.values()
        used = [settled(self, self.look_up(closure.frame, n)) for n in definition.code.co_freevars]
        given = [*used, *closure.defaults, *defaults, *arguments, *keywords.values()]
        follow = functools.partial(self._follow, closure, arguments, keywords)
        if definition.rebinds or not all(map(is_fixed, given)):
            return follow()
        return self.remembered((definition, *keywords), given, follow)

    def step_of(self, game: Game, state: Value) -> Value:
        """As a table it would need an entry for each state, so it must be followed."""
        self._is_stepping = True
        try:
            return self.call(game.step, (state,), {})
        finally:
            self._is_stepping = False

    @property
    def _is_step_itself(self) -> bool:
        return self._is_stepping and not self._stack

    def _special(self, function: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
        """A call with traced arguments, unless it is best left to a table."""
        is_hashable = isinstance(function, Hashable)
        if model := is_hashable and _MODELS.get(function):
            if _accepts(model, len(arguments), tuple(keywords)):
                return model(self, *arguments, **keywords)
        elif isinstance(function, type) and record_fields(function):
            return _record(self, function, arguments, keywords)
        inner = function.__wrapped__ if type(function) is CACHED_FUNCTION else function
        if type(inner) is not FunctionType or not self._functions.definition(inner):
            if self._is_step_itself:
                raise Untraceable("the source of `step` is not at hand")
            return NotImplemented
        given, code = [*arguments, *keywords.values()], inner.__code__
        if not all(map(is_fixed, given)):
            return self._follow(inner, arguments, keywords)
        is_remembered = inner is not function and not self._is_step_itself
        if code in self._functions.better_as_tables or (
            is_remembered and not takes_many_values(self, given)
        ):
            return NotImplemented
        return self._helper(inner, arguments, keywords)

    def _helper(
        self, function: FunctionType, arguments: Sequence[Value], keywords: Keywords
    ) -> Value:
        """A call that can only compute its result. If it cannot be followed it becomes a table."""
        given, site, most = (*arguments, *keywords.values()), self.site, self.most_work

        def follow() -> Value:
            if len(self._stack) > 1:
                allowed = MOST_FOR_A_HELPER * (3 if takes_many_values(self, given) else 1)
                self.most_work = min(most, self.work + allowed)
            return self._follow(function, arguments, keywords)

        try:
            return self.remembered((function, *keywords), given, follow)
        except (Split, Untraceable) as problem:
            if type(problem) is Split and (not self._stack or takes_many_values(self, given)):
                raise
            if isinstance(problem, Untraceable):
                if self._is_step_itself or self.work > most:
                    raise
                if self.active:
                    self._functions.better_as_tables.add(function.__code__)
                    self._functions.reasons.setdefault(site, (problem.reason, problem.site))
            self.site = site
            return NotImplemented
        finally:
            self.most_work = most

    def _follow(self, function: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
        """Run a function of the user's from its source."""
        definition: Definition | None
        if type(function) is Closure:
            definition, parent, real = function.definition, function.frame, function.frame.function
            defaults = function.defaults, function.keyword_defaults
        else:
            definition, parent, real = self._functions.definition(function), None, function
            defaults = function.__defaults__ or (), function.__kwdefaults__ or {}
        assert definition is not None
        code = definition.code
        if self._stack.count(definition) > (MOST_DEPTH if self.active else 1):
            raise self.untraceable("a function calls itself too often")
        if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise self.untraceable("`async` is not traced")
        variables = _bound(self, code, arguments, keywords, *defaults)

        def run_body(part: Callable[[Body], Value]) -> Value:
            frame = Frame(variables, self.clock, definition.names, parent, real, definition)
            self._stack.append(definition)
            try:
                return part(Body(self, frame))
            finally:
                self._stack.pop()

        self.spend(5)
        if code.co_flags & inspect.CO_GENERATOR:
            return library.once(self, lambda: run_body(Body.yielded))
        return run_body(Body.result)


def _bound(
    run: Paths,
    code: CodeType,
    arguments: Sequence[Value],
    keywords: Keywords,
    defaults: Sequence[Value],
    keyword_defaults: Keywords,
) -> dict[str, Value]:
    """The value of each parameter."""
    count = code.co_argcount
    names, rest = code.co_varnames[:count], list(code.co_varnames[count + code.co_kwonlyargcount :])
    variables = dict(zip(names, arguments))
    by_name = code.co_varnames[code.co_posonlyargcount : count + code.co_kwonlyargcount]
    others = {name: value for name, value in keywords.items() if name not in by_name}
    is_wrong = any(name in variables for name in keywords if name in by_name)
    variables |= {name: value for name, value in keywords.items() if name in by_name}
    variables = dict(zip(names[::-1], defaults[::-1])) | dict(keyword_defaults) | variables
    is_wrong |= len(variables) < count + code.co_kwonlyargcount
    if code.co_flags & inspect.CO_VARARGS:
        variables[rest.pop(0)] = compound(tuple, arguments[count:])
    else:
        is_wrong |= len(arguments) > count
    if code.co_flags & inspect.CO_VARKEYWORDS:
        entries = Entries(tuple((TRUE, *entry) for entry in others.items()))
        variables[rest[0]] = new_box(run, dict, entries)
    if is_wrong or (others and not code.co_flags & inspect.CO_VARKEYWORDS):
        raise Raised(TypeError)
    return variables


@functools.lru_cache(maxsize=1024)
def _accepts(model: library.Model, count: int, names: tuple[str, ...]) -> bool:
    try:
        inspect.signature(model).bind(*[None] * (1 + count), **dict.fromkeys(names))
    except TypeError:
        return False
    return True


def _record(run: Paths, kind: type, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """Python makes one with markers for the arguments, and so fills in the defaults."""
    names = record_fields(kind) or ()
    if len(arguments) == len(names) and not keywords and issubclass(kind, tuple):
        return Items(kind, tuple(arguments))
    given = {object(): value for value in (*arguments, *keywords.values())}
    markers = list(given)
    try:
        made = kind(*markers[: len(arguments)], **dict(zip(keywords, markers[len(arguments) :])))
    except TypeError as error:
        raise Raised(type(error)) from None
    fields = [getattr(made, name) for name in names]
    return Items(kind, tuple(given[each] if type(each) is object else each for each in fields))


def _move(
    run: Paths, state: Value, probability: Value = 1, duration: Value = 1, **rewards: Value
) -> Value:
    names = "state", "probability", "duration", *rewards
    return Items(Move, (state, probability, duration, *rewards.values()), None, names)


def _choice(run: Paths, player: Value, actions: Value) -> Value:
    return Items(Choice, (player, actions), None, ("player", "actions"))


def _simultaneous(run: Paths, actions: Value) -> Value:
    return Items(Simultaneous, (actions,), None, ("actions",))


def _subgame(run: Paths, game: Value, player: Value = 0, then: Value = ()) -> Value:
    if type(game) is not Items:
        game = leave_to_python(run, subgame, [pinned(run, game)]).game
    return Items(Subgame, (game, player, then), None, ("game", "player", "then"))


def _map_subgame(run: Paths, self: Value, function: Value) -> Value:
    game, player, then = self.items if type(self) is Items else (self.game, self.player, self.then)
    return _subgame(run, game, player, Items(tuple, (*containers.all_items(run, then), function)))


def _keep_and_reroll(
    run: Paths, self: Value, count: Value, rolls: Value = 3, player: Value = 0
) -> Value:
    fixed = [pinned(run, each) for each in (self, count, rolls)]
    return _subgame(run, leave_to_python(run, Die.keep_and_reroll, fixed).game, player)


_MODELS: dict[object, library.Model] = {
    **library.MODELS,
    **ordering.MODELS,
    Move: _move,
    Choice: _choice,
    Simultaneous: _simultaneous,
    subgame: _subgame,
    Subgame.map: _map_subgame,
    Die.keep_and_reroll: _keep_and_reroll,
    Die.map: dice.map_die,
    Die: dice.make_die,
    d: dice.make_die,
}
