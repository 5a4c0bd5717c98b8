"""How models and answers show in Jupyter."""

from fractions import Fraction as F
from pathlib import Path
from xml.etree import ElementTree

import nbclient
import nbformat
import sympy

import markovgames as mg

NOTEBOOK = Path(__file__).parents[3] / "docs" / "textbook.ipynb"
ODD = ["<b>&amp;$x$", "a\\N_{1}%", 'say "hi"']


def test_the_example_notebook_in_a_real_kernel():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbclient.NotebookClient(notebook, timeout=120, kernel_name="python3").execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all([each.output_type for each in cell.outputs] == ["execute_result"] for cell in cells)
    chain, times, chance, form, N, classes, formulas, *_ = (cell.outputs[0].data for cell in cells)
    assert "<svg" in chain["text/html"] and "&#x27;degree&#x27;" in chain["text/html"]
    assert "third: 10/9" in times["text/plain"] and "no start" not in times["text/html"]
    assert chance["text/latex"] == r"$\displaystyle \frac{119}{192}$"  # 3/4 * 7/8 * 17/18
    assert "<mfrac><mn>5</mn><mn>4</mn></mfrac>" in form["text/html"]
    assert r"\text{first} & \frac{5}{4} & \frac{15}{16}" in N["text/latex"]
    assert classes["text/plain"].count("closed=True") == 2
    assert r"\frac{p^{2}}{p^{2} - p + 1}" in formulas["text/latex"]


def test_names_stay_text():
    p = sympy.Symbol("<i>$")
    chain = mg.Chain.from_matrix([[1 - p, p, 0], [0, "1/2", "1/2"], [0, 0, 1]], ODD)
    drawing = chain._repr_html_()
    svg = ElementTree.fromstring(drawing[drawing.index("<svg") : drawing.index("</div>")])
    assert set(ODD) <= {each.text for each in svg.iter()}
    for answer in (mg.expected_time(chain, exact=True), mg.passage_times(chain, exact=True)):
        assert "<b>" not in answer._repr_html_() and "<i>" not in answer._repr_html_()
        assert r"\text{a\textbackslash{}N\_\{1\}\%}" in answer._repr_latex_()
        assert "$" not in answer._repr_latex_()[2:-2].replace(r"\$", "")


def test_a_large_chain_and_a_large_matrix_show_in_part():
    chain = mg.explore(mg.load("gamblers_ruin", stake=1, goal=100))
    assert "<td>101</td>" in chain._repr_html_() and "<svg" not in chain._repr_html_()
    assert mg.canonical_form(chain).N._repr_html_().count("79 more") == 2


def test_choices_rates_and_units_are_shown():
    class Dig(mg.Game):
        start, time_unit = "hole", "day"

        def is_over(self, state):
            return state == "gold"

        def step(self, state):
            return mg.Choice(0, {"dig": {"gold": F(1, 3), "hole": F(2, 3)}, "rest": {"hole": 1}})

    drawing = mg.explore(Dig())._repr_html_()
    assert all(text in drawing for text in ("dig: 1/3", "rest: 1", "<td>days</td>"))
    assert mg.passage_times(mg.optimal_play(Dig(), minimize="time").chain).title == "expected days"
    assert ">7</text>" in mg.Chain.from_rates([[0, 7], [0, 0]])._repr_html_()
