"""Why there is no answer, in words for a page's reader.

An error's message is for the author: it quotes files, lines and options. A page goes to other
people, so it gets a sentence of ours, or else the words that the author raised on purpose.
"""

import dis
import re
import sys

from markovgames.errors import FloatRangeError, LimitError, MarkovGamesError, printable
from markovgames.numbers.reading import whole_number

_BY_KIND: dict[type[BaseException], str] = {
    LimitError: "the game is too large to work out",
    MemoryError: "the game is too large to work out",
    FloatRangeError: "the answer is too large or too small to write down",
    ZeroDivisionError: "the rules divide by zero",
}
_BY_WORDS = {  # of the library's own refusals
    r"\bgiven\b": "play cannot end in the way that this page asks about",
    r"\b(start|target|avoid)\b": "play never comes to a position that this page asks about",
    r"without limit|for ever": "a player could go on gaining for ever, so no play is best",
    r"probabilit|chance": "the chances in the rules are impossible, or do not add up to 100%",
}
_PATH = re.compile(r"""\\|(^|[\s'"(=:~.])/\S|[^\W\d]/\S+\.\w|\.py\b""")
LONGEST = 200  # of an author's message


def reason(error: BaseException) -> str:
    """A clause that can follow "because". It holds no path, line or source."""
    causes = [error]
    while causes[-1].__cause__ is not None:
        causes.append(causes[-1].__cause__)
    root = causes[-1]
    if _is_raised_on_purpose(root) and _can_be_shown(str(root)):
        return printable(str(root)).rstrip(".")
    for kind, clause in _BY_KIND.items():
        if any(isinstance(each, kind) for each in causes):
            return clause
    if not isinstance(root, MarkovGamesError):
        return "the rules break down"
    clauses = (clause for words, clause in _BY_WORDS.items() if re.search(words, str(root)))
    return next(clauses, "it cannot be worked out from these rules")


def _is_raised_on_purpose(error: BaseException) -> bool:
    """Whether the game refused a value, by `whole_number` or by a `raise` of its own."""
    if not isinstance(error, ValueError | MarkovGamesError) or error.__traceback__ is None:
        return False
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    package = last.tb_frame.f_globals.get("__name__", "").partition(".")[0]
    if package == "markovgames" or package in sys.stdlib_module_names:
        return code is whole_number.__code__
    return dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _can_be_shown(message: str) -> bool:
    return 0 < len(message) <= LONGEST and "\n" not in message and not _PATH.search(message)
