"""Read CoNLL and CoNLL-U. The first sentences show which columns hold the tokens and the tags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, groupby, islice
from statistics import fmean, mode

from encoderlab.errors import InputError
from encoderlab.io.cells import Cells, Malformed, Parsed
from encoderlab.io.data_file import MAX_TEXT_CHARACTERS, DataFile
from encoderlab.io.roles import Roles
from encoderlab.text.tags import TAG, are_span_tags

LINES_SEEN = 20_000
_CONLLU = ["index", "tokens", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_COLUMN = re.compile(r"[^ \t\r\n]+")
_COMMENT = re.compile(r"# \S+ = |# id [\w-]{8}|-DOCSTART-\s")
_INDEX, _NO_WORD = re.compile(r"\d+([-.]\d+)?"), re.compile(r"\d+[-.]\d+\t")
_WITH_POSITION = re.compile(r"(\D{1,2}|\d)\d+")  # Weibo writes a character's place in its word
_ENTITY = re.compile(r"(?:^|\|)(?:NER?|name|NamedEntity)=([^|]+)")  # in CoNLL-U's last column
_CHUNK = re.compile(r"O|[BIE]-([NVPA]P|AD[JV]P|SBAR)")

Sentence = list[tuple[int, str]]  # its lines, with their numbers


def sentences(lines: Iterable[str]) -> Iterator[Sentence]:
    """Yield the lines of each sentence's tokens. A comment is no token, but a hashtag is."""
    for is_filled, group in groupby(enumerate(lines, 1), lambda row: _is_filled(row[1])):
        block = list(islice(group, MAX_TEXT_CHARACTERS + 1)) if is_filled else []
        if tokens := list(dropwhile(lambda row: _is_comment(row[1], block[-1][1]), block)):  # noqa: B023
            yield tokens


def _is_filled(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line + "\n")


def _is_comment(line: str, last: str) -> bool:
    words = line.split()
    is_token = TAG.fullmatch(words[-1]) or (words[1:] and re.fullmatch(r"#\w+", words[0]))
    return line.startswith("#") and not (is_token and len(words) == len(last.split()))


def width_of(lines: list[str]) -> int:
    """Return the number of columns. Tabs part them if tokens hold spaces, and else any space."""
    widths = [len(_COLUMN.findall(line)) for line in lines]
    if all("\t" in line.strip() or line[0] == " " for line in lines) and (
        len({*widths}) > 1 or len(lines) < 3
    ):
        return mode(len(_between_tabs(line)) for line in lines)
    return max(2, mode(widths))


def _between_tabs(line: str) -> list[str]:
    return [cell.strip(" ") or " " for cell in re.split("\t+", line.rstrip())]


def cells_of(line: str, width: int) -> list[str]:
    """Split a token's line into `width` cells, or into one if its tag is missing."""
    cells = _COLUMN.findall(line)
    if len(cells) != width and len(tabbed := _between_tabs(line)) == width:
        return tabbed
    if len(cells) == width - 1 and line[0] in " \t":  # the token is a space
        return [" ", *cells]
    if len(cells) > width == 2:  # the token holds spaces
        return [" ".join(cells[:-1]), cells[-1]]
    return (
        [cells[0], *["_"] * (width - len(cells)), *cells[1:][1 - width :]] if cells[1:] else cells
    )


def token_column(columns: Sequence[Sequence[str]]) -> int:
    """Return the first column that holds neither numbers, nor tags, nor one value throughout."""
    for at, cells in enumerate(columns):
        if not (all(map(_INDEX.fullmatch, cells)) or are_span_tags(cells) or len({*cells}) == 1):
            return at if at < len(columns) - 1 or are_span_tags(columns[0]) else 0
    return int(len(columns) > 2 and all(map(_INDEX.fullmatch, columns[0])))


def _tag_layers(columns: Sequence[Sequence[str]], token: int) -> list[int]:
    """Return the columns of tags other than chunks. The first is the last that no other nests."""
    layers = [at for at, cells in enumerate(columns) if at != token and are_span_tags(cells)]
    layers = [
        x
        for x in layers[:-1]
        if fmean(bool(_CHUNK.fullmatch(tag)) for tag in columns[x]) < 0.9 or {*columns[x]} == {"O"}
    ] + layers[-1:]
    tagged = {at: {n for n, tag in enumerate(columns[at]) if tag != "O"} for at in layers}
    best = layers[-1] if layers else len(columns) - 1
    for at in reversed(layers[:-1]):
        inner, outer = tagged[best], tagged[at]
        if not inner or (len(inner) < len(outer) and len(inner & outer) >= 0.9 * len(inner)):
            best = at
    return [best, *(at for at in layers if at != best and tagged[at])]


def rows(file: DataFile, roles: Roles) -> Parsed:
    """Yield each sentence's columns, by number. Those of the tokens and the tags go by name."""
    if not (
        head := [line for one in sentences(islice(file.lines(), LINES_SEEN)) for _, line in one]
    ):
        return
    width = width_of(head)
    seen = [cells for line in head if len(cells := cells_of(line, width)) == width]
    columns = list(zip(*seen, strict=True)) or [("",)] * width
    token = token_column(columns)
    is_conllu = width == len(_CONLLU) and token == 1 and not are_span_tags(columns[-1])
    names = _CONLLU[:] if is_conllu else [str(n) for n in range(1, width + 1)]
    chosen = {"tokens": token}
    if not is_conllu:
        chosen["tags"], *others = _tag_layers(columns, token)
        if not roles.column("tags").isdigit():
            unread = "Column {} is another layer of tags, which is not read"
            file.notes += [unread.format(at + 1) for at in others]
    numbered = {int(x) - 1: x for x in roles.mapped.values() if x.isdigit() and 0 < int(x) <= width}
    picked = {at: roles.column(x) for x, at in chosen.items() if not roles.column(x).isdigit()}
    names = [(picked | numbered).get(at, name) for at, name in enumerate(names)]
    has_entities = is_conllu and any(map(_ENTITY.search, columns[-1]))
    has_positions = (
        all(map(_WITH_POSITION.fullmatch, columns[token])) and not "".join(columns[token]).isascii()
    )
    file.format = "conllu" if is_conllu else "conll"
    for sentence in sentences(file.lines()):
        if len(sentence) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"{file}, line {sentence[0][0]}: a text may have {MAX_TEXT_CHARACTERS:,} "
                "characters, and this one has more. Put an empty line after each sentence."
            )
        words = {
            n: cells_of(x, width) for n, x in sentence if not (is_conllu and _NO_WORD.match(x))
        }
        if (
            short := [number for number, cells in words.items() if len(cells) < width]
            if words
            else [sentence[0][0]]
        ):
            yield Malformed(short[0], "a token or its tag is missing. Write both on each line")
            continue
        own = list(map(list, zip(*words.values(), strict=True)))
        if has_positions:
            own[token] = [x[1] if (x := _WITH_POSITION.fullmatch(y)) else y for y in own[token]]
        named = list(zip(names, own, strict=True))
        if has_entities:
            named.append(("tags", [x[1] if (x := _ENTITY.search(y)) else "O" for y in own[-1]]))
        yield Cells(sentence[0][0], named)
