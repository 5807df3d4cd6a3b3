"""Give LaTeX a way to print each character beyond ASCII, whatever the engine and the packages.

A character stays in the file as it was typed, beside an imitation that needs no package. A macro
picks one of the two when the paper is compiled.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

import regex

# `\tabchar{COMMAND}{CHARACTER}{UTF-16}{IMITATION}` prints the character if the font of XeTeX or
# LuaTeX has it, or if the font encoding of pdfTeX has the command. Otherwise it prints the
# imitation, and pdfTeX notes the character that a reader gets who searches or copies it.
# `\tabtext{FIRST CHARACTER}{TEXT}{CODE POINTS}` is for what cannot be imitated. It prints the text
# unless that would stop pdfTeX, and then warns and prints the code points.
# Both expand fully, so a list of tables can read a caption before they are defined.
_MACROS = {
    r"\tabchar": (
        r"\def\tabfirst#1#2\relax{#1}"
        r"\def\tabnote#1{\ifnum0\ifdefined\pdfliteral\ifnum\pdfoutput>0 1\fi\fi>0 "
        r"\leavevmode\pdfliteral page{#1}\fi}"
        r"\def\tabchar#1#2#3#4{\ifnum0\ifdefined\Umathchar"
        r"\iffontchar\font\expandafter`\tabfirst#2\relax1\fi"
        r"\else\ifcsname\csname f@encoding\endcsname\string#1\endcsname1\fi\fi>0 #2\else"
        r"\tabnote{/Span<</ActualText<FEFF#3>>>BDC}#4\tabnote{EMC}\fi}"
    ),
    r"\tabtext": (
        r"\def\tabtext#1#2#3{\ifnum0\ifdefined\Umathchar1\fi\ifdefined\CJKfamily1\fi"
        r"\ifdefined\kanjiskip1\fi\ifcsname u8:\detokenize{#1}\endcsname1\fi>0 #2\else"
        r"\GenericWarning{}{LaTeX Warning: #3 needs XeLaTeX or a package such as ctex}{[#3]}\fi}"
    ),
}
_CLUSTER = regex.compile(r"\P{M}\p{M}*|\p{M}+")
_PRINTABLE = re.compile("(?![ÐÞðþ])[ -~À-ÖØ-öø-ÿ‘’“”—]")  # by any LaTeX, as they are
_VIETNAMESE = re.compile("[aeiouy][\u031b\u0323\u0302\u0306]{0,2}[\u0300\u0301\u0303\u0309]?", re.I)
_ENCODING_TESTS = dict.fromkeys("đĐ", r"\dj") | dict.fromkeys("ąĄęĘðÐþÞŋŊ«»‹›‚„", r"\k")
_LATIN = re.compile(r"LATIN (?:\w+ )*?LETTER (?:\w+ )*?([A-Z]{1,2})(?: WITH (.+))?")
_GREEK = re.compile(r"GREEK (?:SMALL|CAPITAL) LETTER ([A-Z]+)")

_ACCENTS_ABOVE = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c",
        "`'^~=u.\"rHv",
        strict=True,
    )
)
_SIGNS_ABOVE = {  # for which plain LaTeX has no accent
    "\u0309": r"\raisebox{1.15ex}{\tiny ?}",
    "\u030d": r"\rule[1.2ex]{.04em}{.45ex}",
    "\u030f": r"\`{}\kern-.35em\`{}",
    "\u0311": r"\^{}",
}
_ACCENTS_BELOW = {"\u0323": "d", "\u0326": "c", "\u0327": "c", "\u0331": "b", "\u0332": "b"}
_SIGNS_AFTER = {
    "\u031b": r"\kern-.1em\raisebox{-.3ex}{'}\kern-.08em{}",
    "\u0328": r"\makebox[0pt][r]{\raisebox{-.5ex}{\tiny c}}",
}
_BY_NAME = {  # a letter that has no decomposition, by what its name says that it has
    "STROKE": r"%s\makebox[0pt][r]{\raisebox{.7ex}{-}}",
    "HOOK": r"%s\kern-.08em'\kern-.05em{}",
}


def _pairs(text: str, form: str) -> dict[str, str]:
    """Read pairs such as `×times`, in which a character is followed by what stands for it."""
    return {pair[0]: form % pair[1:] for pair in text.split()}


_IMITATIONS = (
    _pairs("łl ŁL øo ØO æae ÆAE œoe ŒOE ßss ẞSS ıi ȷj ‡ddag …dots", r"\%s{}")
    | _pairs(
        "×times ÷div ·cdot ∙cdot •bullet ∘circ ∗ast ★star ☆star ⋆star ≤leq ≥geq ≠neq ≈approx "
        "∼sim ≃simeq ≡equiv ∝propto ≪ll ≫gg ∓mp ∞infty √surd ✓surd ✔surd ✗times ✘times ∑Sigma "
        "∏Pi ∆Delta ∂partial ∇nabla ∈in ∉notin ⊂subset ⊆subseteq ∪cup ∩cap ∅emptyset ∀forall "
        "∃exists ∧wedge ∨vee ⊕oplus ⊗otimes ⊙odot ⊥perp ‖Vert ⟨langle ⟩rangle →rightarrow "
        "←leftarrow ↔leftrightarrow ↑uparrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↗nearrow "
        "↘searrow ♠spadesuit ♣clubsuit ♥heartsuit ♡heartsuit ♦diamondsuit ◇diamond △triangle "
        "▽bigtriangledown ○circ ●bullet ♯sharp ♭flat ℓell ςvarsigma ɛvarepsilon ɣgamma ɑalpha "
        "«ll »gg ‹langle ›rangle ðpartial",
        "$\\%s$",
    )
    | _pairs("‐- ‑- ‒-- ―--- ‚, „,, ′' ″'' ʻ` ʼ' ʾ' ʿ` ⁄/ −$-$ ˛, οo þth ÞTh əe ƏE ʒz", "%s")
    | _pairs("ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX", "%s")
    | {
        **dict.fromkeys("ÐĐƉ", r"\makebox[0pt][l]{\raisebox{.3ex}{-}}D"),
        "ŋ": r"n\kern-.3em\j{}",
        "Ŋ": r"N\kern-.3em\j{}",
    }
)


def portable(source: str) -> str:
    """Wrap each character of LaTeX source that some engine cannot print in one of the macros."""
    parts, foreign = [], ""
    for cluster in _CLUSTER.findall(unicodedata.normalize("NFC", source)):
        if (own := _wrapped(cluster)) is None:
            foreign += cluster
        else:
            parts += [_foreign(foreign), own]
            foreign = ""
    return "".join([*parts, _foreign(foreign)])


def definitions(sources: Iterable[str]) -> Iterator[str]:
    """Yield the definition of each macro that these lines use."""
    text = "\n".join(sources)
    return (definition for name, definition in _MACROS.items() if name + "{" in text)


def _wrapped(cluster: str) -> str | None:
    """Return the source for one character with its marks, or None if it has no imitation."""
    if _PRINTABLE.fullmatch(cluster):
        return cluster
    if unicodedata.category(cluster[0]) == "Cc":
        return ""
    if cluster[0].isascii() and not cluster[0].isalnum():  # LaTeX's own syntax takes no mark.
        return cluster[0] + _foreign(cluster[1:])
    if (imitation := _imitation(cluster)) is None:
        return None
    parts = [_encoding_test(cluster), cluster, cluster.encode("utf-16-be").hex(), imitation]
    return r"\tabchar" + "".join(f"{{{part}}}" for part in parts)


def _foreign(text: str) -> str:
    """Wrap each symbol, and each run of one script, for which its first letter can stand."""
    runs = ("".join(run) for _, run in groupby(text, _script))
    codes = ((run, " ".join(f"U+{ord(character):04X}" for character in run)) for run in runs)
    return "".join(rf"\tabtext{{{run[0]}}}{{{run}}}{{{own}}}" for run, own in codes)


def _script(character: str) -> str:
    is_letter = unicodedata.category(character) in ("Lu", "Ll", "Lo", "Mn", "Mc")
    return unicodedata.name(character, "").partition(" ")[0] if is_letter else character


def _encoding_test(cluster: str) -> str:
    """Return a command that a font encoding of pdfTeX has only if it has this letter."""
    if len(cluster) == 1 and _VIETNAMESE.fullmatch(unicodedata.normalize("NFD", cluster)):
        return r"\h"
    return _ENCODING_TESTS.get(cluster, r"\relax")


def _imitation(cluster: str) -> str | None:
    if cluster in _IMITATIONS:
        return _IMITATIONS[cluster]
    if unicodedata.east_asian_width(cluster[0]) in "WF":  # These belong to ctex and its like.
        return None
    first, *marks = list(unicodedata.normalize("NFD", cluster))
    if (text := _base(first)) is None:
        return None
    above = [mark for mark in marks if mark in _ACCENTS_ABOVE or mark in _SIGNS_ABOVE]
    if above and text in ("i", "j"):
        text = "\\" + text
    for at, mark in enumerate(above):
        if at == 0 and mark in _ACCENTS_ABOVE and re.fullmatch(r"\\?\w", text):
            text = rf"\{_ACCENTS_ABOVE[mark]}{{{text}}}"
        else:  # TeX puts an accent only on one bare letter.
            sign = _SIGNS_ABOVE.get(mark) or rf"\{_ACCENTS_ABOVE[mark]}{{}}"
            text = rf"\shortstack{{\makebox[0pt]{{{sign}}}\\[\dimexpr-3pt-1.1ex\relax]{{{text}}}}}"
    for mark in marks:
        if mark in _ACCENTS_BELOW:
            text = rf"\{_ACCENTS_BELOW[mark]}{{{text}}}"
        elif mark not in above:
            text += _SIGNS_AFTER.get(mark) or _rare(mark)
    return text


def _rare(mark: str) -> str:
    """Return a stand-in for a rare mark: a stroke through, or a dot above or below its letter."""
    place = unicodedata.combining(mark)
    sign = {0: "", 1: "/"}.get(place, r"\.{}" if place >= 228 else r"\raisebox{-.5ex}{.}\,")
    return rf"\makebox[0pt][r]{{{sign}}}"


def _base(character: str) -> str | None:
    """Imitate a character without marks, by its name or its plainer form where none is listed."""
    name, plainer = unicodedata.name(character, ""), unicodedata.normalize("NFKC", character)
    if character.isascii():
        return character if character.isalnum() or character in " !'()+,-./:;=?" else None
    if character in _IMITATIONS:
        return _IMITATIONS[character]
    if unicodedata.category(character) == "Cf":  # such as a joiner, which is invisible
        return ""
    if plainer != character and not character.isspace():
        parts = [_imitation(one) for one in _CLUSTER.findall(plainer)]
        script = unicodedata.decomposition(character).partition(" ")[0]
        form = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}"}.get(
            script, "%s"
        )
        return None if None in parts else form % "".join(filter(None, parts))
    cased = str.capitalize if character.isupper() else str.lower
    if "\u0391" <= character <= "\u03c9" and (greek := _GREEK.fullmatch(name)):
        return "$\\" + cased(greek[1].replace("LAMDA", "LAMBDA")) + "$"
    if latin := _LATIN.fullmatch(name):
        return _BY_NAME.get(latin[2], "%s") % cased(latin[1])
    return None
