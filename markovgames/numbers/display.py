"""Numbers and users' text in HTML and LaTeX, for Jupyter and for handouts."""

import html
import math
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from markovgames.errors import printable, show
from markovgames.numbers import Number
from markovgames.numbers.reading import is_formula, spell

SHOWN_ROWS = 20
LONGEST_TYPESET = 2000  # characters; a browser is slow to typeset more, and nobody reads it

_TEXT_IN_LATEX = {each: "\\" + each for each in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # which would be an option after a line break
    "*": "{*}",
    "-": "-{}",  # two would make a dash
    "`": "{}`",
}


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table for Jupyter, in which all text stays text and exact numbers are mathematics."""

    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_html(cell)}</{tag}>" for cell in cells) + "</tr>"

    head = f"<thead>{line('th', header)}</thead>" if header else ""
    body = "".join(line("td", row) for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'


def _html(cell: object) -> str:
    """MathML needs no script, so MathJax can stay switched off for users' text."""
    text = "" if cell is None else spell(cell)
    if len(text) <= LONGEST_TYPESET and is_formula(cell):
        from sympy import Symbol, mathml

        if all(each.name.isidentifier() for each in cell.atoms(Symbol)):  # type: ignore[attr-defined]
            return f'<math displaystyle="true">{mathml(cell, printer="presentation")}</math>'
    if len(text) <= LONGEST_TYPESET and isinstance(cell, Fraction) and cell.denominator > 1:
        sign, parts = "<mo>−</mo>" * (cell < 0), (abs(cell.numerator), cell.denominator)
        fraction = "<mfrac><mn>{}</mn><mn>{}</mn></mfrac>".format(*parts)
        return f'<math displaystyle="true">{sign}{fraction}</math>'
    return html.escape(text)


def latex_table(header: Sequence[str], rows: Iterable[Sequence[Number]]) -> str:
    """The same table as displayed mathematics, for notebooks that are turned into LaTeX."""
    return f"$${latex_array(header, rows)}$$"


def latex_array(header: Sequence[str], rows: Iterable[Sequence[Number]]) -> str:
    """For mathematics mode, with rules below the header and right of the first column."""
    lines = [
        " & ".join(
            latex_name(cell) if isinstance(cell, str) else latex_number(cell) for cell in row
        )
        for row in [header, *rows]
    ]
    head, body = lines[0], " \\\\[.5ex]\n".join(lines[1:])
    columns = "l|" + "c" * (len(header) - 1)
    return f"\\begin{{array}}{{{columns}}}\n{head} \\\\ \\hline\n{body}\n\\end{{array}}"


def latex_number(value: Number) -> str:
    """For LaTeX's mathematics mode. A float has six digits."""
    if is_formula(value):
        from sympy import Symbol, latex

        odd = (each for each in value.atoms(Symbol) if not each.name.isidentifier())
        return str(latex(value, symbol_names={each: latex_name(each.name) for each in odd}))
    if isinstance(value, float):
        if not math.isfinite(value):
            return "?" if math.isnan(value) else "-" * (value < 0) + r"\infty"
        digits, _, exponent = f"{value:.6g}".partition("e")
        return digits + (rf" \cdot 10^{{{int(exponent)}}}" if exponent else "")
    if value.denominator == 1:
        return spell(value)
    top, bottom = spell(abs(value.numerator)), spell(value.denominator)
    return "-" * (value < 0) + rf"\frac{{{top}}}{{{bottom}}}"


def latex_text(text: str) -> str:
    """For LaTeX's text mode, in which no character of it acts as a command."""
    return "".join(_TEXT_IN_LATEX.get(each, each) for each in printable(text))


def latex_name(text: str) -> str:
    """Text inside mathematics."""
    return rf"\text{{{latex_text(text)}}}" if text else ""


def names_of(states: Sequence[object]) -> list[str]:
    """Text without its quotes, unless two states would then look alike, as 1 and "1" do."""
    bare = [printable(each) if isinstance(each, str) and each else show(each) for each in states]
    return bare if len(set(bare)) == len(bare) else [show(each, 1000) for each in states]


def plural(noun: str) -> str:
    """Of a unit of time, or any other regular noun.

    >>> [plural(each) for each in ("day", "try", "toss", "roll of the die", "hours")]
    ['days', 'tries', 'tosses', 'rolls of the die', 'hours']
    """
    head, of, rest = noun.partition(" of ")
    if re.search(r"[^aeiou]y$", head):
        head = head[:-1] + "ies"
    elif re.search(r"(ss|us|x|z|ch|sh)$", head):
        head += "es"
    elif not head.endswith("s"):
        head += "s"
    return head + of + rest
