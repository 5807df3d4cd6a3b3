"""A run's model as a folder that needs nothing else."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.inference import disclosure, model_card
from encoderlab.inference.model_location import ModelLocation
from encoderlab.methods import saved
from encoderlab.models import configs
from encoderlab.pipeline.stages.model_jobs import DESCRIPTION, WEIGHTS
from encoderlab.text.preparation import PREPARATION, WITHOUT_PREPARATION


def export(found: ModelLocation, target: Path) -> list[str]:
    """Return what its user should know. The folder appears whole or not at all."""
    described = configs.read(found.model)
    if found.run is None:
        held = " ".join(disclosure.holdings(described))
        raise InputError(f"{found.model} is exported already. Copy that folder. {held}")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is not empty. Name a new folder.")
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".tmp", ".", target.parent) as scratch:
        (folder := Path(scratch, "model")).mkdir()
        auto_class = None
        if isinstance(described, configs.NetworkConfig) and described.checkpoint:
            from encoderlab.inference.transformers_export import (
                bundle,  # the others need no transformers
            )

            auto_class = bundle(saved.open_model(found.model, found.project, "cpu"), folder)
        else:
            for name in (name for name in (DESCRIPTION, WEIGHTS) if (found.model / name).is_file()):
                shutil.copyfile(found.model / name, folder / name)
        notes = list(disclosure.holdings(described))
        if (found.model / PREPARATION).is_file():
            shutil.copyfile(found.model / PREPARATION, folder / PREPARATION)
        else:
            notes.append(WITHOUT_PREPARATION)
        files.write_lines(
            folder / "README.md", model_card.lines(found, described, auto_class, notes)
        )
        for path in filter(Path.is_file, folder.rglob("*")):
            path.chmod((folder / DESCRIPTION).stat().st_mode)  # safetensors makes its files private
        folder.replace(target)
    return notes
