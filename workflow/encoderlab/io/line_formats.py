"""Read formats in which a line is a row: plain texts, fastText, parallel files, UIT-ABSA."""

import re
from itertools import accumulate, groupby, islice, zip_longest

from encoderlab.io.cells import Cells, Malformed, Parsed
from encoderlab.io.data_file import DataFile
from encoderlab.io.roles import Roles

BLOCK_NUMBER = re.compile(r"#\d+")
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?: , )?")


def text_lines(file: DataFile, roles: Roles) -> Parsed:
    """Yield each line as a text, even an empty one, so that predictions line up with the input."""
    lines, name = enumerate(file.lines(), 1), roles.column("text")
    if file.header:
        name = next((line.strip() for _, line in lines if line.strip()), "")
    return (Cells(number, [(name, line.rstrip("\r\n"))]) for number, line in lines)


def fasttext(file: DataFile, roles: Roles) -> Parsed:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            text, labels = FASTTEXT_LABEL.sub("", line).strip(), FASTTEXT_LABEL.findall(line)
            yield Cells(number, [(roles.column("text"), text), (roles.column("label"), labels)])


def label_first(file: DataFile, _roles: Roles) -> Parsed:
    """Yield lines whose first word is the label. TREC's `LOC:city` also gives `coarse`, `LOC`."""
    for number, words in enumerate((line.split(maxsplit=1) for line in file.lines()), 1):
        if words:
            coarse = [("coarse", words[0].partition(":")[0])] if ":" in words[0] else []
            yield Cells(
                number, [("text", "".join(words[1:]).strip()), ("label", words[0]), *coarse]
            )


def parallel(file: DataFile, _roles: Roles) -> Parsed:
    """Yield rows from parallel files, where each file is a column and each line a row."""
    columns = [column.lines() for column in file.parallel.values()]
    for number, lines in enumerate(zip_longest(*columns, fillvalue=""), 1):
        if not any(cells := [line.strip() for line in lines]):
            continue
        if "" in lines:
            ended = list(file.parallel)[lines.index("")]
            problem = f"the files' lines differ in number: {ended} has ended. Make them equal"
            yield Malformed(number, problem)
            return
        yield Cells(number, list(zip(file.parallel, cells, strict=True)))


def blocks(file: DataFile, roles: Roles) -> Parsed:
    """Yield rows from UIT-ABSA blocks of three lines: a number, a sentence and its aspects."""
    filled = ((number, line.strip()) for number, line in enumerate(file.lines(), 1) if line.strip())
    marked = ((number if BLOCK_NUMBER.fullmatch(line) else 0, line) for number, line in filled)
    carried = accumulate(marked, lambda last, row: (row[0] or last[0], row[1]))
    for start, group in groupby(carried, lambda row: row[0]):
        if len(body := [line for _, line in islice(group, 1, 4)]) in (1, 2):
            names = roles.column("text"), roles.column("aspects")
            yield Cells(start, list(zip_longest(names, body, fillvalue="")))
        else:
            yield Malformed(start, "write a number, a sentence and its aspects, a line each")
