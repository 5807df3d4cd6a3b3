"""Recognise the format of a text file from its name and its first lines.

Prose also has commas, braces and words that look like tags. So where a file may be plain lines,
as for `predict`, another format needs more evidence, and a file that is ambiguous is refused.
"""

import csv
import json
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from statistics import fmean

import regex

from encoderlab.config.schema import Format
from encoderlab.errors import InputError
from encoderlab.io import paths
from encoderlab.io.data_file import DataFile
from encoderlab.io.evidence import most, nearly_all, recur
from encoderlab.io.headers import count_known_names, heads_values, names_only_column
from encoderlab.io.readers import conll, delimited, qrels, rasa, webanno
from encoderlab.io.readers.json_rows import DECODER
from encoderlab.io.readers.line_formats import BLOCK_NUMBER, fasttext_format
from encoderlab.io.roles import Roles, listed
from encoderlab.text.tags import TAG, are_span_tags

_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys([".conll", ".conllu", ".bio", ".iob"], "conll"),
    ".xml": "semeval",
    ".ann": "brat",
}
_CHARACTERS_SEEN, _LINES_SEEN = 65_536, 400
_TELLING_ROWS = 8  # fewer lines of prose can look like a table by chance
_JSON_OPENING = re.compile(r'(\[\s*)?\{\s*"')
_UNSPACED = regex.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7af]")
_DECIMAL = re.compile(r"[-+]?\d+(,\d+)?")
_SHORT_NAME = re.compile(r"[\w-]{0,20}( [\w-]{1,20}){0,2}")
_ASPECTS, _RENAME = re.compile(r"(\{[^{}]*\}[\s,;]*)+"), "give it a name that ends in "
_FIRST_LABEL = re.compile(r"([-+]?\d{1,2}|[A-Z]{3,}|\w+:\w+) +\S[^\t]*")


def text_format(file: DataFile, roles: Roles) -> Format:
    with file.text() as text:
        head = text.read(_CHARACTERS_SEEN)
    is_whole, head = len(head) < _CHARACTERS_SEEN, head.removeprefix("\ufeff").strip("\r\n")
    if "\0" in head[:8]:
        raise InputError(f"{file} is not text. Save it as CSV or JSON Lines, in UTF-8.")
    lines = re.split(r"\r\n?|\n", head)
    lines = (lines if is_whole else lines[:-1] or lines)[:_LINES_SEEN]
    filled, is_table = [x for x in lines if x.strip()], file.suffix in (".csv", ".tsv")
    if head.startswith(webanno.SIGNATURE):
        return "webanno"
    if file.suffix in _BY_SUFFIX or not filled:
        return _BY_SUFFIX.get(file.suffix, "lines" if roles.bare and not is_table else "csv")
    if qrels.fits(filled, roles):
        return "qrels"
    start, head = filled[0].strip(), head.strip()
    are_values = isinstance(_json(start), list) or _have_decimal_commas(filled)
    if roles.bare == "answers" and not is_table and filled[1:] and are_values:
        return "lines"
    if roles.bare and not is_table and names_only_column(start, roles) and file.header is not False:
        file.header = True
        return "csv" if _is_quoted_column(lines) else "lines"
    if file.suffix in (".json", ".jsonl", ".ndjson") or _is_json(head, filled, is_whole, roles):
        is_open = file.suffix == ".json" and start.startswith("{") and not start.endswith("}")
        is_list = start.startswith("[") and not (filled[1:] and _is_row(start))
        return "json" if is_list or start == "{" or is_open else "jsonl"
    if not (is_table or roles.bare) and all(map(_is_row, filled)):
        return "jsonl"
    if re.match(r"<(\?xml|Reviews|sentences)\b", start) and "<sentence" in head:
        return "semeval"
    if file.suffix in rasa.SUFFIXES or (not is_table and rasa.has_intents(head)):
        return "rasa"
    if found := fasttext_format(file, filled):
        return found
    if _is_conll(file, lines, roles):
        return "conll"
    if BLOCK_NUMBER.fullmatch(start) and (not roles.bare or any(map(_ASPECTS.fullmatch, filled))):
        return "uit-absa"
    labels = [match and match[1] for match in map(_FIRST_LABEL.fullmatch, filled)]
    if not is_table and all(labels) and len({*labels}) > 1 and _are_telling_classes(labels):
        if roles.bare == "texts":
            raise _ambiguous(file, "a label and a text on each line", "add --format label-first")
        return "lines" if roles.bare else "label-first"
    if file.suffix == ".csv" and roles.bare == "texts" and _is_unquoted_prose(file, filled, roles):
        file.header = names_only_column(start, roles) if file.header is None else file.header
        return "lines"
    return "csv" if is_table or not roles.bare or _is_table(file, filled, roles) else "lines"


