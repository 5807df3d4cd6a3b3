"""Export a run's model as a folder that needs nothing else."""

from pathlib import Path
from tempfile import TemporaryDirectory

from encoderlab import files, methods
from encoderlab.errors import InputError
from encoderlab.inference import model_card
from encoderlab.inference.model_location import ModelLocation
from encoderlab.models.base import DESCRIPTION
from encoderlab.models.network_config import NetworkConfig
from encoderlab.text.preparation import PREPARATION, WITHOUT_PREPARATION


def export(found: ModelLocation, target: Path) -> list[str]:
    """Write the folder, whole or not at all, and return the notes that its user should read."""
    model = methods.load_model(found.model, found.project, "cpu")
    config, notes = model.description, list(model.description.disclosures())
    if found.run is None:
        raise InputError(f"{found.model} is exported already. Copy that folder. {' '.join(notes)}")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is not empty. Name a new folder.")
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".tmp", ".", target.parent) as scratch:
        (folder := Path(scratch, "model")).mkdir()
        auto_class = None
        if isinstance(config, NetworkConfig) and config.checkpoint:
            from encoderlab.inference.transformers_export import bundle  # it imports transformers

            auto_class = bundle(model, folder)
        else:
            model.save(folder)
        if (found.model / PREPARATION).is_file():
            files.copy(found.model / PREPARATION, folder / PREPARATION)
        else:
            notes.append(WITHOUT_PREPARATION)
        card = model_card.render(found, config, auto_class, notes)
        files.write_lines(folder / "README.md", [card.removesuffix("\n")])
        for path in filter(Path.is_file, folder.rglob("*")):
            path.chmod((folder / DESCRIPTION).stat().st_mode)  # safetensors makes its files private
        folder.replace(target)
    return notes
