"""`markovgames explain`."""

import shutil
import subprocess

import pytest
from click.testing import CliRunner

from markovgames.cli import main

ODD = r"""from,to,probability
[a_1]&%,\input{x}#$^~,1/2
[a_1]&%,[a_1]&%,1/4
[a_1]&%,*pit,1/4
*pit,<loop>,1
<loop>,*pit,1
"""


def explain(*words):
    result = CliRunner().invoke(main, ["explain", *words])
    return result.exit_code, [" ".join(line.split()) for line in result.output.splitlines()]


def assert_shown(lines, *wanted):
    remaining = iter(lines)
    assert [line for line in wanted if line not in remaining] == []


def test_the_drunkard():
    status, lines = explain("gamblers_ruin", "stake=2", "goal=4")
    assert status == 0
    assert_shown(
        lines,
        "Transient, where play goes on: 1, 2, 3.",
        "t[2] = 1 + 1/2 t[1] + 1/2 t[3]",
        *("Q 1 2 3", "1 0 1/2 0", "R 0 4", "1 1/2 0"),
        *("N 1 2 3", "1 3/2 1 1/2", "2 1 2 1", "3 1/2 1 3/2"),
        *("B 0 4", "1 3/4 1/4"),
        "Chance of stopping in 4: 1/2 = about 0.5",
    )
    assert "1 1.5 1 0.5" in explain("gamblers_ruin", "stake=2", "goal=4", "--decimals")[1]
    assert "N 2 3" in explain("gamblers_ruin", "stake=2", "goal=4", "--target", "1")[1]


def test_the_backward_coefficients_stand_beside_the_system():
    lines = explain("zoj3329", "n=10", "faces=2,2,2")[1]
    table = lines[lines.index("A B A t[0] + B t, from N") + 1 : -2]
    assert table[-1].startswith("10 1/8 1 ") and table[0].endswith("648/175 648/175")
    assert all(row.split()[-1] == row.split()[-2] for row in table)
    from_elsewhere = explain("zoj3329", "n=10", "faces=2,2,2", "--start", "4")[1]
    assert not any("backward" in line for line in from_elsewhere)


def test_choices_are_made_first_and_a_large_game_is_refused():
    assert (
        "The choices are made by best play, which leaves only chance."
        in (explain("pig", "goal=3", "players=1")[1])
    )
    status, lines = explain("zoj3329")
    assert status == 2 and "at most 60 states" in lines[0]


@pytest.fixture
def odd(tmp_path):
    (tmp_path / "odd.csv").write_text(ODD)
    return str(tmp_path / "odd.csv")


def test_a_trap_and_no_start(odd):
    assert_shown(
        explain(odd)[1],
        "Traps, where it goes on for ever: *pit, <loop>.",
        "t[[a_1]&%] = 1 + 1/4 t[[a_1]&%] + 1/4 t[*pit]",
        *("[a_1]&% 4/3", "[a_1]&% inf", "[a_1]&% 2/3"),
    )


def test_names_stay_text_in_latex(odd):
    document = "\n".join(explain(odd, "--latex")[1])
    assert r"\textbackslash{}input\{x\}\#\$\textasciicircum{}\textasciitilde{}" in document
    assert r"\input" not in document and r"\frac{4}{3}" in document


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_handouts_compile(odd, tmp_path):
    for words in ([odd], ["zoj3329", "n=12"], ["gamblers_ruin", "stake=1", "goal=55"]):
        (tmp_path / "handout.tex").write_text("\n".join(explain(*words, "--latex")[1]))
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "handout.tex"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert run.returncode == 0 and "Overfull" not in run.stdout, run.stdout
