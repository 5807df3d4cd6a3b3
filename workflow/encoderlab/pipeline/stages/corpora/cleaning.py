"""The jobs behind `clean: true`: screen each shard, find duplicates, and write what is left."""

from itertools import repeat
from pathlib import Path
from typing import Annotated

from encoderlab import files
from encoderlab.corpora.audit import KEPT, Cleaning, CorpusAudit
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED, Record
from encoderlab.pipeline.job import Inputs, Job, NamedJob
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.corpora.reading import Shard
from encoderlab.progress import say


class ScreenShard(Job):
    """Apply the rules of quality and language to a shard, and sign the passages that pass."""

    RULE = "screen_shard"
    AREA = "results/work/screened"
    OUTPUTS = ("verdicts.bin", "signatures.bin")

    corpus: Annotated[str, UNKEYED]
    shard: Shard
    cleaning: Cleaning

    def inputs(self) -> Inputs:
        return {"text": [self.shard.source]}

    def work(self, site: Site) -> Work:
        return Work(1500, 1, demands.SCREENING * self.shard.megabytes())

    def run(self) -> None:
        from encoderlab.corpora import cleaning

        try:
            cleaning.screen(self.shard.passages(), self.cleaning, self.folder)
        except InputError as error:
            raise InputError(f"corpora.{self.corpus}: {error}") from None


class Screened(Record):
    folders: list[Path]


class FindDuplicates(Job):
    """Pair the passages that may be twins. This reads the signatures of all shards, and no text."""

    RULE = "find_duplicates"
    AREA = "results/work/duplicates"
    OUTPUTS = ("shards.json",)

    signatures: list[Path]

    def inputs(self) -> Inputs:
        return {"signatures": self.signatures}

    def work(self, site: Site) -> Work:
        return Work(1000, 1, demands.SORTING * demands.megabytes(*self.signatures))

    def run(self) -> None:
        from encoderlab.corpora import duplicates

        duplicates.find_candidates(self.signatures, self.folder)
        Screened(folders=[path.parent for path in self.signatures]).write(self.output)


class WriteShard(Job):
    """Write the passages of a shard that cleaning keeps, or all if its corpus is not cleaned."""

    RULE = "write_shard"
    AREA = "results/work/corpus-shards"
    OUTPUTS = ("text.jsonl.gz", "audit.json")

    shard: Shard
    duplicates: Path | None = None
    index: int = 0  # of the shard in its corpus

    def inputs(self) -> Inputs:
        return {"text": [self.shard.source], "duplicates": [*filter(None, [self.duplicates])]}

    def work(self, site: Site) -> Work:
        return Work(1500, 1, demands.READING * self.shard.megabytes())

    def run(self) -> None:
        from encoderlab.corpora import cleaning

        judged = zip(self.shard.passages(), repeat(KEPT))
        if self.duplicates:
            folders = Screened.read(self.duplicates).folders
            verdicts = cleaning.final_verdicts(self.index, folders, self.duplicates.parent)
            judged = zip(self.shard.passages(), verdicts, strict=True)
        cleaning.write_kept(judged, self.shard.unread(), self.output).write(self.outputs[1])


class PublishCorpus(NamedJob):
    """Put a corpus's text under its plain name, with a page on what each step has removed."""

    RULE = "publish_corpus"
    AREA = "results/corpora"
    OUTPUTS = ("audit.html", "audit.json")

    shards: list[Path]  # the text of each
    cleaning: Cleaning | None = None

    def inputs(self) -> Inputs:
        return {"shards": self.shards}

    def is_current(self) -> bool:
        return super().is_current() and all(map(Path.is_file, self._links()))

    def run(self) -> None:
        from encoderlab.report import html

        for old in {*self.folder.glob(f"{'[0-9]' * 5}.jsonl.gz")} - {*self._links()}:
            old.unlink()
        for path, source in self._links().items():
            files.link(source, path)
        audits = (CorpusAudit.read(x.with_name(WriteShard.OUTPUTS[1])) for x in self.shards)
        (audit := CorpusAudit.merged(audits)).write(self.outputs[1])
        page = html.render("corpus.html", name=self.name, audit=audit, cleaning=self.cleaning)
        files.write_lines(self.output, [page])
        say(f"{self.name}: {audit.summary()} See {self.output}.")

    def _links(self) -> dict[Path, Path]:
        return {self.folder / f"{at:05}.jsonl.gz": path for at, path in enumerate(self.shards)}
