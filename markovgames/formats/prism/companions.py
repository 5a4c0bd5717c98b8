"""The files beside a `.tra`: labels, the variables of states, and rewards."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from markovgames.arrays import Indices, csr
from markovgames.chains.chain import Chain
from markovgames.chains.validation import edge_sources, stuck
from markovgames.errors import MarkovGamesError, printable, show
from markovgames.formats.file_chain import FileChain, alias
from markovgames.formats.prism.lines import Head, Lines, is_index, read_lines
from markovgames.formats.source import EmptyFileError, Source
from markovgames.numbers import exact_columns as exact
from markovgames.numbers.column import Numbers
from markovgames.tables.options import Options

TRAP = "never_ends"  # labels a state that loops for ever without ending the game

Rewards = dict[str, Numbers]

_ON_STATES = ("srew", "rews", "state.rew")
_ENDING = r"(srew|rews|trew|rewt|state\.rew|trans\.rew)"
_NAMED = re.compile(r'#\s*Reward structure:?\s*"(.+)"', re.IGNORECASE)
_DECLARATION = re.compile(r'([0-9]{1,9})\s*=\s*"([^"]*)"')


@dataclass(frozen=True)
class Transitions:
    path: Path
    storm: bool
    fields: list[str]  # source, perhaps choice, and target
    keys: list[Indices]  # those numbers, by edge of the chain
    lines: Lines


def beside(path: Path) -> dict[Path, tuple[str, str]]:
    """A model's other files, each with the part of its name that numbers it, and its ending.

    Beside `game.tra` and `game2.tra`, the file `game2.srew` belongs to the second.
    """
    stem = _stem(path.name)
    try:
        names = sorted(each.name for each in path.parent.iterdir() if each.name.startswith(stem))
    except OSError:
        return {}
    models = [_stem(name) for name in names if name.lower().endswith((".tra", ".tra.gz"))]
    pattern = re.compile(rf"\.(lab|sta)|([0-9]*|\..+?)\.{_ENDING}", re.IGNORECASE)
    found = {}
    for name in names:
        if match := pattern.fullmatch(name.removesuffix(".gz"), len(stem)):
            longer = [model for model in models if len(model) > len(stem)]
            if not any(name.startswith(m) and pattern.match(name, len(m)) for m in longer):
                part, ending = match[2] or "", match[1] or match[3]
                found[path.with_name(name)] = part.lstrip("."), ending.lower()
    return found


def _stem(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem


def with_companions(chain: Chain, model: Transitions, options: Options, continuous: bool) -> Chain:
    """The unchecked chain with its start, labels, other names for states, and rewards."""
    changes: dict[str, Any] = {"start": None if model.storm else 0}  # as PRISM assumes
    on_states: Rewards = {}
    on_edges: Rewards = {}
    for path, (part, ending) in beside(model.path).items():
        with _reading(path, options) as text:
            if ending == "lab":
                changes["labels"] = labels = _labels(text, len(chain))
                starts = labels.get("init", ())
                changes["start"] = starts[0] if len(starts) == 1 else None
            elif ending == "sta":
                changes["aliases"] = _variables(text, len(chain))
            else:
                rewards = on_states if ending in _ON_STATES else on_edges
                named = _NAMED.search(Head.of(text).comments)
                name = named[1] if named else part or "reward"
                if name in rewards:
                    raise MarkovGamesError(f"another file holds the reward {show(name)} too")
                rewards[name] = _reward(text, ending, chain, model)
    for name in on_states.keys() & on_edges.keys() if not model.storm else ():
        rewards = on_states if not on_states[name].floats.any() else on_edges
        if not rewards[name].floats.any():  # PRISM has both files, though one may be empty
            del rewards[name]
    if model.storm:
        _tell_apart(chain, on_states, on_edges, options, continuous)
    _keep_time_in_reach(on_states, on_edges, chain, options)
    if "duration" in on_states:  # that name is kept for the time that moves take
        on_states["duration.state"] = on_states.pop("duration")
        options.remarks.append("the state reward 'duration' is named 'duration.state' here")
    duration = on_edges.pop("duration", None)
    if continuous and duration is not None:
        on_edges["duration.trans"], duration = duration, None
        options.remarks.append("the transition reward 'duration' is named 'duration.trans' here")
    if duration is not None and (duration.floats < 0).any():
        raise MarkovGamesError("the reward 'duration' is the time of a move, but is negative")
    chain = replace(chain, duration=duration, rewards=on_edges, state_rewards=on_states)
    return FileChain.of(chain, **changes)


@contextlib.contextmanager
def _reading(path: Path, options: Options) -> Iterator[str]:
    try:
        try:
            text = Source.open(path, options.encoding).text
        except EmptyFileError:
            text = ""
        yield text
    except MarkovGamesError as error:
        error.args = (f"{printable(path.name)}: {error}",)
        raise


def _numbered(text: str, line: int) -> Iterator[tuple[int, str]]:
    for number, content in enumerate(text.split("\n"), line):
        if content := content.partition("#")[0].strip():
            yield number, content


def _state(word: str, size: int, line: int) -> int:
    if not is_index(word) or int(word) >= size:
        raise MarkovGamesError(f"line {line}: {show(word, 40)} is none of the {size:,} states")
    return int(word)


def _labels(text: str, size: int) -> dict[str, tuple[int, ...]]:
    head = Head.of(text)
    if re.search(r"#\s*DECLARATION", head.comments, re.IGNORECASE):
        end = re.search(r"#\s*END\b", text, re.IGNORECASE)
        if not end:
            raise MarkovGamesError("the #DECLARATION has no #END")
        declared = (content for _, content in _numbered(text[: end.start()], 1))
        names = {name: name for content in declared for name in content.split()}
        lines = _numbered(text[end.end() :], text.count("\n", 0, end.start()) + 1)
    else:
        declaration = text[len(head.comments) : len(text) - len(head.rest)]
        names = dict(_DECLARATION.findall(declaration))
        if _DECLARATION.sub("", declaration).partition("#")[0].strip():
            raise MarkovGamesError(f'line {head.line}: expected #DECLARATION, or 0="init" ...')
        lines = _numbered(head.rest, head.line)
    labels: dict[str, dict[int, None]] = {name: {} for name in names.values()}
    for line, content in lines:
        word, *marks = re.sub(r"^(\d+)\s*:", r"\1 ", content).split()
        state = _state(word, size, line)
        for mark in marks:
            if mark not in names:
                raise MarkovGamesError(f"line {line}: the label {show(mark, 40)} is not declared")
            labels[names[mark]][state] = None
    return {name: tuple(states) for name, states in labels.items()}


def _variables(text: str, size: int) -> dict[str, int]:
    head = Head.of(text)
    aliases = {}
    for line, content in _numbered(head.rest, head.line):
        word, _, values = content.partition(":")
        if not values.strip().startswith("("):
            raise MarkovGamesError(f"line {line}: expected a state such as 0:(1,false)")
        aliases[alias(values.strip())] = _state(word.strip(), size, line)
    return aliases


def _reward(text: str, ending: str, chain: Chain, model: Transitions) -> Numbers:
    on_states = ending in _ON_STATES
    fields = [*(["state"] if on_states else model.fields), "reward"]
    if ending.endswith(".rew"):
        lines = read_lines(text, 1, fields)
    else:
        head = Head.of(text)
        counts = head.counts("states", *["choices"] * (len(fields) == 4), "rewards")
        if counts[0] != len(chain):
            raise MarkovGamesError(
                f"line {head.line}: this is for {counts[0]:,} states, not {len(chain):,}"
            )
        lines = read_lines(head.rest, head.line, fields)
        lines.require_count(counts[-1], head.line)
    lines.require_below(len(chain), lines.indices[0], lines.indices[-1])
    if on_states:
        return _spread(lines, lines.indices[0], np.arange(len(chain)))
    given, wanted, listed = _common_keys(lines.indices, model.keys, model.lines.indices)
    if (strange := ~np.isin(given, listed) & (lines.values.floats != 0)).any():
        raise MarkovGamesError(
            f"{lines.place(int(np.argmax(strange)))}: the model has no such move"
        )
    if ending.endswith(".rew") or len(model.fields) == 3:
        return _spread(lines, given, wanted)
    # PRISM has a line for each action that joins a pair of states, and pays them in turn.
    last = np.bincount(wanted, minlength=given.max(initial=0) + 1)[given] - 1
    turns = np.minimum(_turns(given), last.clip(0))
    return _spread(lines, given << 31 | turns, wanted << 31 | _turns(wanted))


def _turns(keys: Indices) -> Indices:
    """For each key, how many times it has come before."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns


