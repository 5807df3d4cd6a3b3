"""Plan the jobs that read a corpus into shards, and those that clean, sample and search them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from encoderlab.config.schema import FILE_KEYS, Catalogue, Corpus
from encoderlab.corpora.audit import Cleaning
from encoderlab.files import files_of, slug
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning.input_files import Locator
from encoderlab.pipeline.resources.demands import TEXT_PER_FILE_BYTE
from encoderlab.pipeline.stages.corpora.cleaning import (
    FindDuplicates,
    PublishCorpus,
    ScreenShard,
    WriteShard,
)
from encoderlab.pipeline.stages.corpora.packing import Pack, PackShard, PlannedCorpus
from encoderlab.pipeline.stages.corpora.reading import CorpusFile, ReadCorpus, Shard
from encoderlab.pipeline.stages.corpora.sampling import SampleCorpus
from encoderlab.pipeline.stages.corpora.searching import SHARDS_PER_SEARCH, SearchShards
from encoderlab.pipeline.stages.downloading import InputFile
from encoderlab.pipeline.stages.pretrained.training_text import CorpusText, TrainingText

# Shards are small, so that a few cores have work. They grow where a cluster would get too many.
SHARD_BYTES, MOST_SHARD_BYTES, MANY_SHARDS = 32_000_000, 256_000_000, 512
SHARDS_OF_UNKNOWN_SIZE = 8  # for a download, whose size must not change the plan once it is known
_JSON_LINES = {".jsonl", ".ndjson", ".json"}
_TABLES = {".csv", ".tsv", ".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst", ".zip", ".parquet", ".xlsx", ".xlsm", ".xlsb", ".ods"}


class CorpusPlanner:
    """The shards of a corpus depend on its entry and its files, and never on the machine."""

    def __init__(self, catalogue: Catalogue, locator: Locator) -> None:
        self._catalogue, self._locator = catalogue, locator
        self.text = cache(self._text)
        self._posted: set[str] = set()  # A table plans an encoder again for each of its cells.
        self._packed: dict[str, Pack] = {}

    def _text(self, name: str) -> CorpusText:
        corpus = self._catalogue.corpora[name]
        files = self._locator.locate(corpus.files or [], f"corpora.{name}.files")
        keys = corpus.model_dump(include={*FILE_KEYS} - {"format"}, exclude_defaults=True)
        text = CorpusText(
            files=[
                CorpusFile(file=file, format=format, column=corpus.column, keys=keys)
                for file, format in zip(files, _formats(corpus, files), strict=True)
            ],
            title=corpus.title or name,
            **corpus.model_dump(include={"dataset", "subset", "column", "max_bytes", "language"}),
        )
        shards, cleaning = list(_raw_shards(text)), None
        if corpus.clean:
            cleaning = Cleaning(language=str(corpus.language), min_words=corpus.min_words)
            shards = [Shard(source=job.output) for job in _cleaned(name, text, shards, cleaning)]
        return text.model_copy(update={"shards": shards, "cleaning": cleaning})

    def view(self, name: str) -> PublishCorpus:
        text = self.text(name)
        paths = [shard.source for shard in text.shards]
        if not text.cleaning:
            jobs = (WriteShard(name=_name(text, at), shard=x) for at, x in enumerate(text.shards))
            paths = [post(job).output for job in jobs]
        return PublishCorpus(name=name, shards=paths, cleaning=text.cleaning)

    def sample(self, text: CorpusText) -> SampleCorpus:
        return post(SampleCorpus.of(text.label, text.shards))

    def packed(self, job: Pack) -> Pack:
        """Plan the packing of each shard, and return the job with the list of those."""
        if job.key not in self._packed:
            sources = job.text.sources()
            held_out = [self.sample(source).held_out for source in sources]
            same = job.model_dump(include={"tokenizer", "corrected"})
            same |= {"exclude": job.text.exclude, "held_out": held_out}
            corpora = [
                PlannedCorpus(
                    shards=[
                        post(PackShard(name=_name(source, at), shard=shard, **same)).output
                        for at, shard in enumerate(source.shards)
                    ],
                    held_out=own,
                )
                for source, own in zip(sources, held_out, strict=True)
            ]
            self._packed[job.key] = post(job.changed(corpora=corpora))
        return self._packed[job.key].changed(text=job.text)

    def searches(self, text: TrainingText, splits: Mapping[str, Path]) -> list[Path]:
        """Plan the search of a text's corpora. What a task shares with itself is in its audit."""
        if not (
            sought := {name: path for name, path in splits.items() if path not in text.exclude}
        ):
            return []
        jobs = [
            SearchShards(
                name=_name(corpus, at),
                shards=corpus.shards[at : at + SHARDS_PER_SEARCH],
                exclude=text.exclude,
                splits=sought,
            )
            for corpus in text.corpora
            for at in range(0, len(corpus.shards), SHARDS_PER_SEARCH)
        ]
        self._posted |= {post(job).key for job in jobs if job.key not in self._posted}
        return [job.output for job in jobs]


