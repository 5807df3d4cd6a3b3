"""The jobs that put what was pretrained under its plain name, for use without this pipeline."""

from pathlib import Path

from encoderlab import files
from encoderlab.pipeline.job import Inputs, NamedJob
from encoderlab.pipeline.stages.pretrained.pretraining import Pretrain, TrainTokenizer, TrainVectors
from encoderlab.runs.pretraining import ENCODERS, SNAPSHOTS, VALIDATION


class Publish(NamedJob):
    source: Path  # the folder of the job that made it

    def inputs(self) -> Inputs:
        return {"source": [self.source / name for name in self.OUTPUTS]}

    def run(self) -> None:
        for name in self.OUTPUTS:
            files.copy(self.source / name, self.folder / name)


class PublishVectors(Publish):
    RULE = "publish_vectors"
    AREA = "results/vectors"
    OUTPUTS = TrainVectors.OUTPUTS


class PublishTokenizer(Publish):
    RULE = "publish_tokenizer"
    AREA = "results/tokenizers"
    OUTPUTS = TrainTokenizer.OUTPUTS


class PublishEncoder(Publish):
    RULE = "publish_encoder"
    AREA = ENCODERS.as_posix()
    OUTPUTS = Pretrain.OUTPUTS

    validation: Path | None = None

    def inputs(self) -> Inputs:
        return super().inputs() | {"validation": [*filter(None, [self.validation])]}

    def run(self) -> None:
        for name in (VALIDATION, SNAPSHOTS):  # These may be those of an earlier config.
            files.remove(self.folder / name)
        files.link_all(self.source / SNAPSHOTS, self.folder / SNAPSHOTS)
        if self.validation:
            files.copy(self.validation, self.folder / VALIDATION)
        super().run()
