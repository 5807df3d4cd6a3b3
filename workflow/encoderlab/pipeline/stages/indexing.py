"""This job gives a chosen model the documents that its trial has not indexed."""

from pathlib import Path
from typing import Annotated

from encoderlab import files, kinds, methods
from encoderlab.files import UNKEYED
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.collection import ChosenModel, Collection
from encoderlab.pipeline.stages.downloading import checkpoint_inputs
from encoderlab.retrieval.retriever import Retriever
from encoderlab.runs.results import DEV_PREDICTIONS, MODEL, Selection
from encoderlab.text.examples import Example, SavedPrediction


class Index(Job):
    """Index documents for one seed's model, and keep it with its results on dev for `Select`.

    The documents are those of a further test set, or so many that shards encode them after tuning.
    """

    RULE = "index"
    AREA = "results/work/indexes"
    OUTPUTS = ("outcome.json", DEV_PREDICTIONS)

    model: ChosenModel
    method: Annotated[methods.AnyMethod, UNKEYED]  # The model's run is hashed, and covers it.
    settings: TrialSettings  # of a trial, in the language of the documents
    collection: Collection
    dev: Path | None = None  # if it must be searched again. Otherwise the run's answers stay.

    def inputs(self) -> Inputs:
        return {
            "selection": [self.model.selection],
            "examples": [self.dev] if self.dev else [],
            "encoder": checkpoint_inputs(self.settings.checkpoint),
            "features": self.collection.needs(),
        }

    def work(self, site: Site) -> demands.Work:
        if not self.collection.shards:
            return self.collection.lexical_work()
        seconds = demands.ENCODING * demands.megabytes(self.dev) if self.dev else 0
        return demands.transformer_work(site, 4000, seconds)

    def run(self) -> None:
        reading, saved = self.settings.reading, self.folder / MODEL
        files.remove(saved)
        files.link_all(self.model.folder, saved)
        methods.on_kind(self.method, reading.kind).adopt(saved, self.settings, [])
        model, searched = methods.load_model(saved), self.collection.opened()
        assert isinstance(model, Retriever)
        model.index(searched.documents, searched.encoded)
        model.save_documents(saved)
        chosen = Selection.read(self.model.selection).chosen
        outcome = next(own for own in chosen if own.seed == self.model.seed)
        if self.dev:
            dev = Example.read_all(self.dev)
            found = list(map(SavedPrediction.of, dev, methods.predict_in_chunks(model, dev)))
            SavedPrediction.write_all(self.folder / DEV_PREDICTIONS, found)
            scores = kinds.get(reading.kind, self.settings.metric).score(dev, found)
            outcome = outcome.model_copy(update={"dev": scores, "dev_is_on_sample": False})
        else:
            files.link(self.model.folder.with_name(DEV_PREDICTIONS), self.folder / DEV_PREDICTIONS)
        outcome.write(self.output)
