"""Writing PRISM's explicit files: `.tra`, `.lab`, `.sta`, and each reward's `.srew` and `.trew`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from markovgames.chains.chain import Chain
from markovgames.chains.matrices.rates import rewards_per_time
from markovgames.chains.validation import stuck
from markovgames.errors import MarkovGamesError, show
from markovgames.files import require_free
from markovgames.formats import spelling
from markovgames.formats.prism.companions import TRAP, beside
from markovgames.formats.spelling import Number
from markovgames.formats.writing import Writing
from markovgames.tables.options import option

_KEYWORDS = """A C E F G I P Pmax Pmin R Rmax Rmin S U W X bool clock const ctmc double dtmc endinit
endinvariant endmodule endobservables endrewards endsystem false filter formula func global init int
invariant label max mdp min module nondeterministic observable observables of pomdp popta prob
probabilistic pta rate rewards stochastic system true"""


@dataclass(frozen=True)
class _Line:
    """A transition. Parallel edges become one, and an ending has a loop made of none."""

    key: str  # source, perhaps choice, and target
    edges: list[int]
    row: int


def write(chain: Chain, writing: Writing) -> None:
    if chain.choices and chain.choices.player.max() > 0:
        raise writing.cannot_hold("the choices of a second player")
    if isinstance(chain.start, dict):
        raise writing.cannot_hold("a start that is left to chance")
    lines, chances = list(_lines(chain)), spelling.chances(chain)
    sizes = f"{len(chain)} {len(chain.indptr) - 1}" if chain.choices else f"{len(chain)}"
    files: dict[Path, list[str]] = {
        writing.path: _transitions(chain, lines, chances, sizes, writing),
        writing.path.with_suffix(".lab"): _labels(chain, writing),
    }
    if len(files) < 2:
        raise MarkovGamesError(f"{writing.path} is the name of the labels; end it with .tra")
    if variables := _variables(chain, writing):
        files[writing.path.with_suffix(".sta")] = variables
    files |= _reward_files(chain, lines, chances, sizes, writing)
    if chain.payoff is not None or chain.seat_payoffs:
        writing.leaves_out("the payoffs")
    numbers = (text for path, texts in files.items() if path.suffix != ".lab" for text in texts)
    if fraction := next(filter(None, map(re.compile(r"\d+/\d+").search, numbers)), None):
        writing.remarks.append(
            f"PRISM reads a fraction such as {show(fraction[0], 30)} only with -exact; "
            f"{option('decimals', True)} writes decimals"
        )
    _require_own_names(list(files), writing)
    writing.save(files)


def _reward_files(
    chain: Chain, lines: list[_Line], chances: list[Number], sizes: str, writing: Writing
) -> dict[Path, list[str]]:
    """Several rewards are numbered. PRISM stops at a gap, so each has both of its files."""
    on_states = rewards_per_time(chain) if chain.continuous else chain.state_rewards
    on_edges = dict(chain.rewards)
    if chain.duration is not None and not chain.continuous:
        on_edges["duration"] = chain.duration
    names = _identifiers([*on_states, *on_edges], "reward", writing)
    files = {}
    for number, (name, written) in enumerate(names.items(), 1):
        stem = writing.path.stem + (str(number) if len(names) > 1 else "")
        entries = list(enumerate(on_states[name].tolist())) if name in on_states else []
        text = _reward(written, "State", str(len(chain)), entries, writing)
        files[writing.path.with_name(f"{stem}.srew")] = text
        values = on_edges[name].tolist() if name in on_edges else [0] * len(chances)
        by_line = _by_line(chain, lines, chances, name, values, writing)
        text = _reward(written, "Transition", sizes, by_line, writing)
        files[writing.path.with_name(f"{stem}.trew")] = text
    return files


def _require_own_names(paths: Sequence[Path], writing: Writing) -> None:
    """A reader finds a model's files by name, so none may be left over, or be another model's."""
    for path in paths:
        require_free(path, writing.overwrite)
        if path.stem != writing.path.stem and (other := path.with_suffix(".tra")).exists():
            raise MarkovGamesError(f"{path} would be read as part of {other}; choose another name")
    for path in beside(writing.path):
        if path not in paths:
            raise MarkovGamesError(
                f"{path} would be read as part of this model; remove it, or choose another name"
            )


def _lines(chain: Chain) -> Iterator[_Line]:
    pointers, targets = chain.indptr.tolist(), chain.indices.tolist()
    first = chain.choices.first.tolist() if chain.choices else None
    for row, state in enumerate(chain.row_states.tolist()):
        groups: dict[int, list[int]] = {}
        for edge in range(pointers[row], pointers[row + 1]):
            groups.setdefault(targets[edge], []).append(edge)
        source = f"{state} {row - first[state]}" if first else state
        for target in sorted(groups) or [state]:
            yield _Line(f"{source} {target}", groups.get(target, []), row)


def _transitions(
    chain: Chain, lines: list[_Line], chances: list[Number], sizes: str, writing: Writing
) -> list[str]:
    values = [
        chances[line.edges[0]] if len(line.edges) == 1 else sum(chances[e] for e in line.edges) or 1
        for line in lines
    ]
    actions = _actions(chain, writing)
    kind = "# Transitions (CTMC)\n" if chain.continuous else ""
    return [f"{kind}{sizes} {len(lines)}\n"] + [
        f"{line.key} {text}{actions[line.row]}\n"
        for line, text in zip(lines, spelling.texts(values, writing.decimals))
    ]


def _actions(chain: Chain, writing: Writing) -> list[str]:
    if not chain.choices:
        return [""] * len(chain)
    texts = {  # without the number that tells a state's repeated names apart
        action: re.sub(r"#\d+$", "", spelling.name(action))
        for action in dict.fromkeys(chain.choices.actions)
        if action is not None
    }
    names = _identifiers(list(filter(None, texts.values())), "action", writing)
    return [f" {names.get(texts.get(each, ''), '')}".rstrip() for each in chain.choices.actions]


def _identifiers(
    names: Sequence[str], kind: str, writing: Writing, own: Sequence[str] = ()
) -> dict[str, str]:
    """A distinct identifier for each name. Those in `own` are PRISM's, and stay as they are."""
    keywords = set(_KEYWORDS.split()) - set(own)
    taken, written = {*names, *own}, {}
    for name in dict.fromkeys(names):
        text = re.sub(r"[^A-Za-z0-9_]|^(?=\d)|^$", "_", str(name))
        while text in keywords or (text != name and text in taken):
            text += "_"
        taken.add(text)
        written[name] = text
    if renamed := [f"{show(name, 30)} to {text}" for name, text in written.items() if text != name]:
        listed = ", ".join(renamed[:3]) + (", ..." if renamed[3:] else "")
        writing.remarks.append(f"{kind}s that are no identifiers in PRISM are renamed: {listed}")
    return written


