"""Export a run's model as a folder that needs nothing else."""

from pathlib import Path

from encoderlab import files, methods, outputs
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.inference import model_card
from encoderlab.inference.model_location import ModelLocation
from encoderlab.methods.ensemble.members import is_network
from encoderlab.methods.ensemble.model import Ensemble
from encoderlab.methods.retrieval.variants import retrievers
from encoderlab.models.base import DESCRIPTION, FittedModel
from encoderlab.text.preparation import PREPARATION, WITHOUT_PREPARATION


def export(found: ModelLocation, target: Path, onnx: bool = False, int8: bool = True) -> list[str]:
    """Write the folder, whole or not at all, and return the notes that its user should read."""
    outputs.check(target, outputs.is_empty_folder)
    model = methods.load_model(found.model, found.project, "cpu")
    config, notes = model.description, list(model.description.disclosures())
    if found.run is None:
        raise InputError(f"{found.model} is exported already. Copy that folder. {' '.join(notes)}")
    for retriever in retrievers(model):
        retriever.documents = None  # An export is handed over, and the documents may be private.
    with outputs.writing(target, outputs.is_empty_folder) as folder:
        folder.mkdir()
        auto_class, comparison = None, None
        if onnx:
            from encoderlab.inference.onnx_export import choosing  # slow to import

            comparison = choosing.export(model, found, folder, int8)
        else:
            auto_class = _save_whole(model, folder)
        if (found.model / PREPARATION).is_file():
            for path in list(folder.rglob(DESCRIPTION)):  # an ensemble's members have one too
                files.copy(found.model / PREPARATION, path.with_name(PREPARATION))
        else:
            notes.append(WITHOUT_PREPARATION)
        card = model_card.render(found, config, auto_class, notes, comparison)
        files.write_lines(folder / "README.md", [card.removesuffix("\n")])
        for path in filter(Path.is_file, folder.rglob("*")):
            path.chmod((folder / DESCRIPTION).stat().st_mode)  # safetensors makes its files private
    return [comparison.verdict, *notes] if comparison else notes


def _save_whole(model: FittedModel, folder: Path) -> str | None:
    """Save a model with its encoders, and return any class of transformers that loads it."""
    if isinstance(model, Ensemble):
        _save_members(model, folder)
    elif is_network(model) and model.description.checkpoint:
        from encoderlab.inference.transformers_export import bundle  # it imports transformers

        return bundle(model, folder)
    else:
        model.save(folder)
    return None


def _save_members(ensemble: Ensemble, folder: Path) -> None:
    """Save each member in its folder. A frozen encoder that several read is saved once."""
    models, names = ensemble.members.models, list(ensemble.description.folders.values())
    for name, model, owner in zip(names, models, ensemble.members.owners, strict=True):
        (folder / name).mkdir()
        if names[owner] != name and is_network(model):
            there = {"checkpoint": EncoderFiles(folder=Path("..", names[owner])), "bundled": True}
            model.description = model.description.model_copy(update=there)
            model.save(folder / name)
        else:
            _save_whole(model, folder / name)
    ensemble.description.write(folder / DESCRIPTION)
