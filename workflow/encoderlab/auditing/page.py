"""The job that writes audit.html."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from encoderlab import files, pages
from encoderlab.auditing import readings
from encoderlab.auditing.readings import Measured
from encoderlab.data.audit import SHOWN, Report
from encoderlab.data.rows import Dropped
from encoderlab.errors import InputError
from encoderlab.plan.audit_jobs import AuditPage, Reader
from encoderlab.progress import say
from encoderlab.text.examples import Example

LABELS_SHOWN = 200
NOTABLE = 0.05  # a share of tokens, spans or texts that is worth a line at the top


def audit_page(job: AuditPage) -> None:
    audit = Report.read(job.folder / "audit.json")
    splits = [readings.sample(Example.read_all(job.folder / f"{s}.jsonl")) for s in audit.splits]
    keys = [reader.model_dump_json(exclude={"title"}) for reader in job.readers]
    distinct = dict(zip(keys, job.readers, strict=True))  # models often share a tokenizer
    by_key = {key: _measured(reader, splits) for key, reader in distinct.items()}
    found = [(reader, by_key[key]) for reader, key in zip(job.readers, keys, strict=True)]
    warnings = [line for reader, measured in found for line in _findings(reader, measured)]
    dropped = defaultdict(list)
    for row in Dropped.read_all(job.folder / "dropped.jsonl"):
        dropped[row.reason].append(row)
    totals = sum((Counter(split.labels) for split in audit.splits.values()), Counter[str]())
    page = pages.render(
        "audit.html",
        job=job,
        audit=audit,
        findings=[*(line[0].upper() + line[1:] for line in audit.findings), *warnings],
        labels=[label for label, _ in totals.most_common(LABELS_SHOWN)],
        readings=found,
        most=readings.MOST_EXAMPLES,
        dropped={reason: rows[:SHOWN] for reason, rows in sorted(dropped.items())},
    )
    files.write_lines(job.output, [page])
    for line in warnings:
        say(f"{job.name}: {line}")


def _measured(reader: Reader, splits: list[list[Example]]) -> Measured | str:
    """An encoder that cannot be had costs its own row, not the page."""
    try:
        return reader.obstacle or readings.measure(reader, splits)
    except InputError as error:
        return str(error)


def _findings(reader: Reader, found: Measured | str) -> Iterator[str]:
    if isinstance(found, str):
        return
    unknown, tokens = found.unknown[-1]
    if unknown > NOTABLE * tokens:
        yield f"{reader.title} does not know {unknown / tokens:.1%} of the test split's tokens."
    if found.inexpressible > NOTABLE / 5 * found.spans:
        yield f"{reader.title} cannot express {found.inexpressible / found.spans:.1%} of the spans."
    for length, count in found.longer.items():
        if reader.cuts_off and count > NOTABLE * found.texts:
            yield f"{reader.title} cuts off {count / found.texts:.1%} of the texts at {length}."
