"""Find out how a file counts the offsets of its spans, and convert them to code points.

Tools that run in a browser count UTF-16 units, and may count CRLF as one character. The way
that fits is the one whose spans match their own text, lie on word boundaries and recur.
"""

from collections.abc import Sequence
from functools import lru_cache

import regex

from encoderlab.config.schema import Offsets
from encoderlab.data.cells.parsing import Item, is_quoted_rightly
from encoderlab.errors import Choice, Doubt, excerpt
from encoderlab.text.mentions import PARTICLES
from encoderlab.text.units import GRAPHEME, KOREAN, UNSPACED_LANGUAGES, word_splitter

MANY_CUT, FEWEST_CUT = 0.1, 3  # the share and the number of spans that cut a word
_SPANS_JUDGED = 500
_BROWSERS: list[list[Offsets]] = [["utf-16"], ["crlf"], ["utf-16", "crlf"]]
_OTHERS: list[list[Offsets]] = [["inclusive"], ["utf-8"], ["utf-16", "inclusive"]]
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}  # with the bytes of a unit
_SCRIPT_RUN = regex.compile(r"\p{Han}+|\p{Hiragana}+|[\p{Katakana}ー]+|\p{Latin}+|\d+|\p{Thai}+|\S")
_INSIDE_A_WORD = regex.compile(r"(?<=[\p{L}\p{N}\p{M}])[\p{L}\p{N}\p{M}]")
_SETTING = "set 'offsets' in the task, or --offsets, to"

Located = tuple[str, Item]  # a text, and a span in it


def converted(text: str, item: Item, counting: Sequence[Offsets]) -> Item:
    """Return a span with its offsets in code points. One that fits nowhere ends past the text."""
    start, end = item["start"], item["end"] + ("inclusive" in counting)
    if places := _places(text, tuple(counting)):
        start, end = places.get(start, -1), places.get(end, -1)
    if min(start, end) < 0:
        start, end = item["start"], max(item["end"], len(text) + 1)
    return item | {"start": start, "end": end}


@lru_cache(8)
def _places(text: str, counting: tuple[Offsets, ...]) -> dict[int, int]:
    """Return the code point at each of the file's offsets, or nothing if the two are equal."""
    if "graphemes" in counting:
        return dict(enumerate([0, *(found.end() for found in GRAPHEME.finditer(text))]))
    codec, size = next((_CODECS[way] for way in _CODECS if way in counting), ("utf-32-le", 4))
    skips = "crlf" in counting and "\r\n" in text
    if not skips and len(text.encode(codec, "surrogatepass")) == size * len(text):
        return {}
    places, offset = {0: 0}, 0
    for at, character in enumerate(text):
        if not (skips and text.startswith("\r\n", at)):
            offset += len(character.encode(codec, "surrogatepass")) // size
            places[offset] = at + 1
    return places


def recognise(spans: Sequence[Located], language: str, may_be_utf16: bool = False) -> list[Offsets]:
    """Return how the spans are counted. Raise a ValueError if two ways fit about equally well.

    Code points win a tie of a few spans, unless the file's tool shows that it `may_be_utf16`.
    """
    leads = [(*_lead(spans, way, language), way) for way in _BROWSERS]
    lead, moved, way = max(leads, key=lambda found: (bool(found[1]), found[0]))
    if lead >= max(2, len(moved) / 2):
        return way
    fewest = 1 if may_be_utf16 and "utf-16" in way else FEWEST_CUT
    if lead > 0 or (lead == 0 and len(moved) >= fewest):
        raise _ambiguity(moved[0], way)
    return []


def of_doccano(spans: Sequence[Located], language: str) -> list[Offsets]:
    """Return how spans that were all marked on doccano's page are counted.

    It counts UTF-16 units, or graphemes if a project says so. An export does not tell which.
    """
    ways: list[list[Offsets]] = [["utf-16"], ["graphemes"]]
    both = ([(text, converted(text, item, way)) for way in ways] for text, item in spans)
    differing = [own for own in both if own[0] != own[1]][:_SPANS_JUDGED]
    usual, other = (_points([own[at] for own in differing], set(), language) for at in (0, 1))
    has_graphemes = other - usual >= max(FEWEST_CUT, len(differing) / 2)
    return ["graphemes"] if has_graphemes else ["utf-16"]


def check_given(spans: Sequence[Located], way: list[Offsets], language: str) -> None:
    """Raise a ValueError if a file clearly counts code points, and not in the task's way."""
    if way not in _BROWSERS:
        return
    lead, moved = _lead(spans, way, language)
    if -lead >= max(FEWEST_CUT, len(moved)):
        raise ValueError(
            f"its spans count code points, and not {','.join(way)}. Remove 'offsets' from the "
            "task, so that each file is judged on its own"
        )


