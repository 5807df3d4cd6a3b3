"""Draft a retrieval task from BEIR's layout or from a sheet, and choose the models to compare."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean, quantiles
from typing import Any

from encoderlab import kinds
from encoderlab.data import cleaning, labelling
from encoderlab.data.gate import FEWEST_ROWS
from encoderlab.data.reading import ReadingSettings, refusal
from encoderlab.data.splits.split_names import name_splits
from encoderlab.drafting import comparison, durations, splits
from encoderlab.drafting.comparison import Comparison, Entries
from encoderlab.drafting.detection import searches
from encoderlab.drafting.detection.survey import spread
from encoderlab.drafting.draft import Draft, file_keys
from encoderlab.drafting.durations import Machine, Work
from encoderlab.drafting.sources import Sources
from encoderlab.errors import InputError
from encoderlab.io.data_file import DataFile
from encoderlab.io.formats import named_file
from encoderlab.kinds.labelled_files import read_file
from encoderlab.retrieval import judgements, reading
from encoderlab.retrieval.documents import Document
from encoderlab.text.language import detect_language
from encoderlab.text.units import UNSPACED_LANGUAGES, unit_splitter
from encoderlab.text.wording import counted

_TUNING: dict[str, Any] = {"epochs": 2, "batch_size": 32, "learning_rates": [5e-5]}
_SAMPLED = 2000  # documents, whose lengths are measured


def draft_retrieval(
    sources: Sources, typed: splits.Parts, given: dict[str, str], flags: dict[str, Any]
) -> Draft | None:
    """Return the task, or None if the files or the options show that it is of another kind."""
    if flags.get("kind") not in (None, searches.KIND):
        return None
    is_sure, paths = "kind" in flags, typed.get("files", [])
    layout = searches.beir_layout(Path(paths[0])) if len(paths) == len(typed) == 1 else None
    parts, columns, left_out, notes = layout or {}, None, [], []
    if layout:
        texts = reading.queries([named_file(path) for path in layout["queries"]]).values()
        language = flags.get("language") or detect_language(list(texts))
    else:
        try:
            parts = (
                dict(typed)
                if is_sure and typed.keys() == {"test"}
                else splits.as_named(sources, typed)
            )
            found = sources.survey(next(iter(parts.values())), given)
        except InputError:
            if is_sure:
                raise
            return None
        sample = (
            found.strings(found.named("question") or min(found.columns)) if found.columns else []
        )
        language = flags.get("language") or detect_language(sample)
        if not (columns := searches.sheet_columns(found, given, is_sure, language)):
            return None
        unused = [name for name in found.columns if name not in columns.values()]
        if "files" in parts and "split" not in columns:
            columns.update([("split", x) for x in unused if name_splits(found.columns[x])][:1])
        left_out = [name for name in unused if name not in columns.values()]
    if "test" not in parts:  # Then dev is tested, or else train is split.
        parts |= (
            {"test": parts.pop("dev")}
            if "dev" in parts
            else {"files": parts.pop("train", parts.get("files", []))}
        )
    if (
        "test" in parts
        and "train" not in parts
        and (unused_parts := parts.pop("dev", []) + parts.pop("files", []))
    ):
        notes.append(f"{unused_parts[0]} is left out, since there is no train split.")
    keys = {
        "kind": searches.KIND,
        "language": language,
        "dataset": sources.dataset,
        "subset": sources.subset,
    }
    keys |= {part: own if own[1:] else own[0] for part, own in parts.items()}
    result = Draft(keys | {"columns": columns} | flags | sources.settings, left_out, notes)
    _read(sources, parts, result)
    return result


def _read(sources: Sources, parts: splits.Parts, result: Draft) -> None:
    """Read every file as the pipeline will, and keep a sample of the documents."""
    task = result.task
    kind, settings = kinds.get(task.kind), ReadingSettings.of(task, False, composed=True)
    queries = reading.queries([named_file(path) for path in task.queries or []])
    gold, sheets = labelling.LabellingSettings.of(task), list[DataFile]()
    for part in (part for part in parts if part not in ("documents", "queries")):
        files = [file for name in parts[part] for file, _ in sources.files(name)]
        found = [read_file(file, settings) for file in files]
        if problems := [problem for _, own in found for problem in own]:
            raise refusal(problems, choices=(x for file in files for x in file.choices))
        rows = judgements.by_query([row for own, _ in found for row in own], queries)
        kept, empty = cleaning.clean(rows, settings)
        examples, dropped = labelling.label(kept, kind.labeller(gold), gold)
        result.comments[part] = f"{len(examples):,} queries"
        result.examples += examples
        result.dropped += [row for row in [*empty, *dropped] if row.reason != "merged"]
        sheets += files
    if len(result.examples) < FEWEST_ROWS:
        raise InputError(
            f"{sheets[0]} has {len(result.examples)} queries with an answer. A comparison needs "
            f"{FEWEST_ROWS}."
        )
    if not sources.dataset:
        result.keys |= file_keys(sheets)
    wanted, ids = {key for one in result.examples for key in one.documents or {}}, set[str]()
    for key, text, _ in _documents(result, sheets):
        if key in wanted or len(ids) < _SAMPLED:
            result.documents[key] = text
        ids.add(key)
    result.document_count = len(ids)
    result.notes.append(f"Each query is searched for among {counted(len(ids), 'document')}.")


def _documents(found: Draft, sheets: list[DataFile]) -> Iterator[Document]:
    for path in (task := found.task).documents or []:
        yield from reading.documents(named_file(path, language=task.language), {})
    for file in [] if task.documents else sheets:
        yield from reading.passages(file, task.columns["text"])


def choose(found: Draft, name: str, own: dict[str, str], machine: Machine) -> Comparison:
    """Compare encoders as they are, one that is tuned, and the best of them together with BM25."""
    task, sample = found.task, spread(list(islice(found.documents.values(), _SAMPLED)))
    per_unit = 1 if task.language in UNSPACED_LANGUAGES else 1.5
    lengths = [per_unit * len(unit_splitter(task.language)(text[:2000])) for text in sample] or [1]
    seq_len = 128 if quantiles(2 * lengths, n=20)[-1] <= 128 else 256
    per_text = fmean(min(length, seq_len) for length in lengths) + 2
    stems = ["e5", "minilm"] if task.language in comparison.ENGLISH else ["multilingual"]
    encoders = own or {k: v for x in stems for k, v in comparison.sentence_encoder(x).items()}
    declared: Entries = {}
    work: dict[str, Work] = {}
    for stem, encoder in encoders.items():
        tokens = per_text * (1 if own else comparison.COSTS[stem])
        declared[model := f"{stem}-zero-shot"] = {"encoder": encoder, "method": "zero-shot"}
        work[model] = {model: machine.model_seconds(tokens * found.document_count)}
    required, folds = [*declared] if own else [*declared][-1:], comparison.folds_for(found)
    for stem in [] if task.is_test_only else own or stems[-1:]:
        tokens, epochs = per_text * (1 if own else comparison.COSTS[stem]), _TUNING["epochs"]
        seconds = machine.model_seconds(2 * tokens * len(found.examples), epochs, folds)
        seconds += (
            machine.model_seconds(tokens * found.document_count) * epochs * (1 + (folds or 0))
        )
        declared[model := f"{stem}-tuned"] = {"encoder": encoders[stem], "recipe": f"{name}-tuning"}
        work[model] = {model: seconds}
    kept = durations.within_budget(work, required)
    if not (folds or task.is_test_only):
        declared[model := f"{name}-with-bm25"] = {"method": "ensemble", "of": ["baseline", *kept]}
        work[model], kept = {model: durations.SECONDS_PER_MODEL}, [*kept, model]
    recipes = {} if task.is_test_only else {f"{name}-tuning": _TUNING}
    return Comparison(work, declared, recipes, folds, seq_len=seq_len, kept=kept)
