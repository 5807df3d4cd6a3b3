"""`encoderlab export` saves a model or an encoder as a folder that needs nothing of its project."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from encoderlab.cli.options import Model, Task
from encoderlab.errors import InputError

Source = Annotated[
    Path,
    Argument(help="A table's name (its best model), a run's folder, or a pretrained encoder."),
]
Folder = Annotated[Path, Argument(help="A new or empty folder.")]


def command(run: Source, folder: Folder, task: Task = None, model: Model = None) -> None:
    """Save a run's model or a pretrained encoder, with a model card, as a folder to hand over."""
    from encoderlab.release import folder as release

    if encoder := release.find(run, task):
        if model:
            raise InputError(f"{run} is an encoder, and has no models. Leave --model out.")
        notes = release.export(encoder, folder)
    else:
        from encoderlab.inference import export, model_location

        notes = export.export(model_location.locate(run, task, model), folder)
    print(f"Wrote {folder}. Its README.md says how to use it.", *notes, sep="\n")
