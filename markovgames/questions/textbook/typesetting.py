"""A worked solution as plain text, and as a LaTeX document."""

import textwrap
from collections.abc import Sequence
from fractions import Fraction

from markovgames.errors import printable
from markovgames.numbers import Number
from markovgames.numbers.display import latex_array, latex_name, latex_number, latex_text
from markovgames.numbers.reading import is_formula, spell, to_float
from markovgames.questions.textbook.matrix import aligned
from markovgames.questions.textbook.working import Equation, Figure, Part, Section, Table

WIDTH = 88  # of a paragraph
LONGEST_IN_A_TABLE, LONGEST_ANSWER = 15, 70  # characters of a fraction; longer ones are rounded
TERMS_IN_A_LINE = 5

PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,graphicx}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\renewcommand{\arraystretch}{1.3}
% Displayed mathematics that shrinks to the width and the height of the page if it must.
\newcommand{\narrowed}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{$#1$}}
\newcommand{\fitted}[1]{\[\resizebox*{!}{%
  \ifdim\totalheight>.85\textheight.85\textheight\else\totalheight\fi}{\narrowed{#1}}\]}
\begin{document}"""


def as_text(title: str, sections: Sequence[Section]) -> str:
    blocks = [printable(title)]
    for number, section in enumerate(sections, 1):
        blocks.append(f"\n{number}. {printable(section.title)}")
        for part in filter(None, section.parts):
            gap = "" if isinstance(part, str | Figure) else "\n"
            blocks.append(gap + textwrap.indent(_text(part), "   ") + gap)
    return "\n".join(blocks).replace("\n\n\n", "\n\n").rstrip()


def _text(part: Part) -> str:
    if isinstance(part, str):
        return textwrap.fill(printable(part), WIDTH, break_long_words=False)
    if isinstance(part, Figure):
        return f"{printable(part.what)}: {' = about '.join(map(_plain, _readings(part.value)))}"
    if isinstance(part, Table):
        return aligned([list(map(_plain, row)) for row in (part.header, *_legible(part))])
    return "\n".join(map(_text_of_equation, part))


def _text_of_equation(equation: Equation) -> str:
    terms = [_plain(equation.constant)]
    for chance, state in equation.terms:
        factor = f"({chance})" if _is_sum(chance) else _plain(chance)
        terms.append(f"t[{state}]" if chance == 1 else f"{factor} t[{state}]")
    return f"t[{equation.state}] = {' + '.join(terms)}"


def _plain(value: Number) -> str:
    return f"{value:.6g}" if isinstance(value, float) else printable(spell(value))


def as_latex(title: str, sections: Sequence[Section]) -> str:
    blocks = [PREAMBLE, rf"{{\Large\bfseries {latex_text(title)}}}"]
    for section in sections:
        blocks.append(rf"\section{{{latex_text(section.title)}}}")
        blocks += map(_latex, filter(None, section.parts))
    return "\n\n".join([*blocks, r"\end{document}"])


def _latex(part: Part) -> str:
    if isinstance(part, str):
        return latex_text(part)
    if isinstance(part, Figure):
        readings = r" \approx ".join(map(latex_number, _readings(part.value)))
        return f"{latex_text(part.what)}: ${readings}$"
    if isinstance(part, Table):
        return rf"\fitted{{{latex_array(part.header, _legible(part))}}}"
    lines = " \\\\\n".join(map(_latex_of_equation, part))
    return f"\\begin{{align*}}\n{lines}\n\\end{{align*}}"


def _latex_of_equation(equation: Equation) -> str:
    line = f"t[{latex_name(equation.state)}] &= {latex_number(equation.constant)}"
    for count, (chance, state) in enumerate(equation.terms, 1):
        factor = "" if chance == 1 else latex_number(chance)
        factor = rf"\left({factor}\right)" if _is_sum(chance) else factor
        line += "" if count % TERMS_IN_A_LINE else " \\\\\n&\\quad"
        line += rf" + {factor}\,t[{latex_name(state)}]"
    return line


def _is_sum(value: Number) -> bool:
    return is_formula(value) and value.is_Add


def _readings(value: Number) -> list[Number]:
    """An answer as it is, and as a decimal if it is a fraction."""
    if not isinstance(value, Fraction) or value.denominator == 1:
        return [value]
    return [value, to_float(value)] if len(spell(value)) <= LONGEST_ANSWER else [to_float(value)]


def _legible(table: Table) -> list[list[Number]]:
    """The rows, in decimals if any fraction is too long to take in."""
    fractions = (cell for row in table.rows for cell in row if isinstance(cell, Fraction))
    if all(len(spell(each)) <= LONGEST_IN_A_TABLE for each in fractions):
        return table.rows
    return [[to_float(c) if isinstance(c, Fraction) else c for c in row] for row in table.rows]
