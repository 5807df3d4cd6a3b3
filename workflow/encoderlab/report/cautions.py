"""Collect what weakens a table's numbers: failed runs, the data, tokenizing and training."""

from collections.abc import Iterator

from encoderlab.data.quality.findings import MANY, NOTABLE, Finding, TokenStatistics, is_notable
from encoderlab.report.pretraining import contamination
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import ModelInput, RunEntry, TableSpec
from encoderlab.runs.results import Evaluation, Outcome, Selection

RISE = 0.5  # points of dev F1, gained in the last fifth of the epochs


def findings(spec: TableSpec, runs: list[ScoredRun]) -> list[Finding]:
    """Return a table's findings: failed runs, contamination, the data, and then the models."""
    found = []
    for entry in spec.runs:
        if entry.failure:
            text = "failed" + spec.at_lengths(entry.task, [entry.seq_len])
            gap = Finding(text=text, summary="failed", quoted=entry.failure, seq_len=entry.seq_len)
            found.append(_about(entry, entry.title, gap))
    found += contamination.findings(runs)
    checks = [task.check for task in spec.tasks if task.check and task.check.is_file()]
    found += [finding for path in checks for finding in Finding.read_all(path)]
    found += [_about(run.entry, title, finding) for run in runs for title, finding in _of_run(run)]
    return [*dict.fromkeys(found), *_unlike_machines(spec, runs)]


def _about(entry: RunEntry, title: str, finding: Finding) -> Finding:
    return finding.model_copy(update={"task": entry.task, "subject": title})


def _unlike_machines(spec: TableSpec, runs: list[ScoredRun]) -> Iterator[Finding]:
    """Report a task whose networks were timed on several machines. Baselines take no GPU."""
    text = "The models were timed on different hardware or threads"
    for task in spec.tasks:
        networks = (run for run in runs if run.entry.task == task.name and run.entry.recipe)
        if len({run.speed.machine for run in networks if run.speed}) > 1:
            yield Finding(task=task.name, text=text, summary=text)


def _of_run(run: ScoredRun) -> Iterator[tuple[str, Finding]]:
    """Yield each finding with its model's title. An ensemble adds its members that have no row."""
    entry = run.entry
    yield from ((entry.title, x) for x in _of_model(run, entry.reader, run.selection, run.test))
    if (own := run.records.documents) and is_notable(own.cut, own.documents):
        text = f"cut off {own.cut:,} of {own.documents:,} documents at length {own.seq_len}"
        share, summary = own.cut / own.documents, "cut off documents"
        yield entry.title, Finding(text=text, summary=summary, share=share, seq_len=entry.seq_len)
    if entry.speed and not run.records.timing:
        text = "could not be measured for size and speed"
        yield entry.title, Finding(text=text, summary=text, seq_len=_length(run, entry.reader))
    kept = {name for seed in run.records.provenance.settings.get("weights", []) for name in seed}
    for name, member in entry.unlisted.items():
        if name in kept:
            for finding in _of_model(run, member.reader, Selection.read(member.selection), None):
                yield f"{entry.member_titles[name]} in {entry.title}", finding


def _length(run: ScoredRun, reader: ModelInput | None) -> int | None:
    """Return the run's length, unless the model reads alike at every length."""
    return run.entry.seq_len if reader and reader.seq_lens else None


def _of_model(
    run: ScoredRun, reader: ModelInput | None, selection: Selection, test: Evaluation | None
) -> Iterator[Finding]:
    """Yield the findings on the tokens and epochs of a run's model, or of one of its members."""
    seq_len = _length(run, reader)
    if reader:
        path = reader.measurement
        measured = TokenStatistics.read(path) if path and path.is_file() else TokenStatistics()
        yield from _vocabulary(measured, run.split)
        cuts_off = reader.cuts_off or selection.settings.get("overflow") == "truncate"
        length = seq_len or reader.reading.window
        yield from _cut(test, measured if cuts_off else TokenStatistics(), length, seq_len)
    else:  # A member may have cut texts.
        yield from _cut(test, TokenStatistics(), run.entry.seq_len, run.entry.seq_len)
    trials = selection.chosen
    if count := trials[0].sampled_documents:
        sample_chose_settings = any(own.dev_is_on_sample for own in selection.trials)
        chosen = "its epoch and its settings" if sample_chose_settings else "its epoch"
        text = f"had {chosen} chosen by a search in only {count:,} of the documents"
        yield Finding(text=text, summary="had dev choose on a part of the documents")
    if rising := list(filter(_still_rising, trials)):
        text = f"still improved on dev in the last of {len(rising[0].epochs)} epochs"
        text += run.spec.at_lengths(run.entry.task, [seq_len])
        text += f", in {len(rising)} of {len(trials)} seeds" if len(trials) > 1 else ""
        yield Finding(text=text, summary="still improved on dev in the last epoch", seq_len=seq_len)


def _vocabulary(measured: TokenStatistics, split: str) -> Iterator[Finding]:
    if not (read := measured.splits.get(split)):
        text = "could not be checked for unknown tokens and cut texts"
        yield Finding(text=text, summary=text)
        return
    for verb, part, whole, noun, share in [
        ("did not know", read.unknown, read.tokens, f"{split} tokens", MANY),
        ("could not express", read.inexpressible, read.spans, f"{split} spans", NOTABLE),
    ]:
        if is_notable(part, whole, share):
            text = f"{verb} {part:,} of {whole:,} {noun}"
            yield Finding(text=text, summary=f"{verb} some {noun}", share=part / whole)


def _cut(
    test: Evaluation | None, measured: TokenStatistics, length: int, seq_len: int | None
) -> Iterator[Finding]:
    """Report truncated texts for the first of test, dev and train that has many of them."""
    counts = {"test": (test.truncated, test.examples)} if test else {}
    for split in ("dev", "train"):
        if read := measured.splits.get(split):
            counts[split] = (read.longer_than(length), read.texts)
    for split, (cut, total) in counts.items():
        if is_notable(cut, total):
            text = f"cut off {cut:,} of {total:,} {split} texts at length {length}"
            yield Finding(text=text, summary="cut off texts", share=cut / total, seq_len=seq_len)
            return


def _still_rising(trial: Outcome) -> bool:
    """Tell whether the last epoch is best, and beats the first 80% of epochs by at least RISE."""
    scores = [trial.merit(epoch.dev) for epoch in trial.epochs]
    earlier = scores[: -max(1, len(scores) // 5)]
    return bool(earlier) and trial.best_epoch == len(scores) and scores[-1] >= max(earlier) + RISE