def _common_keys(*tables: list[Indices]) -> list[Indices]:
    """One number for each row of the tables, the same for equal rows."""
    first, *others = (np.concatenate(columns) for columns in zip(*tables))
    for column in others:
        first = np.unique(first << 31 | np.minimum(column, csr.MAX_INDEX), return_inverse=True)[1]
    return np.split(first, np.cumsum([len(table[0]) for table in tables[:-1]]))


def _spread(lines: Lines, given: Indices, wanted: Indices) -> Numbers:
    """The value on the line that has each wanted key, or 0 if none has."""
    values = lines.values
    if (clash := values.floats != values.floats[exact.positions_among(given, given)]).any():
        place = lines.place(int(np.argmax(clash)))
        raise MarkovGamesError(f"{place}: an earlier line gives this a different reward")
    return exact.pick(values, exact.positions_among(given, wanted), 0)


def _tell_apart(
    chain: Chain, on_states: Rewards, on_edges: Rewards, options: Options, continuous: bool
) -> None:
    """Storm's two files of one name add up, but its examples count a named move both ways."""
    sources = edge_sources(chain)
    moving = ~np.isin(sources, stuck(chain, ~chain.terminal))
    for name in sorted(on_states.keys() & on_edges.keys()):
        states, edges = on_states[name], on_edges[name]
        on_states[f"{name}.state"], on_edges[f"{name}.trans"] = states, edges
        same = (states.floats[sources] == edges.floats)[moving].all()
        counts = name != "reward" and edges.floats.any() and np.isin(edges.floats, (0, 1)).all()
        if same and counts and not continuous:
            del on_states[name]
            options.remarks.append(
                f"the state and transition rewards {show(name)} count the same moves, so only "
                "one is used; "
                f"{show(name + '.state')} and {show(name + '.trans')} name each"
            )


def _keep_time_in_reach(
    on_states: Rewards, on_edges: Rewards, chain: Chain, options: Options
) -> None:
    """As an objective, "time" is the length of play, so a reward of that name needs another."""
    if "time" not in on_states and "time" not in on_edges:
        return
    sources = edge_sources(chain)
    paid = on_states["time"].floats[sources] if "time" in on_states else np.zeros(len(sources))
    same = ("time" not in on_edges or not on_edges["time"].floats.any()) and (paid == 1).all()
    if chain.choices and not same:
        for rewards in (on_states, on_edges):
            if "time" in rewards:
                rewards["time.reward"] = rewards["time"]
        options.remarks.append(
            "the objective 'time' is the length of play; to optimise the reward of that name, "
            "ask for 'time.reward'"
        )
