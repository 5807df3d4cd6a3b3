"""The jobs that measure encoders and tokenizers on shared texts, so that they can be compared."""

from pathlib import Path

from encoderlab.corpora.sightings import seen_rows
from encoderlab.downloads import hub_models
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.corpora.sampling import CHARACTERS_FOR_TOKENIZERS
from encoderlab.pipeline.stages.downloading import checkpoint_inputs, pinned
from encoderlab.progress import say
from encoderlab.runs.pretraining import VALIDATION, Validation
from encoderlab.text.examples import Example

TOKENS_READ = 1_000_000  # for about 200 excerpts, since each token is predicted in its own pass


class Validate(Job):
    """This is a job of its own, so that adding the key trains nothing again."""

    RULE = "validate"
    AREA = "results/work/validations"
    OUTPUTS = (VALIDATION,)

    encoder: EncoderFiles
    corpus: str  # its title
    excerpts: Path
    searches: list[Path]  # for the excerpts, in what the encoder has learned from

    def inputs(self) -> Inputs:
        encoder = checkpoint_inputs(self.encoder)
        return {"encoder": encoder, "excerpts": [self.excerpts], "searches": self.searches}

    def work(self, site: Site) -> Work:
        folder = self.inputs()["encoder"][0].parent
        size = demands.megabytes(*folder.glob("*.safetensors"))  # Two FLOPs for four bytes.
        seconds = TOKENS_READ * size * 1e6 / 2 / demands.FLOPS_PER_CORE
        return demands.transformer_work(site, 2500 + round(2 * size), seconds)

    def run(self) -> None:
        from encoderlab.pretrain.pseudo_likelihood import bits_per_byte
        from encoderlab.pretrain.tokenizer_statistics import measure

        if not (texts := [one.text for one in Example.read_all(self.excerpts)]):
            raise InputError(f"encoders.{self.name}: its 'validation' corpus has no text.")
        loss, tokenizer = bits_per_byte(self.encoder, texts)
        found = Validation(
            corpus=self.corpus,
            excerpts=len(texts),
            bits_per_byte=round(loss, 4),
            seen=sum(len(seen.rows) for seen in seen_rows(self.searches).values()),
            tokenizer=measure(tokenizer, texts),
        )
        found.write(self.output)
        say(f"{self.name}: {found.summary()}")


class MeasureTokenizer(Job):
    RULE = "measure_tokenizer"
    AREA = "results/work/tokenizer-statistics"
    OUTPUTS = ("statistics.json",)

    tokenizer: EncoderFiles
    examples: Path

    def inputs(self) -> Inputs:
        return {"tokenizer": checkpoint_inputs(self.tokenizer), "examples": [self.examples]}

    def run(self) -> None:
        from encoderlab.corpora.sampling import starts
        from encoderlab.encoders.tokenization import load_tokenizer
        from encoderlab.pretrain.tokenizer_statistics import measure

        tokenizer = load_tokenizer(hub_models.folder_of(pinned(self.tokenizer)), self.tokenizer)
        texts = (x for one in Example.read_all(self.examples) for x in (one.text, one.second_text))
        measure(tokenizer, starts(filter(None, texts), CHARACTERS_FOR_TOKENIZERS)).write(
            self.output
        )