def _are_telling_classes(cells: Sequence[Hashable]) -> bool:
    return len(cells) >= _TELLING_ROWS and recur(cells)


def _is_row(line: str) -> bool:
    """Tell whether a line is a whole list or object, in JSON or as Python prints it."""
    return not isinstance(paths.opened(line.strip()), str)


def _json(line: str) -> object:
    with suppress(ValueError, RecursionError):
        return DECODER.decode(line)
    return None


def _have_decimal_commas(lines: list[str]) -> bool:
    """Tell whether lines such as 3,75 are numbers. An id before an answer would not repeat."""
    wholes = {line.partition(",")[0] for line in lines}
    return all(map(_DECIMAL.fullmatch, lines)) and len(wholes) < len(lines)


def _is_quoted_column(lines: list[str]) -> bool:
    """Tell whether the lines are a one-column CSV, in which cells with commas are quoted."""
    with suppress(csv.Error):
        rows = list(csv.reader([line + "\n" for line in lines], strict=True))
        return max(map(len, rows)) == 1 and [*chain(*rows)] != [*filter(None, lines)]
    return False


def _is_unquoted_prose(file: DataFile, lines: list[str], roles: Roles) -> bool:
    """Tell whether a CSV is really one text a line: its commas vary, and a space follows each."""
    if roles.mapped or any(re.search(r'^"|,\S|,$', line) for line in lines):
        return False
    found = delimited.layout(file, roles)
    is_comma = (
        found
        and found.separator == ","
        and not count_known_names(found.header.names[1:], roles.expected)
    )
    return bool(is_comma) and len({line.count(",") for line in lines}) > 1


def _is_json(head: str, filled: list[str], is_whole: bool, roles: Roles) -> bool:
    are_opened = most(re.match(r'\s*\{\s*"', line) for line in filled)
    if are_opened and any(isinstance(_json(line), dict) for line in filled):
        return True
    if not (_JSON_OPENING.match(head) and roles.bare):
        return bool(_JSON_OPENING.match(head))
    try:
        return DECODER.raw_decode(head)[1] == len(head)
    except RecursionError:
        return True
    except json.JSONDecodeError as error:
        is_cut_off = "Unterminated" in error.msg or len(head) - error.pos < 10
        is_damaged = error.lineno > 2 or head[0] + head[-1] == "[]"
        return (is_cut_off and not is_whole) or is_damaged or not filled[0].strip("[{ ")


