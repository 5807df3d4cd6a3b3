"""A table compiles whatever characters its names have, and prints them or says that it cannot."""

import shutil
import subprocess
import unicodedata

import pytest

from encoderlab.report.formats import latex
from encoderlab.report.layout.grid import Cell, ResultGrid
from support import compile_latex, require

TITLES = [
    "Ọ̀rọ̀BERT",
    "Ị̀gbò ṅụ́",
    "Tiếng Việt, Đà Nẵng, Phở ưỡn",
    "Łódź Wałęsa",
    "İstanbul ığş Ș",
    "Hausa ɓɗƙ ŋ ɛ̃",
    "α-BERT λ Ω x² ≤ → «ð»",
]


@pytest.fixture
def printed(project):
    require(shutil.which("pdflatex") and shutil.which("pdftotext"), "needs pdflatex and pdftotext")

    def compile_grids(grids, preamble="", passes=1):
        project.write("tables.tex", "\n".join(line.text for line in latex.lines(grids)))
        project.write(
            "paper.tex",
            rf"\documentclass{{article}}\usepackage{{booktabs}}{preamble}"
            r"\begin{document}\listoftables\input{tables}\end{document}",
        )
        for _ in range(passes):
            done = compile_latex("paper.tex")
            assert done.returncode == 0, done.stdout[-2000:]
        text = subprocess.check_output(["pdftotext", "-raw", "paper.pdf", "-"], text=True)
        return "".join(text.split()), done.stdout

    return compile_grids


def grid(titles, caption="Scores"):
    return ResultGrid(
        titles[0], caption, ["Model"], [("", "F1")], [([x], [Cell("1")]) for x in titles]
    )


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_and_symbols_are_printed_in_rows_captions_and_the_list_of_tables(printed, form):
    titles = [unicodedata.normalize(form, title) for title in TITLES]
    text, log = printed([grid(titles, " ".join(titles))], passes=2)
    assert "U+" not in log
    for title in TITLES:
        letters = unicodedata.normalize("NFD", title.replace(" ", ""))
        assert unicodedata.normalize("NFD", text).count(letters) == 3


def test_the_imitation_itself_has_the_letters_and_their_marks():
    [row] = [x.text for x in latex.lines([grid(["Ọ̀ į́"])]) if x.text.endswith(r"& 1 \\")]
    assert r"{\d{\`{O}}}" in row
    assert r"{\'{\i}" in row


def test_another_script_is_named_by_pdflatex_and_left_to_a_package_that_has_it(printed):
    text, log = printed([grid(["西湖BERT"])])
    assert "[U+897FU+6E56]BERT" in text
    assert "LaTeX Warning: U+897F U+6E56 needs XeLaTeX" in log
    package = r"\DeclareUnicodeCharacter{897F}{West}\DeclareUnicodeCharacter{6E56}{Lake}"
    assert "WestLake[U+1F917]" in printed([grid(["西湖🤗"])], package)[0]


@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}"])
@pytest.mark.slow
def test_no_character_stops_pdflatex(printed, preamble):
    codes = [*range(1, 0x530), *range(0x1D00, 0x2800), *range(0xFB00, 0xFB07), 0x3001, 0xFEFF]
    titles = [f"{chr(code)}{chr(code + 1)}a{chr(code)}\u0301" for code in codes]
    grids = [grid(["x", " ".join(titles[at : at + 8])]) for at in range(0, len(titles), 8)]
    printed(grids, preamble + r"\renewenvironment{table}[1][]{\par}{}\def\caption#1{}")
