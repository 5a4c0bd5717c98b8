"""What the headings of an edge list's columns, and the names of an edge's attributes, mean."""

import re
import unicodedata
from collections.abc import Sequence

from markovgames.errors import MarkovGamesError, show
from markovgames.tables.options import option

_WORDS = {
    "source": "from von source src origin current",
    "target": "to nach target dst dest destination next",
    "probability": "probability probabilities prob proba p pr chance percent percentage",
    "weight": "weight weights count counts freq frequency",
    "rate": "rate rates intensity",
    "duration": "duration durations",
    "action": "action actions choice",
}
# Headings that suggest a role, though a column of numbers under one may as well be a reward.
_HINTS = {
    "action": "act decision move option control strategy policy alternative choices aktion",
    "done": "done dones terminated terminal terminates termination",
    "ending": "end ends ended final finished finish over absorbing absorbed stop last gameover",
    "duration": "time times duration durations dauer zeit durée temps delay wait waiting elapsed "
    "dwell dt latency sojourn t dur ms sec secs seconds min mins minute minutes "
    "hrs hour hours days weeks months years turns",
    "reward": "reward rewards cost costs gain profit payoff points score price amount revenue "
    "coins gold money fee fees income loss damage",
}
_TIME_UNIT = re.compile(
    r"[(\[](in )?(m?s|sec(ond)?s?|min(ute)?s?|h|hrs?|hours?|d|days?|weeks?|months?|years?)[)\]]"
)
_ONLY_NUMBERS = re.compile(r"[0-9.,eE+/%-]*+")
_PERCENT = re.compile("%|percent|pct", re.IGNORECASE)
_CORNER = re.compile(r"state|index|row_0|unnamed: 0", re.IGNORECASE)
TOTALS = re.compile(
    r"((grand|row|column|col)[ _.]?)?(totals?|sums?|all|Σ|summe|gesamt(summe|ergebnis)?|somm[ae]"
    r"|suma|soma|total[et]|total (result|g[eé]n?[eé]?ral)"
    r"|(eind)?totaal|(общий )?итого?|[合总総][计計]):?",
    re.IGNORECASE,
)
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
VALUES = ("probability", "weight", "rate")  # the roles of the number that says how likely a move is
_FILLERS = {"state", "node", "transition", "id", "name", "pct"}
_PAIRS = [("start", "end"), ("i", "j"), ("var1", "var2"), ("u", "v")]
_GENERATED = [("Var1", "Var2"), ("level_0", "level_1")]  # by R's tables and pandas' `stack`


def words_of(heading: str) -> list[str]:
    text = re.sub(r"\(.*?\)|\[.*?\]", " ", unicodedata.normalize("NFKC", heading[:100]))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).casefold())


def meaning(heading: str) -> str | None:
    """The role that a heading names, in any case and with any unit: `From state`, `P (%)`."""
    word = "".join(word for word in words_of(heading) if word not in _FILLERS)
    return _MEANINGS.get(word) or _MEANINGS.get(word.removesuffix("state"))


def hint(heading: str) -> str | None:
    """The role that any word of a heading suggests, or its unit: `travel time`, `walk (min)`."""
    words = set(words_of(heading))
    hinted = [role for role, known in _HINTS.items() if not words.isdisjoint(known.split())]
    if "reward" in hinted:  # as in `waiting cost`
        return "reward"
    if "duration" in hinted or _TIME_UNIT.search(heading.casefold()):
        return "duration"
    return hinted[0] if hinted else None


def says_percent(heading: str) -> bool:
    return bool(_PERCENT.search(heading))


def is_corner(cell: str) -> bool:
    """Whether a first heading speaks of the rows' labels, as `from\\to` and pandas' own do."""
    return meaning(re.split(r"[\\/]", cell)[0]) == "source" or bool(_CORNER.fullmatch(cell))


def edge_columns(row: Sequence[str], named: Sequence[str] | None = None) -> dict[str, list[int]]:
    """The columns of each role, if this row is an edge list's header; otherwise nothing."""
    roles: dict[str, list[int]] = {}
    if len(row) > 1000:
        return roles
    if not named and _ONLY_NUMBERS.fullmatch("".join(row[1:])):  # a quick look at a matrix's row
        return roles
    for column, heading in enumerate(row):
        if not heading[:1].isdigit() and (role := meaning(heading)):
            roles.setdefault(role, []).append(column)
    if named:
        folded = [heading.strip("\0 ").casefold() for heading in row]
        names = [str(name).strip().casefold() for name in named]
        if not set(names) <= set(folded):
            return {}
        source, target, value = chosen = [folded.index(name) for name in names]
        kind = next((role for role in VALUES if value in roles.get(role, ())), "probability")
        others = {role: [c for c in roles.get(role, ()) if c not in chosen] for role in _WORDS}
        kept = {role: others[role] for role in ("duration", "action") if others[role]}
        return {**kept, "source": [source], "target": [target], kind: [value]}
    plain = ["".join(words_of(heading)) for heading in row] if roles else []
    if "source" not in roles and "target" in roles and "state" in plain:
        roles["source"] = [plain.index("state")]
    elif "source" not in roles and set(VALUES) & set(roles) and len(row) <= 6 + (not row[0]):
        for pair in (each for each in _PAIRS if set(each) <= set(plain)):
            source, target = map(plain.index, pair)
            if row[0] or target == source + 1:  # after an empty cell, it may head a matrix
                roles["source"], roles["target"] = [source], [target]
    if made_up := generated(row):
        roles["source"], roles["target"] = ([row.index(heading)] for heading in made_up)
    return roles if "source" in roles and "target" in roles else {}


def generated(row: Sequence[str]) -> tuple[str, str] | None:
    """The headings of the source and the target, if a tool made them up."""
    if "Var3" in row and "Freq" not in row:  # MATLAB numbers all columns so
        return None
    return next((pair for pair in _GENERATED if pair[0] in row and pair[1] in row), None)


def only(role: str, headings: Sequence[str]) -> str:
    """The one heading that plays a role. Its own name settles a tie."""
    if len(headings) > 1 and len(set(headings)) == 1:
        raise MarkovGamesError(
            f"two columns have the heading {show(headings[0])}; if a second table stands beside "
            "the first, keep only one"
        )
    if len(headings) > 1 and [each.casefold() for each in headings].count(role) != 1:
        raise MarkovGamesError(
            f"both {show(headings[0])} and {show(headings[1])} could be the {role}; "
            f"rename one or, in a table, give {option('columns')}"
        )
    return next((each for each in headings if each.casefold() == role), headings[0])
