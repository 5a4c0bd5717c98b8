"""The explicit `.tra` models of PRISM and of Storm: the transitions."""

import operator
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from markovgames.arrays import csr
from markovgames.chains.chain import Chain
from markovgames.chains.from_edges import Assembly
from markovgames.chains.matrices.advice import misgiving
from markovgames.chains.matrices.meaning import Meaning
from markovgames.errors import LimitError, MarkovGamesError, show
from markovgames.formats.file_chain import FileChain
from markovgames.formats.prism.companions import TRAP, Transitions, with_companions
from markovgames.formats.prism.lines import Head, Lines, read_lines
from markovgames.formats.source import Source
from markovgames.numbers import exact_columns as exact
from markovgames.tables.edges import Edges
from markovgames.tables.options import Options

TOLERANCE = 1e-5 + 1e-12  # to which both tools hold a row, and room for rounding its sum
_KIND = re.compile(r"#\s*Transitions\s*\((\w+)\)", re.IGNORECASE)
_UNSUPPORTED = {
    "ma": "a Markov automaton; continuous time with choices is",
    "ctmdp": "a CTMDP; continuous time with choices is",
    "idtmc": "an IDTMC; intervals are",
    "imdp": "an IMDP; intervals are",
}


def read(source: Source, options: Options) -> Chain:
    head = Head.of(source.text)
    storm = bool(head.words) and head.words[0].isalpha()
    kind = _kind(head, storm, options.rates)
    options.account["layout"] = f"an explicit {kind.upper()} of {'Storm' if storm else 'PRISM'}"
    assembly, model = _edges(source, head, storm, kind == "mdp")
    chain: Chain = assembly.unchecked(FileChain)
    if chain.choices:
        choices = replace(chain.choices, actions=_actions(chain, assembly, model.lines))
        chain = replace(chain, choices=choices)
    chain = with_companions(chain, model, options, continuous=kind == "ctmc")
    meaning = Meaning.in_file(replace(options, rates=kind == "ctmc"), "probabilities")
    declared = storm or _KIND.search(head.comments)  # the file has said whether these are rates
    offered = ["normalize"] if declared else ["normalize", "rates"]
    remedies = {name: meaning.remedies[name] for name in offered}
    meaning = replace(meaning, remedies=remedies, tolerance=TOLERANCE)
    if meaning.rates:
        chain = _without_loops(chain, options)
    chain = assembly.checked(chain, meaning)
    options.remarks += filter(None, [misgiving(chain, meaning)])
    if traps := chain.labels.get(TRAP):
        chain = replace(chain, terminal=chain.terminal & ~np.isin(np.arange(len(chain)), traps))
    return chain


def _edges(source: Source, head: Head, storm: bool, choices: bool) -> tuple[Assembly, Transitions]:
    counts = []
    if not storm:
        counts = head.counts("states", *["choices"] * choices, "transitions")
        source.require_room(counts[0], f"line {head.line}")
    fields = ["source", *["choice"] * choices, "target", "probability"]
    lines = read_lines(head.rest, head.line, fields, actions=choices)
    sources, targets = lines.indices[0], lines.indices[-1]
    if storm:
        ends = np.maximum(sources, targets)
        if not len(ends):
            raise MarkovGamesError("the file has no transitions")
        size = int(ends.max()) + 1
        source.require_room(size, lines.place(int(ends.argmax())))
    else:
        size = counts[0]
        lines.require_count(counts[-1], head.line)
        lines.require_below(size, sources, targets)
    edges = Edges(range(size), sources, targets, lines.values, lines.place)
    if choices:
        edges.action = lines.indices[1]
        _require_choices(lines, None if storm else counts[1], head.line)
    assembly = Assembly(edges)
    keys = [column[assembly.rows.order] for column in lines.indices]
    return assembly, Transitions(source.path, storm, fields[:-1], keys, lines)


def _kind(head: Head, storm: bool, rates: bool) -> str:
    """Either "dtmc", "ctmc" or "mdp". PRISM's files need not say which."""
    declared = _KIND.search(head.comments)
    kind = (head.words[0] if storm else declared[1] if declared else "").lower()
    if kind in _UNSUPPORTED:
        raise MarkovGamesError(f"this is {_UNSUPPORTED[kind]} not supported")
    if kind not in ("", "dtmc", "ctmc", "mdp") or (storm and len(head.words) > 1):
        raise MarkovGamesError(
            f"line {head.line}: a model of the kind {show(kind, 40)} is not supported; a .tra "
            "file begins with dtmc, ctmc or mdp (Storm), or with its numbers of states and "
            "transitions (PRISM)"
        )
    kind = kind or ("mdp" if len(head.words) == 3 else "ctmc" if rates else "dtmc")
    if rates and kind != "ctmc":
        raise MarkovGamesError(f"this {kind.upper()} holds probabilities, not rates")
    return kind


def _without_loops(chain: Chain, options: Options) -> Chain:
    """In continuous time a self-loop changes nothing, unless it pays a reward.

    Such a reward comes at the loop's rate, so it becomes one per unit of time in the state.
    """
    sources = csr.row_of_each(chain.indptr)
    loops = np.flatnonzero((sources == chain.indices) & (chain.weights.floats > 0))
    by_state = csr.offsets(np.bincount(sources[loops], minlength=len(chain)))
    per_time = dict(chain.state_rewards)
    for name, column in chain.rewards.items():
        if column.floats[loops].any():
            paid = exact.combined(operator.mul, chain.weights.take(loops), column.take(loops))
            rate = exact.of_row_sums(by_state, paid, Fraction)
            if name in per_time:
                rate = exact.combined(operator.add, rate, per_time[name])
            per_time[name] = rate
            options.remarks.append(
                f"{show(name)} on self-loops is read as a reward per unit of time, which keeps "
                "its expectation but not its distribution"
            )
    floats = chain.weights.floats.copy()
    floats[loops] = 0  # the edges keep their numbers, for messages, until the checks drop zeros
    return replace(chain, weights=replace(chain.weights, floats=floats), state_rewards=per_time)


def _require_choices(lines: Lines, announced: int | None, line: int) -> None:
    sources, choices = lines.indices[:2]
    if (large := choices > csr.MAX_INDEX).any():
        raise LimitError(f"{lines.place(int(np.argmax(large)))}: the choice's number is too large")
    keys = sources << 32 | choices
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    if announced is not None and len(starts) != announced:
        raise MarkovGamesError(f"line {line} announces {announced:,} choices, not {len(starts):,}")
    possible = csr.row_any(np.append(starts, len(keys)), lines.values.floats[order] != 0)
    if not possible.all():
        place = lines.place(int(order[starts[np.argmin(possible)]]))
        raise MarkovGamesError(f"{place}: the probabilities of this choice sum to 0, not 1")


def _actions(chain: Chain, assembly: Assembly, lines: Lines) -> list[Hashable]:
    """A choice's name, or its number if it has none; `name#number` if the state repeats it."""
    assert chain.choices
    numbers = chain.choices.actions
    if not any(lines.actions):
        return list(numbers)
    firsts = np.take(np.asarray(assembly.rows.order), chain.indptr[:-1], mode="clip").tolist()
    names = ["" if n is None else lines.actions[edge] for n, edge in zip(numbers, firsts)]
    pairs = list(zip(chain.row_states.tolist(), names))
    uses = Counter(pairs)
    return [
        number if not pair[1] else pair[1] if uses[pair] == 1 else f"{pair[1]}#{number}"
        for pair, number in zip(pairs, numbers)
    ]
