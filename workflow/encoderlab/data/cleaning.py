"""The first step of every task: read its files and, for a crawl, clean them."""

from encoderlab import files
from encoderlab.data import reading
from encoderlab.data.rows import Dropped, FileRead, Row
from encoderlab.data.scrubbing import scrub
from encoderlab.plan.data_jobs import Clean
from encoderlab.text.units import has_units


def clean(job: Clean) -> None:
    kept: list[Row] = []
    dropped: list[Dropped] = []
    read: list[FileRead] = []
    seen: set[tuple[str, str | None, frozenset[str]]] = set()
    spellings: dict[str, str] = {}
    for file in job.files:
        rows = reading.read(job, file)
        read.append(FileRead(name=file.name, sha256=files.sha256(file.path), rows=len(rows)))
        for raw in rows:
            row = _scrubbed(raw, job.boilerplate, spellings) if job.crawl else raw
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


def _scrubbed(row: Row, boilerplate: list[str], spellings: dict[str, str]) -> Row:
    """Sites serve one review with and without its line breaks; its first spacing is kept."""
    text = scrub(row.text, boilerplate)
    text = spellings.setdefault(text.replace(" ", ""), text)
    targets = [target for target in map(scrub, row.targets) if target]
    pair = row.text_pair and scrub(row.text_pair, boilerplate)
    return row.model_copy(update={"text": text, "text_pair": pair, "targets": targets})
