"""The job that chooses the unlabelled texts which are most worth labelling."""

from pathlib import Path

from encoderlab import methods
from encoderlab.data.rows import PlacedExample
from encoderlab.errors import InputError
from encoderlab.methods.fitting import Context
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.downloading import pinned
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.read_runs import model_inputs
from encoderlab.pipeline.stages.training import AnyTrial
from encoderlab.review.offers import Offer
from encoderlab.text.examples import Example


class Pick(Job):
    RULE = "pick"
    AREA = "results/work/picks"
    OUTPUTS = ("offers.jsonl",)

    texts: Path
    train: Path
    offered: list[tuple[str, str]]  # the texts of earlier sheets, which may be with someone still
    # The probe does not learn from these scored rows. It would pick no text like them, so each
    # fold would lack just what its test rows need, and score about five points too low.
    held_out: list[tuple[str, str]]
    count: int
    seed: int
    probe: AnyTrial | None = None  # which this job fits
    vectors: Encode | None = None  # of the texts, for that probe
    model: Path | None = None  # a saved one, where there is no probe

    @property
    def features(self) -> list[Encode]:
        return [
            job for job in [self.probe and self.probe.features.get("train"), self.vectors] if job
        ]

    def inputs(self) -> Inputs:
        checkpoint = self.probe.checkpoint if self.probe else None
        return {"texts": [self.texts, self.train]} | model_inputs(checkpoint, self.features, [])

    def work(self, site: Site) -> demands.Work:
        size = demands.megabytes(self.texts, self.train)
        return demands.transformer_work(site, 3000 + round(100 * size), demands.HEAD_EPOCH * size)

    def run(self) -> None:
        from encoderlab.review import picking
        from encoderlab.review.row_keys import key_of, keys_of

        train = Example.read_all(self.train)
        taken = {*self.offered, *map(key_of, train)}
        if not (texts := [x for x in PlacedExample.read_all(self.texts) if not keys_of(x) & taken]):
            raise InputError(
                f"tasks.{self.name} has no text that is neither labelled nor in a sheet. Name more "
                "under its 'unlabelled'."
            )
        if trial := self.probe:
            assert trial.checkpoint
            context = Context(features=[x.folder for x in self.features], unlabelled=lambda: texts)
            settings = trial.model_copy(update={"checkpoint": pinned(trial.checkpoint)})
            held_out = set(self.held_out)
            known = [one for one in train if key_of(one) not in held_out]
            judge = picking.by_probe(trial.kind, known, settings, context)
        else:
            judge = picking.by_model(methods.load_model(self.model) if self.model else None)
        Offer.write_all(self.output, picking.choose(texts, self.count, self.seed, judge))
