"""The jobs that turn an encoder's text into token ids on disk."""

import json
from pathlib import Path
from typing import Annotated

from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.files import UNKEYED, Record, text_of
from encoderlab.pipeline.job import Correctable, Inputs, short_hash
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.corpora.reading import Shard, excluding
from encoderlab.pipeline.stages.downloading import checkpoint_inputs, pinned
from encoderlab.pipeline.stages.pretrained.training_text import TrainingText
from encoderlab.pretrain.packed import TOKENS, Packed, PackedCorpus, PackedShard
from encoderlab.progress import say
from encoderlab.text.examples import Example


class PackShard(Correctable):
    """Tokenize a shard, without what is excluded or held out."""

    RULE = "pack_shard"
    AREA = "results/work/tokens"
    OUTPUTS = ("shard.json", TOKENS)

    shard: Shard
    tokenizer: EncoderFiles
    exclude: list[Path] = []
    held_out: list[Path]  # of all the encoder's corpora, since one may repeat another

    def inputs(self) -> Inputs:
        return {
            "text": [self.shard.source],
            "tokenizer": checkpoint_inputs(self.tokenizer),
            "left_out": [*self.exclude, *self.held_out],
        }

    def work(self, site: Site) -> Work:
        memory = 2000 + round(40 * demands.megabytes(*self.exclude))
        return Work(memory, demands.few_threads(site), demands.TOKENISING * self.shard.megabytes())

    def run(self) -> None:
        from encoderlab.pretrain import packing

        tokenizer = packing.encoder_tokenizer(pinned(self.tokenizer))
        held_out = [one.text for path in self.held_out for one in Example.read_all(path)]
        packing.pack(
            self.shard.passages(),
            lambda passages: excluding(passages, self.exclude),
            held_out,
            tokenizer,
            self.folder / TOKENS,
        ).write(self.output)


class PlannedCorpus(Record):
    shards: list[Path]  # the outputs of the jobs that pack them
    held_out: Path


class Pack(Correctable):
    """List the packed shards of all corpora.

    An encoder's hash holds this job's. So it says which text is packed, and not in which shards.
    """

    RULE = "pack"
    AREA = "results/work/packed"
    OUTPUTS = ("tokens.json",)

    tokenizer: EncoderFiles
    text: TrainingText
    exclude: list[Path] = []  # the text's, which is hashed here
    corpora: Annotated[list[PlannedCorpus], UNKEYED] = []  # in the order of the text

    def inputs(self) -> Inputs:
        shards = [path for corpus in self.corpora for path in corpus.shards]
        return {
            "shards": [*shards, *(path.with_name(TOKENS) for path in shards)],
            "held_out": [corpus.held_out for corpus in self.corpora],
        }

    def is_stale(self) -> bool:
        if not self.is_finished():
            return False
        is_as_planned = self._plan() in text_of(self.output)
        return not (is_as_planned and all(map(Path.is_file, self.needs())))

    def tokens(self) -> int:
        """Return the number of tokens, or 0 while that is not known."""
        return int(json.loads(self.output.read_bytes())["tokens"]) if self.is_finished() else 0

    def run(self) -> None:
        corpora = [
            PackedCorpus(shards=list(map(PackedShard.read, own.shards)), held_out=own.held_out)
            for own in self.corpora
        ]
        for source, corpus in zip(self.text.sources(), corpora, strict=True):
            if not any(shard.passages + shard.excluded + shard.withheld for shard in corpus.shards):
                raise source.has_no_text()
        tokens = sum(corpus.count("tokens") for corpus in corpora)
        Packed(plan=self._plan(), tokens=tokens, corpora=corpora).write(self.output)
        for source, corpus in zip(self.text.sources(), corpora, strict=True):
            say(f"{source.title}: {corpus.summary()}")

    def _plan(self) -> str:
        return short_hash(list(map(str, self.needs())))
