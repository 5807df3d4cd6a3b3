"""The job that draws from a corpus what is measured on it."""

from pathlib import Path

from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.corpora.reading import Shard, passages_of, sources
from encoderlab.text.examples import Example

SHARDS_SAMPLED = 8
CHARACTERS_FOR_TOKENIZERS = 2_000_000


class SampleCorpus(Job):
    """No tokenizer has a say in this, so all that use a corpus are measured on the same text."""

    RULE = "sample_corpus"
    AREA = "results/work/samples"
    OUTPUTS = ("held-out.jsonl", "excerpts.jsonl", "passages.jsonl")

    shards: list[Shard]

    @classmethod
    def of(cls, name: str, shards: list[Shard]) -> "SampleCorpus":
        """Sample shards that are spread evenly over the corpus."""
        count = min(SHARDS_SAMPLED, len(shards))
        return cls(name=name, shards=[shards[len(shards) * at // count] for at in range(count)])

    @property
    def held_out(self) -> Path:
        """Return the file of the passages that pretraining does not learn from."""
        return self.outputs[0]

    @property
    def excerpts(self) -> Path:
        """Return the file of the short texts on which encoders are validated."""
        return self.outputs[1]

    @property
    def passages(self) -> Path:
        """Return the file of the passages on which tokenizers are compared."""
        return self.outputs[2]

    def inputs(self) -> Inputs:
        return {"text": sources(self.shards)}

    def work(self, site: Site) -> Work:
        return Work(1500, 1, demands.READING * sum(shard.megabytes() for shard in self.shards))

    def run(self) -> None:
        from encoderlab.corpora import sampling

        drawn = sampling.sample(passages_of(self.shards))
        texts = [one.text for one in drawn]
        for path, own in {
            self.passages: sampling.starts(texts, CHARACTERS_FOR_TOKENIZERS),
            self.excerpts: sampling.excerpts(texts),
            self.held_out: sampling.held_out(drawn),
        }.items():
            Example.write_all(path, (Example(id=str(at), text=x) for at, x in enumerate(own)))
