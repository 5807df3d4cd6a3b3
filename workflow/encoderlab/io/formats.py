"""Choose the reader of a file: by its given `format`, by its content, or by its name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from encoderlab.config.schema import Format
from encoderlab.errors import InputError
from encoderlab.files import matching_files
from encoderlab.io import sniffing, tokens
from encoderlab.io.data_file import MAX_FILE_BYTES, DataFile, split_member
from encoderlab.io.declarations import declared
from encoderlab.io.parsed_rows import Parsed
from encoderlab.io.readers import (
    conll,
    delimited,
    document_folders,
    excel,
    json_rows,
    line_formats,
    parquet,
    qrels,
    rasa,
    semeval,
    webanno,
)
from encoderlab.io.roles import Roles

COLUMN = "{column}"  # in a path that stands for parallel files
TYPED = ("excel", "parquet", "json", "jsonl")  # These tell a number from a text of digits.
READERS: dict[Format, Callable[[DataFile, Roles], Parsed]] = {
    "csv": delimited.rows,
    "tsv": delimited.rows,
    "excel": excel.rows,
    "parquet": parquet.rows,
    "json": json_rows.document,
    "jsonl": json_rows.json_lines,
    "conll": conll.rows,
    "conllu": conll.rows,
    "fasttext": line_formats.fasttext,
    "label-first": line_formats.label_first,
    "lines": line_formats.text_lines,
    "uit-absa": line_formats.blocks,
    "semeval": semeval.rows,
    "rasa": rasa.rows,
    "webanno": webanno.rows,
    "qrels": qrels.rows,
    "brat": document_folders.brat,
    "folders": document_folders.class_folders,
}
_SIGNATURES: dict[bytes, Format] = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
}


def named_file(path: str, **settings: Any) -> DataFile:
    """Return the file or folder at a typed path. With {column}, each match is one column."""
    if COLUMN in path:
        found = matching_files(Path(), path).items()
        if columns := {own["column"]: DataFile(match, **settings) for match, own in found}:
            return DataFile(Path(path), parallel=columns, **settings)
    name, member = split_member(path)
    if not Path(name).exists():
        raise InputError(f"There is no file {name}. Correct the path.")
    return DataFile(Path(name), member, **settings)


def parse(file: DataFile, roles: Roles) -> Parsed:
    """Yield a file's rows, and hold only a few of them in memory at a time."""
    if file.parallel:
        yield from declared(file, line_formats.parallel(file, roles), roles)
        return
    if file.path.is_dir():
        file.format = file.format or ("brat" if any(file.path.rglob("*.ann")) else "folders")
        if file.format not in ("brat", "folders"):
            raise InputError(f"{file} is a folder. Name its files, as in {file}/*.{file.format}.")
    else:
        with file.open() as stream:
            file.format = file.format or _SIGNATURES.get(stream.read(4))
            if not file.streamed and stream.seek(MAX_FILE_BYTES) and stream.read(1):
                file.check_size(MAX_FILE_BYTES + 1)
        if file.delimiter or file.quote:
            file.format = file.format or "csv"
        file.format = file.format or sniffing.text_format(file, roles)
    rows = declared(file, READERS[file.format](file, roles), roles)
    yield from tokens.as_sentences(file, rows, roles)