def _labels(chain: Chain, writing: Writing) -> list[str]:
    labels: dict[str, list[int]] = {"init": [], "deadlock": []}
    for name, written in _identifiers(list(chain.labels), "label", writing, list(labels)).items():
        labels[written] = [chain.index(state) for state in chain.labels[name]]
    if chain.start is not None:
        labels["init"] = [chain.index(chain.start, "start")]
    if not labels["init"]:
        writing.remarks.append("PRISM refuses a model that has no start; give one, as with --start")
    if not chain.labels:
        labels["end"] = np.flatnonzero(chain.terminal).tolist()
    if len(traps := stuck(chain, ~chain.terminal)):
        labels[TRAP] = traps.tolist()
    marks: dict[int, list[str]] = {}
    for number, states in enumerate(labels.values()):
        for state in states:
            marks.setdefault(state, []).append(str(number))
    head = " ".join(f'{number}="{name}"' for number, name in enumerate(labels))
    return [head + "\n"] + [f"{state}: {' '.join(marks[state])}\n" for state in sorted(marks)]


def _variables(chain: Chain, writing: Writing) -> list[str]:
    """The `.sta` file, if every state is the values of the same integer and Boolean variables."""
    states = [spelling.native(state) for state in chain.states]
    if all(type(state) is int and state == number for number, state in enumerate(states)):
        return []
    rows = [state if isinstance(state, tuple) else (state,) for state in states]
    shapes = {tuple(map(type, row)) for row in rows}
    if len(shapes) > 1 or not {int, bool} >= set(shape := shapes.pop()) or not shape:
        writing.leaves_out("the names of the states, which are numbered from 0 in their order")
        return []
    writing.remarks.append("states are numbered from 0 in their order; the .sta file names them")
    head = ",".join(f"x{i}" for i in range(len(shape)))
    return [f"({head})\n"] + [
        f"{number}:({','.join(map(spelling.name, row)).lower()})\n"
        for number, row in enumerate(rows)
    ]


def _by_line(
    chain: Chain,
    lines: list[_Line],
    chances: list[Number],
    name: str,
    values: list[Number],
    writing: Writing,
) -> list[tuple[str, Number]]:
    """PRISM has one reward for a pair of states, or for a choice: where ours differ, the mean."""
    means: dict[int | str, Number] = {}
    entries, averaged = [], False
    for line in lines:
        group = line.row if chain.choices else line.key
        if group not in means:
            edges: Sequence[int] = line.edges
            if chain.choices:
                edges = range(chain.indptr[line.row], chain.indptr[line.row + 1])
            means[group] = values[edges[0]] if edges else 0
            if any(values[edge] != means[group] for edge in edges):
                total = sum((chances[edge] for edge in edges), Fraction())
                means[group] = sum(chances[edge] * values[edge] for edge in edges) / total
                averaged = True
        entries.append((line.key, means[group]))
    if averaged:
        writing.remarks.append(
            f"{show(name)} is averaged over the outcomes that PRISM does not tell apart, "
            "which keeps its expectation but not its distribution"
        )
    return entries


def _reward(
    name: str, kind: str, sizes: str, entries: Sequence[tuple[int | str, Number]], writing: Writing
) -> list[str]:
    entries = [entry for entry in entries if entry[1]]
    texts = spelling.texts([value for _, value in entries], writing.decimals)
    head = f'# Reward structure "{name}"\n# {kind} rewards\n{sizes} {len(entries)}\n'
    return [head] + [f"{key} {text}\n" for (key, _), text in zip(entries, texts)]
