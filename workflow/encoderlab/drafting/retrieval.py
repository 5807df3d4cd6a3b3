"""Draft a retrieval task from BEIR's layout or from a sheet, and choose the models to compare."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import fmean, quantiles
from typing import Any, NamedTuple

from encoderlab import kinds
from encoderlab.data import cleaning, labelling
from encoderlab.data.gate import FEWEST_ROWS
from encoderlab.data.reading import ReadingSettings, refusal
from encoderlab.data.splits.split_names import name_splits
from encoderlab.drafting import comparison, durations, splits
from encoderlab.drafting.comparison import Comparison, Entries
from encoderlab.drafting.detection import searches
from encoderlab.drafting.detection.survey import spread, survey_start
from encoderlab.drafting.draft import Draft, file_keys
from encoderlab.drafting.durations import Machine, Work
from encoderlab.drafting.sources import Sources
from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.formats import named_file
from encoderlab.io.headers import NAMES
from encoderlab.io.roles import Roles, plain
from encoderlab.kinds.labelled_files import read_file
from encoderlab.retrieval import judgements, reading
from encoderlab.retrieval.documents import Document
from encoderlab.text.language import detect_language
from encoderlab.text.units import ENGLISH, UNSPACED_LANGUAGES, unit_splitter
from encoderlab.text.wording import counted

_TUNING: dict[str, Any] = {"epochs": 2, "batch_size": 32, "learning_rates": [5e-5]}
_FIRST_ROWS = 50
_SAMPLED = 2000  # documents, whose lengths are measured


class _Found(NamedTuple):
    parts: splits.Parts  # with any `documents` and `queries`
    language: str
    columns: dict[str, str] | None = None
    left_out: list[str] = []
    queries: dict[str, str] = {}  # the text of each, by its id


def draft_retrieval(
    sources: Sources, typed: splits.Parts, given: dict[str, str], flags: dict[str, Any]
) -> Draft | None:
    """Return the task, or None if the files or the options show that it is of another kind."""
    options_name_kind_or_columns = "kind" in flags or given.keys() - {"split", "group"}
    if options_name_kind_or_columns and flags.get("kind") != searches.KIND:
        return None
    if not (found := _beir(typed, flags) or _sheet(sources, typed, given, flags)):
        return None
    parts, notes = dict(found.parts), []
    if "test" not in parts and "dev" in parts:
        parts["test"] = parts.pop("dev")
    elif "test" not in parts and "train" in parts:
        parts["files"] = parts.pop("train")
    for part in ("files", "dev") if "train" not in parts else ("files",):
        if "test" in parts and part in parts:
            notes.append(f"{parts.pop(part)[0]} is left out, since it is neither train nor test.")
    keys: dict[str, Any] = {"kind": searches.KIND, "language": found.language}
    keys |= {"dataset": sources.dataset, "subset": sources.subset}
    keys |= {part: own if own[1:] else own[0] for part, own in parts.items()}
    keys |= {"columns": found.columns} | flags | sources.settings
    _read(sources, parts, found.queries, result := Draft(keys, found.left_out, notes))
    return result


def has_questions(sources: Sources, typed: splits.Parts) -> bool:
    """Tell from its first rows whether the first file has a column that is named for questions."""
    with suppress(InputError):
        names = next(iter(splits.as_named(sources, typed).values()))
        file = sources.files(names[0])[0][0]
        rows = islice(formats.parse(file, Roles()), _FIRST_ROWS)
        return bool(survey_start(file, rows).named("question"))
    return False


def hints(found: Draft) -> list[str]:
    """Mention retrieval where a task of another kind reads a question and a second text."""
    columns = found.task.columns
    has_question = "text_pair" in columns and plain(columns.get("text", "")) in NAMES["question"]
    hint = "To find each question's answer among all of them, add --kind retrieval."
    return [hint] if has_question else []


def _beir(typed: splits.Parts, flags: dict[str, Any]) -> _Found | None:
    paths = typed.get("files", [])
    if not (len(paths) == len(typed) == 1 and (parts := searches.beir_layout(Path(paths[0])))):
        return None
    queries = reading.queries([named_file(path) for path in parts["queries"]])
    language = flags.get("language") or detect_language(list(queries.values()))
    return _Found(parts, language, queries=queries)


def _sheet(
    sources: Sources, typed: splits.Parts, given: dict[str, str], flags: dict[str, Any]
) -> _Found | None:
    is_sure = "kind" in flags
    if not (is_sure or has_questions(sources, typed)):
        return None
    try:
        parts = typed if is_sure and typed.keys() == {"test"} else splits.as_named(sources, typed)
        found = sources.survey(next(iter(parts.values())), given)
    except InputError:
        if is_sure:
            raise
        return None
    query = found.find(given.get("question", "")) or found.named("question")
    language = flags.get("language") or detect_language(found.strings(query) if query else [])
    if not (is_sure or searches.is_sheet(found, language)):
        return None
    columns = searches.sheet_columns(found, given)
    unused = [name for name in found.columns if name not in columns.values()]
    if "files" in parts and "split" not in columns:
        columns.update([("split", x) for x in unused if name_splits(found.columns[x])][:1])
    return _Found(parts, language, columns, [x for x in unused if x not in columns.values()])


def _read(sources: Sources, parts: splits.Parts, queries: dict[str, str], result: Draft) -> None:
    """Read every file as the pipeline will, and keep a sample of the documents."""
    task = result.task
    kind, settings = kinds.get(task.kind), ReadingSettings.of(task, False, composed=True)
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
    for key, text, *_ in _documents(result, sheets):
        if key in wanted or len(ids) < _SAMPLED:
            result.documents[key] = text
        ids.add(key)
    result.document_count = len(ids)
    result.notes.append(f"Each query is searched for among {counted(len(ids), 'document')}.")


def _documents(found: Draft, sheets: list[DataFile]) -> Iterator[Document]:
    for path in (task := found.task).documents or []:
        yield from reading.documents(named_file(path, language=task.language), {})
    for file in [] if task.documents else sheets:
        yield from judgements.passages(file, task.columns)


def choose(found: Draft, name: str, own: dict[str, str], machine: Machine) -> Comparison:
    """Compare encoders as they are, one that is tuned, and the best of them together with BM25."""
    task, sample = found.task, spread(list(islice(found.documents.values(), _SAMPLED)))
    per_unit = 1 if task.language in UNSPACED_LANGUAGES else 1.5
    lengths = [per_unit * len(unit_splitter(task.language)(text[:2000])) for text in sample] or [1]
    seq_len = 128 if quantiles(2 * lengths, n=20)[-1] <= 128 else 256
    per_text = fmean(min(length, seq_len) for length in lengths) + 2
    stems = ["e5", "minilm"] if task.language in ENGLISH else ["multilingual"]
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
        indexings = epochs * (1 + (folds or 0))
        seconds += machine.model_seconds(indexings * tokens * found.document_count)
        declared[model := f"{stem}-tuned"] = {"encoder": encoders[stem], "recipe": f"{name}-tuning"}
        work[model] = {model: seconds}
    kept = durations.within_budget(work, required)
    if not (folds or task.is_test_only):
        declared[model := f"{name}-with-bm25"] = {"method": "ensemble", "of": ["baseline", *kept]}
        work[model], kept = {model: durations.SECONDS_PER_MODEL}, [*kept, model]
    recipes = {} if task.is_test_only else {f"{name}-tuning": _TUNING}
    return Comparison(work, declared, recipes, folds, seq_len=seq_len, kept=kept)
