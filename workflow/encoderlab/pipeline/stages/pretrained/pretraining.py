"""The jobs that learn from unlabelled text."""

import os
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from encoderlab import files, stopping
from encoderlab.config.schema import Pretraining, Vectors
from encoderlab.downloads import hub_models
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED
from encoderlab.pipeline import kept_outputs
from encoderlab.pipeline.job import RESUME_STATE, Correctable, Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import TOKENISING, Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.corpora.packing import Pack
from encoderlab.pipeline.stages.downloading import checkpoint_inputs, pinned
from encoderlab.pipeline.stages.pretrained.training_text import CorpusText, TrainingText
from encoderlab.pretrain import CPU_TOKENS_PER_PASS
from encoderlab.pretrain.packed import Packed
from encoderlab.progress import say
from encoderlab.runs.events import TENSORBOARD
from encoderlab.runs.pretraining import CURVE, REPORT, SNAPSHOTS, CorpusUse, PretrainingReport

if TYPE_CHECKING:
    from encoderlab.pretrain.blocks import CorpusTokens
    from encoderlab.pretrain.masked_lm import PretrainingLoop
    from encoderlab.pretrain.processes import Processes

HELD_OUT_MARK = "held-out.txt"  # a side file that no release before 0.4.0 has written


class TrainVectors(Job):
    RULE = "word2vec"
    AREA = "results/work/vectors"
    OUTPUTS = ("vectors.bin",)

    language: str
    settings: Vectors
    task_text: Path | None = None
    corpora: list[CorpusText] = []
    excluded_tasks: list[str] = []
    exclude: Annotated[list[Path], UNKEYED] = []

    @property
    def text(self) -> TrainingText:
        left_out = self.model_dump(include={"excluded_tasks", "exclude"})
        return TrainingText(task=self.task_text, corpora=self.corpora, **left_out)

    def inputs(self) -> Inputs:
        return {"text": self.text.needs()}

    def work(self, site: Site) -> Work:
        return Work(
            2000, 1, demands.WORD2VEC_EPOCH * (self.settings.epochs + 1) * self.text.megabytes()
        )

    def run(self) -> None:
        from encoderlab.pretrain.word2vec import train_vectors

        self.text.record_exclusions(self.folder)
        train_vectors(self.name, self.text.passages(), self.language, self.settings, self.output)


class TrainTokenizer(Correctable):
    RULE = "tokenizer"
    AREA = "results/work/tokenizers"
    OUTPUTS = ("report.json", "tokenizer.json", "tokenizer_config.json")

    base: EncoderFiles | None = None
    special: list[str] = []
    entries: int = 0
    text: TrainingText = TrainingText()

    def inputs(self) -> Inputs:
        return {"text": self.text.needs(), "base": checkpoint_inputs(self.base)}

    def work(self, site: Site) -> Work:
        return Work(
            3000, demands.few_threads(site), 3 * TOKENISING * min(self.text.megabytes(), 300)
        )

    def run(self) -> None:
        from encoderlab.encoders.tokenization import load_tokenizer
        from encoderlab.pretrain.tokenizer import MAX_CHARACTERS, saving_into, train_tokenizer

        self.text.record_exclusions(self.folder)
        base = self.base and load_tokenizer(hub_models.folder_of(pinned(self.base)), self.base)
        try:
            tokenizer, report = train_tokenizer(
                self.text.limited_to(MAX_CHARACTERS), base, self.special, self.entries
            )
        except InputError as error:
            raise InputError(f"tokenizers.{self.name}: {error}") from None
        with saving_into(self.folder) as scratch:
            tokenizer.save_pretrained(scratch)
        report.write(self.output)
        for when, own in report:
            if own:
                say(f"{self.name}: {when}, {own.summary()}")