def _is_conll(file: DataFile, lines: list[str], roles: Roles) -> bool:
    names = re.split("[,;|]", lines[0])
    if len([*filter(None, names)]) > 1 and (file.suffix == ".csv" or count_known_names(names) > 1):
        return False  # a table whose cells hold tokens and tags
    sentences = list(conll.sentences(lines))
    if not (tokens := [line for sentence in sentences for _, line in sentence]):
        return False
    width, is_tabbed = conll.width_of(tokens), all("\t" in line for line in tokens)
    rows = [conll.cells_of(line, width) for line in tokens]
    if not nearly_all(len(cells) == width for cells in rows):
        return False
    rows = [cells for cells in rows if len(cells) == width]
    columns = list(zip(*rows, strict=True))
    words, tags = columns.pop(conll.token_column(columns)), columns[-1]
    is_unique = tags.count(tags[0]) == 1 and not TAG.fullmatch(tags[0])
    if (is_unique and count_known_names(rows[0])) or are_span_tags(words):  # a header, or no words
        return False
    is_regular = is_tabbed or nearly_all(len(x.split()) + x[0].isspace() == width for x in tokens)
    if is_regular and 1 < len(sentences) <= len(tokens) / 2:
        are_short = fmean(map(_letters, words)) < 12
        has_few_tags = len(sentences) > 2 and recur(tags)
        if any(map(are_span_tags, columns)) or (are_short and has_few_tags):
            return True
    if not all(map(TAG.fullmatch, tags)) or not (tags[1:] or "-" in tags[0]):
        return False
    is_continued = any(a[0] == "B" and b[0] in "IML" and a[1:] == b[1:] for a, b in pairwise(tags))
    if is_tabbed or not roles.bare or (is_continued and is_regular):
        return True
    between = [cell.isalpha() and not cell.isupper() for cells in columns[:-1] for cell in cells]
    are_prose = most(between) or all(len(x) > 4 and not x.isascii() for x in words)
    if are_prose or not is_regular or "O" not in tags:
        return False
    if len(tags) >= _TELLING_ROWS or "-" in "".join(tags) or max(map(len, words)) == 1:
        return True
    raise _ambiguous(file, "CoNLL", _RENAME + ".conll")


def _letters(word: str) -> int:
    """Count a word's letters without accents. A sign of an unspaced script counts as three."""
    return len(regex.findall(r"\X", word)) + 2 * len(_UNSPACED.findall(word))


def _is_table(file: DataFile, filled: list[str], roles: Roles) -> bool:
    if roles.mapped or file.header is not None:
        return True
    if not (layout := delimited.layout(file, roles)) or len(layout.header.names) < 2:
        return False
    (names, at, has_header, *_), separator = layout.header, layout.separator
    below = [line + "\n" for line in filled[at + has_header :]]
    quote = None if separator == "\t" and not has_header else '"'
    rows = list(csv.reader(below, delimiter=separator, quotechar=quote, skipinitialspace=True))
    body = [row for row in rows if len(row) == len(names)]
    fit, usual = [len(row) == len(names) for row in rows], count_known_names(names, roles.expected)
    is_spaced = any(name.startswith(" ") for name in names)
    if usual > 1:
        return most(fit) or (not at and (usual == len(names) or not is_spaced))
    if not (most(fit) if usual else nearly_all(fit)):
        return False
    columns = list(zip(names, zip(*body, strict=True), strict=True))
    has_classes = any(recur(cells) for _, cells in columns)
    is_telling = len(body) >= _TELLING_ROWS
    if not has_header:
        if is_telling and has_classes and separator != "\t" and separator + " " not in below[0]:
            raise _ambiguous(file, "a table without a header", _RENAME + ".csv")
        return is_telling and separator == "\t"
    heads_prose = any(2 * len(name) <= fmean(map(len, cells)) for name, cells in columns)
    values = [cells for name, cells in columns if heads_values(name, cells) and len(body) > 1]
    if is_spaced:
        return bool(usual and values)
    if usual or any(_numbers_rows(cells) for cells in values):
        return nearly_all(fit) or bool(values)
    if not (values or all(map(_SHORT_NAME.fullmatch, names))):
        return False
    is_quoted = any(separator in cell for row in body for cell in row)
    has_signs = bool(values) or is_quoted or (heads_prose and (has_classes or separator == "\t"))
    if has_signs and is_telling:
        return True
    if has_signs or separator == "\t" or (heads_prose and all(fit) and body[1:]):
        raise _ambiguous(file, f"a table with the columns {listed(names)}", _RENAME + ".csv")
    return False


def _numbers_rows(cells: tuple[str, ...]) -> bool:
    return any(cells == tuple(str(first + at) for at in range(len(cells))) for first in (0, 1))


def _ambiguous(file: DataFile, other: str, remedy: str) -> InputError:
    return InputError(
        f"{file} may be {other}, or one text a line. For the former, {remedy}. "
        "For the latter, put a first line that says 'text' above the texts."
    )
