"""The job that writes audit.html."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from encoderlab import files
from encoderlab.config.schema import SplitName
from encoderlab.data.audit import SHOWN, AuditReport
from encoderlab.data.findings import MANY, TokenStatistics, is_notable
from encoderlab.data.rows import Dropped
from encoderlab.pipeline.stages.audit_jobs import AuditPage, ModelInput
from encoderlab.progress import say
from encoderlab.report import html, token_statistics

LABELS_SHOWN = 200


def audit_page(job: AuditPage) -> None:
    audit = AuditReport.read(job.folder / "audit.json")
    splits = {split: job.folder / f"{split}.jsonl" for split in audit.splits}
    keys = [reader.model_dump_json(exclude={"title"}) for reader in job.readers]
    distinct = dict(zip(keys, job.readers, strict=True))  # models often share a tokenizer
    by_key = {key: _measured(reader, splits) for key, reader in distinct.items()}
    found = [(reader, by_key[key]) for reader, key in zip(job.readers, keys, strict=True)]
    warnings = [line for reader, measured in found for line in _findings(reader, measured)]
    dropped = defaultdict(list)
    for row in Dropped.read_all(job.folder / "dropped.jsonl"):
        dropped[row.reason].append(row)
    totals = sum((Counter(split.labels) for split in audit.splits.values()), Counter[str]())
    page = html.render(
        "audit.html",
        job=job,
        audit=audit,
        findings=[*(line[0].upper() + line[1:] for line in audit.findings), *warnings],
        labels=[label for label, _ in totals.most_common(LABELS_SHOWN)],
        readings=found,
        quantiles=token_statistics.quantiles,
        most=token_statistics.MOST_EXAMPLES,
        dropped={reason: rows[:SHOWN] for reason, rows in sorted(dropped.items())},
    )
    files.write_lines(job.output, [page])
    for line in warnings:
        say(f"{job.name}: {line}")


def _measured(reader: ModelInput, splits: dict[SplitName, Path]) -> TokenStatistics:
    if reader.measurement and not reader.obstacle:
        return TokenStatistics.read(reader.measurement)
    return token_statistics.measured(reader, splits)


def _findings(reader: ModelInput, found: TokenStatistics) -> Iterator[str]:
    if found.obstacle:
        return
    test, whole, title = found.splits["test"], found.whole, reader.title
    if is_notable(test.unknown, test.tokens, MANY):
        yield f"{title} does not know {test.unknown / test.tokens:.1%} of the test split's tokens."
    if is_notable(whole.inexpressible, whole.spans):
        yield f"{title} cannot express {whole.inexpressible / whole.spans:.1%} of the spans."
    for length in reader.seq_lens:
        if reader.cuts_off and is_notable(count := whole.longer_than(length), whole.texts):
            yield f"{title} cuts off {count / whole.texts:.1%} of the texts at {length}."