def of_predictions(
    spans: Sequence[Located], gold: list[Offsets] | None, language: str
) -> list[Offsets]:
    """Return how a system has counted: as a browser or as the gold, if that clearly fits better."""
    leads = [(*_lead(spans, way, language), way) for way in [*_BROWSERS, *([gold] if gold else [])]]
    lead, moved, way = max(leads, key=lambda found: found[0])
    return way if lead >= max(2, len(moved) / 2) else []


def check_words(spans: Sequence[Located], language: str) -> None:
    """Raise a ValueError if many spans cut a word, since they are then probably counted wrongly."""
    if language in UNSPACED_LANGUAGES:  # A word is not well defined, so only a better way tells.
        for way in _OTHERS if len(spans) >= 10 else []:
            lead, moved = _lead(spans, way, language)
            if lead >= max(10, len(moved) / 2):
                raise _ambiguity(moved[0], way)
        return
    if len(cut := [x for x in spans if _cuts_a_word(*x, language)]) < max(
        FEWEST_CUT, MANY_CUT * len(spans)
    ):
        return
    for way in _OTHERS:
        if (found := _lead(spans, way, language))[0] >= min(len(cut), _SPANS_JUDGED * MANY_CUT) / 2:
            raise _ambiguity(cut[0] if cut[0] in found[1] else found[1][0], way)
    raise Doubt(
        f"{len(cut):,} of {len(spans):,} spans cut a word, as {excerpt(_string(*cut[0]))} does in "
        f"{excerpt(cut[0][0])}, and a model tags whole words. Correct the offsets, or the task's "
        f"language. If they are meant so, {_SETTING} code-points",
        [_choice("code-points")],
    )


def _cuts_a_word(text: str, item: Item, language: str) -> bool:
    string = _string(text, item)
    start = item["start"] + len(string) - len(string.lstrip())
    edges = [start] if language in KOREAN else [start, item["start"] + len(string.rstrip())]
    return any(_INSIDE_A_WORD.match(text, at) for at in edges)


def _lead(spans: Sequence[Located], way: list[Offsets], language: str) -> tuple[int, list[Located]]:
    """Return by how many points a way of counting beats code points, and the spans it moves."""
    moved, others, known = list[Located](), list[Located](), set()
    for text, item in spans:
        if (other := converted(text, item, way)) == item:
            known.add(_string(text, item))
        elif len(moved) < _SPANS_JUDGED:
            moved.append((text, item))
            others.append((text, other))
        elif way in _OTHERS:
            break
    return _points(others, known, language) - _points(moved, known, language), moved


def _points(spans: Sequence[Located], known: set[str], language: str) -> int:
    points, seen = 0, set()
    for text, item in spans:
        string, (starts, ends) = _string(text, item).rstrip(), _borders(text, language)
        if item["end"] > len(text) or not string or not is_quoted_rightly(item, text):
            points -= 2
        else:
            points += (item["start"] in starts) + (item["start"] + len(string) in ends)
            points += 2 * (string in known) or string in seen
            seen.add(string)
    return points


@lru_cache(8)
def _borders(text: str, language: str) -> tuple[set[int], set[int]]:
    """Return where words start and end. Without a segmenter, a word is a run of one script."""
    if language in UNSPACED_LANGUAGES - {"zh"}:
        words = [match.span() for match in _SCRIPT_RUN.finditer(text)]
    else:
        words = [(word.start, word.end) for word in word_splitter(language)(text)]
    ends = {end for _, end in words}
    if language in KOREAN:
        ends |= {
            at for start, end in words for at in range(start + 1, end) if PARTICLES.match(text, at)
        }
    return {start for start, _ in words}, ends


def _string(text: str, item: Item) -> str:
    return text[item["start"] : item["end"]]


def _ambiguity(span: Located, way: list[Offsets]) -> ValueError:
    (text, item), name = span, ",".join(way)
    return Doubt(
        f"the span {item['start']}–{item['end']} of {excerpt(text)} is {excerpt(_string(*span))} "
        f"in code-points, and {excerpt(_string(text, converted(text, item, way)))} if counted as "
        f"{name}. To say which is right, {_SETTING} {name} or to code-points",
        [_choice(name), _choice("code-points")],
    )


def _choice(way: str) -> Choice:
    return Choice(f"The offsets count as {way}", {"offsets": way})