def _name(text: CorpusText, shard: int) -> str:
    return f"{text.label}/{shard:05}"


def _formats(corpus: Corpus, files: Sequence[InputFile]) -> Iterator[str]:
    """Yield how each file is read. One that nothing marks as a table has a passage a line."""
    suffixes = [
        {x.lower() for x in [*file.path.suffixes, *Path(file.name).suffixes]} for file in files
    ]
    is_column_unused = corpus.column != "text" and not any(
        x & (_JSON_LINES | _TABLES) for x in suffixes
    )
    has_table_keys = corpus.header or corpus.delimiter or corpus.rows or corpus.where
    for file, own in zip(files, suffixes, strict=True):
        is_table = own & _TABLES or is_column_unused or has_table_keys or file.path.is_dir()
        yield corpus.format or ("jsonl" if own & _JSON_LINES else "auto" if is_table else "text")


def _raw_shards(text: CorpusText) -> Iterator[Shard]:
    """Yield the shards of a corpus as it is read. Small files share a job, and a shard."""
    sizes = [_size(part.file) for part in text.files]
    total = min(sum(sizes) if sizes else math.inf, text.max_bytes or math.inf)
    known = sum(filter(math.isfinite, sizes)) if math.isinf(total) else total
    target = SHARD_BYTES
    while known > MANY_SHARDS * target and target < MOST_SHARD_BYTES:
        target *= 2
    groups = (
        [(text.files, total)] if text.max_bytes or not sizes else _groups(text.files, sizes, target)
    )
    for files, size in groups:
        reading = text.download() or ReadCorpus(
            name=slug(files[0].file.name), files=files, max_bytes=text.max_bytes
        )
        source = post(reading).output
        parts = SHARDS_OF_UNKNOWN_SIZE if math.isinf(size) else max(1, math.ceil(size / target))
        yield from (Shard(source=source, part=part, parts=parts) for part in range(parts))


def _groups(
    files: Sequence[CorpusFile], sizes: Sequence[float], target: int
) -> list[tuple[list[CorpusFile], float]]:
    groups: list[tuple[list[CorpusFile], float]] = []
    for file, size in zip(files, sizes, strict=True):
        own, total = groups.pop() if groups and groups[-1][1] + size <= target else ([], 0)
        own.append(file)
        groups.append((own, total + size))
    return groups


def _size(file: InputFile) -> float:
    """Estimate the bytes of text in a file. A download may have any size."""
    if file.fetch:
        return math.inf
    factor = TEXT_PER_FILE_BYTE if file.path.suffix.lower() in _COMPRESSED else 1
    return factor * sum(path.stat().st_size for path in files_of(file.path))


def _cleaned(
    name: str, text: CorpusText, shards: list[Shard], cleaning: Cleaning
) -> list[WriteShard]:
    screens = [
        post(ScreenShard(name=_name(text, at), corpus=name, shard=shard, cleaning=cleaning))
        for at, shard in enumerate(shards)
    ]
    found = post(FindDuplicates(name=text.label, signatures=[job.outputs[1] for job in screens]))
    return [
        post(WriteShard(name=_name(text, at), shard=shard, duplicates=found.output, index=at))
        for at, shard in enumerate(shards)
    ]