class Pretrain(Correctable):
    RULE = "pretrain"
    AREA = "results/work/pretrained"
    OUTPUTS = (REPORT, CURVE, "config.json", "model.safetensors", *TrainTokenizer.OUTPUTS[1:])
    VERSION = 2

    tokens: Pack
    base: EncoderFiles | None = None
    settings: Pretraining
    weights: list[float] = []  # the share of each source of the text
    snapshots: int = 0
    processes: Annotated[int, UNKEYED] = 1  # on each node
    nodes: Annotated[int, UNKEYED] = 1

    def hashed(self) -> dict[str, Any]:
        return super().hashed() | {"tokens": self.tokens.changed(exclude=[])}

    def nodes_here(self) -> int:
        return self.nodes if "SLURM_JOB_ID" in os.environ else 1

    def needs_torchrun(self) -> bool:
        return self.processes * self.nodes_here() > 1 and "LOCAL_RANK" not in os.environ

    def inputs(self) -> Inputs:
        return {
            "tokens": [self.tokens.output] if self.settings.epochs else [],
            "tokenizer": checkpoint_inputs(self.tokens.tokenizer),
            "base": checkpoint_inputs(self.base),
        }

    def work(self, site: Site) -> Work:
        if self.processes > 1 and site.with_gpus and site.with_gpus.apple:
            site = type(site)(plain=site.plain)  # MPS takes only one process
        settings = self.settings
        weights = 12 * settings.layers * settings.width**2
        # Weights with AdamW and a good copy, then on a CPU a pass's activations and attention maps.
        per_token = settings.layers * (140 * settings.width + 6 * settings.heads * settings.block)
        activations = 0 if site.with_gpus else max(CPU_TOKENS_PER_PASS, settings.block) * per_token
        memory = self.processes * (1500 + (24 * weights + activations) // 10**6)
        if not settings.epochs:
            return Work(memory, 1, 0)
        tokens = self.tokens.tokens() * settings.epochs
        flops = tokens * (6 * weights + 12 * settings.layers * settings.width * settings.block)
        nodes = self.nodes if site.submits else 1
        if site.with_gpus and self.processes > site.with_gpus.gpus:
            raise InputError(
                f"encoders.{self.name}: 'processes' is {self.processes}, and a node has "
                f"{site.with_gpus.gpus} GPUs for this run. Lower it, or use more 'nodes'."
            )
        seconds = flops / demands.FLOPS_PER_CORE / nodes
        return demands.transformer_work(site, memory, seconds, self.processes)._replace(nodes=nodes)

    def run(self) -> None:
        from encoderlab.pretrain import encoder, initialisation, masked_lm, packing, processes
        from encoderlab.pretrain.curve import Curve

        self._refuse_older_checkpoint()
        self.tokens.text.record_exclusions(self.folder)
        name, settings, base = self.name, self.settings, self.base and pinned(self.base)
        tokenizer = packing.encoder_tokenizer(pinned(self.tokens.tokenizer))
        model, loop = initialisation.initial_model(name, settings, tokenizer, base), None
        with processes.process_group() as group:
            if settings.epochs:
                corpora, resume = self.corpora(tokenizer), self.resume_file()
                own = masked_lm.Outputs(
                    self.folder, TENSORBOARD / "encoders" / self.key, self.snapshots
                )
                loop = masked_lm.PretrainingLoop(
                    name, settings, model, tokenizer, corpora, group, resume, own
                )
                if group.is_first:
                    say(f"{name}: watch {self.folder / CURVE}, or {TENSORBOARD} in TensorBoard")
                loop.run()
            if not group.is_first:
                return
            with stopping.deferred():  # this is no slower than saving a checkpoint
                encoder.save(self.folder, model.cpu(), tokenizer)
                (loop.curve if loop else Curve()).write(self.folder / CURVE)
                (report := self._report(model.num_parameters(), loop, group)).write(self.output)
                kept_outputs.conclude(self)
        say(f"{name}: {report.held_out_summary()}")

    def corpora(self, tokenizer: object) -> "list[CorpusTokens]":
        from encoderlab.pretrain.packing import corpus_tokens

        packed = Packed.read(self.tokens.output).corpora
        return [corpus_tokens(x, tokenizer, y) for x, y in zip_longest(packed, self.weights)]

    def _refuse_older_checkpoint(self) -> None:
        """Keep a checkpoint that cannot be resumed, since it may hold weeks of work."""
        mark = self.folder / HELD_OUT_MARK
        if (self.folder / RESUME_STATE).is_file() and not mark.is_file():
            raise InputError(
                f"encoders.{self.name} was begun by a release before 0.4.0, which held out other "
                f"text. Finish it with that release, or delete {self.folder / RESUME_STATE} to "
                "start it again."
            )
        files.write_lines(mark, ["Whole passages are held out, with their twins."])

    def _report(
        self, parameters: int, loop: "PretrainingLoop | None", group: "Processes"
    ) -> PretrainingReport:
        precision = loop.optimiser.precision if loop else self.settings.precision
        facts = loop.resumer.seconds if loop else 0, group.device.described(precision)
        base = self.base and pinned(self.base)
        return PretrainingReport(
            parameters=parameters,
            steps=loop.optimiser.steps if loop else 0,
            held_out_loss=loop.curve.points[-1].held_out_loss if loop else None,
            held_out="documents",
            tokens_per_second=loop.tokens_per_second if loop else None,
            processes=group.count,
            peak_memory_mb=group.device.peak_memory() // 10**6,
            snapshots=self.snapshots,
            corpora=self._uses(loop.blocks.shares) if loop else [],
            excluded_tasks=self.tokens.text.excluded_tasks,
            settings=self.settings,
            provenance=self.provenance(self.tokens.text.checksums(), *facts, base),
        )

    def _uses(self, shares: list[float]) -> list[CorpusUse]:
        sources, corpora = self.tokens.text.sources(), Packed.read(self.tokens.output).corpora
        return [
            CorpusUse(
                title=source.title,
                language=source.language,
                dataset=source.hub_name,
                cleaned=bool(source.cleaning),
                share=round(share, 4),
                passages=corpus.count("passages"),
                tokens=corpus.count("tokens"),
                excluded=corpus.count("excluded"),
                withheld=corpus.count("withheld"),
            )
            for source, corpus, share in zip(sources, corpora, shares, strict=True)
        ]


class Snapshot(Job):
    """Give an encoder that a pretraining kept along the way a folder of its own."""

    RULE = "snapshot"
    AREA = "results/work/snapshots"
    OUTPUTS = Pretrain.OUTPUTS[2:]

    pretraining: Path
    number: int

    def inputs(self) -> Inputs:
        return {"pretraining": [self.pretraining]}

    def run(self) -> None:
        kept = self.pretraining.parent / SNAPSHOTS / str(self.number)
        if not all((kept / name).is_file() for name in self.OUTPUTS):
            raise InputError(
                f"{kept} has been deleted. Put it back, or delete {self.pretraining.parent} to "
                "pretrain that encoder again."
            )
        files.link_all(kept, self.folder)
