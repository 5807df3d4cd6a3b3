"""Unlabelled text, streamed line by line from plain or compressed files."""

import glob
import json
import re
import unicodedata
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import datasets

from encoderlab import files
from encoderlab.downloads import hub_corpora, pinned_files
from encoderlab.errors import InputError
from encoderlab.io.roles import plain
from encoderlab.pipeline.stages.pretrain_jobs import (
    CorpusFile,
    CorpusText,
    FetchCorpus,
    TrainingText,
)
from encoderlab.text.examples import Example

_SOGOU_TEXT = re.compile(r"<(contenttitle|content)>(.*)</\1>")
_SOGOU_OTHER = re.compile(r"</?doc>|<(url|docno)>.*</\1>")
_SOGOU_PARAGRAPH = "\ue40c"
# Sogou writes Latin letters and digits at full width, and reviews do not.
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF10, 0xFF5B) if chr(code).isalnum()}


def passages(text: TrainingText) -> Iterator[str]:
    """Each line or document, in NFC and never empty."""
    found = chain(
        (e.text + "\n" + (e.text_pair or "") for e in Example.read_all(text.task))
        if text.task
        else (),
        *map(_corpus, text.corpora),
    )
    return (unicodedata.normalize("NFC", p.strip()) for p in found if p.strip())


def checksums(text: TrainingText) -> dict[str, str]:
    """Of each origin of the text, as it was planned or fetched."""
    found = {"task": files.sha256(text.task)} if text.task and text.task.is_file() else {}
    for file in text.files():
        found[file.name] = file.fetch.pin if file.fetch else str(file.sha256)
    for job in filter(FetchCorpus.is_finished, text.downloads()):
        found[job.dataset] = hub_corpora.Copied.read(job.output).sha256
    return found


def _corpus(corpus: CorpusText) -> Iterator[str]:
    size, download = 0, corpus.download()
    for passage in hub_corpora.passages(download) if download else chain(*map(_file, corpus.files)):
        size += len(passage.encode())
        if corpus.max_bytes and size > corpus.max_bytes:
            return
        yield passage


def _file(corpus: CorpusFile) -> Iterator[str]:
    path = pinned_files.verified(corpus.file)
    for number, line in _lines(path, "gb18030" if corpus.format == "sogou" else "utf-8-sig"):
        try:
            if corpus.format == "sogou":
                yield from _sogou(line)
            elif corpus.format == "jsonl":
                yield _field(line, corpus.column).encode(errors="replace").decode()
            else:
                yield line
        except ValueError as problem:
            raise InputError(f"{path}, line {number}: {problem}.") from None


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    stream = datasets.IterableDataset.from_text(glob.escape(str(path)), encoding=encoding)
    lines = (line for batch in stream.iter(batch_size=100) for line in batch["text"])
    try:
        yield from ((n, line.strip()) for n, line in enumerate(lines, 1) if line.strip())
    except UnicodeError:
        raise InputError(
            f"{path} is not text in {encoding.upper().removesuffix('-SIG')}. Save text and JSON "
            "Lines as UTF-8, and declare a Sogou dump, as it came, with 'format: sogou'."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}). Get a whole copy of it.") from None


def _field(line: str, column: str) -> str:
    try:
        row = {plain(key): value for key, value in json.loads(line).items()}
    except (ValueError, AttributeError, RecursionError):
        raise ValueError("this is no JSON object. Write one a line, or set 'format'") from None
    text = row.get(plain(column), False)
    if not isinstance(text, str | None):
        raise ValueError(f"no text under '{column}'; it has {', '.join(row)}. Set 'column'")
    return text or ""


def _sogou(line: str) -> list[str]:
    if match := _SOGOU_TEXT.fullmatch(line):
        return match[2].translate(_HALF_WIDTH).split(_SOGOU_PARAGRAPH)
    if _SOGOU_OTHER.fullmatch(line):
        return []
    raise ValueError("this is no line of a Sogou record. Mend it, or correct 'format'")
