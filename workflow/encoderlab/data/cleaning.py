"""The first step of every task: read its files and, for a crawl, clean them."""

import unicodedata
from functools import partial
from itertools import accumulate, pairwise

from encoderlab import files
from encoderlab.data import reading
from encoderlab.data.rows import Dropped, FileRead, Row
from encoderlab.pipeline.stages.data_jobs import Clean
from encoderlab.text.markup import scrub
from encoderlab.text.segmented import spaced
from encoderlab.text.spans import Span
from encoderlab.text.units import has_units

_nfc = partial(unicodedata.normalize, "NFC")


def clean(job: Clean) -> None:
    kept: list[Row] = []
    dropped: list[Dropped] = []
    read: list[FileRead] = []
    seen: set[tuple[str, str | None, frozenset[str]]] = set()
    spellings: dict[str, str] = {}
    for file, rows in zip(job.files, reading.read(job), strict=True):
        read.append(FileRead(name=file.name, sha256=files.sha256(file.path), rows=len(rows)))
        for raw in rows:
            row = _composed(raw) if job.composed else raw
            row = _scrubbed(row, job.boilerplate, spellings) if job.crawl else row
            if job.segmented:
                row = row.unjoined().model_copy(update={"targets": list(map(spaced, row.targets))})
            content = (row.text, row.text_pair, frozenset([*row.targets, *row.labels]))
            if not has_units(row.text):
                dropped.append(raw.dropped("empty_text"))
            elif job.crawl and content in seen:
                dropped.append(raw.dropped("duplicate"))
            else:
                seen.add(content)
                kept.append(row)
    FileRead.write_all(job.folder / "files.jsonl", read)
    Dropped.write_all(job.folder / "dropped.jsonl", dropped)
    Row.write_all(job.output, kept)


def _composed(row: Row) -> Row:
    """In NFC, with its spans moved along."""
    borders = [0, *(at for span in row.spans or [] for at in (span.start, span.end)), len(row.text)]
    pieces = [_nfc(row.text[start:end]) for start, end in pairwise(borders)]
    moved = dict(zip(borders[1:], accumulate(map(len, pieces)), strict=True))
    spans = row.spans and [
        Span(start=moved[span.start], end=moved[span.end], label=_nfc(span.label))
        for span in row.spans
    ]
    texts = {"text": "".join(pieces), "text_pair": row.text_pair and _nfc(row.text_pair)}
    return row.model_copy(update=texts | {"spans": spans, "targets": list(map(_nfc, row.targets))})


def _scrubbed(row: Row, boilerplate: list[str], spellings: dict[str, str]) -> Row:
    """Sites serve one review with and without its line breaks; its first spacing is kept."""
    text = scrub(row.text, boilerplate)
    text = spellings.setdefault(text.replace(" ", ""), text)
    targets = [target for target in map(scrub, row.targets) if target]
    pair = row.text_pair and scrub(row.text_pair, boilerplate)
    return row.model_copy(update={"text": text, "text_pair": pair, "targets": targets})
