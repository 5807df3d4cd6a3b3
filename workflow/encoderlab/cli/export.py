"""`encoderlab export` saves a model or an encoder as a folder that needs nothing of its project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from encoderlab.cli.options import Model, Task
from encoderlab.errors import InputError

Source = Annotated[
    Path,
    Argument(help="A table's name (its best model), a run's folder, or a pretrained encoder."),
]
Folder = Annotated[Path, Argument(help="A new or empty folder.")]
Onnx = Annotated[bool, Option("--onnx", help="For ONNX Runtime, so that it needs no torch.")]
Exact = Annotated[bool, Option("--fp32", help="With --onnx, do not try int8.")]


def command(
    run: Source,
    folder: Folder,
    task: Task = None,
    model: Model = None,
    onnx: Onnx = False,
    fp32: Exact = False,
) -> None:
    """Save a run's model or a pretrained encoder, with a model card, as a folder to hand over."""
    from encoderlab.release import folder as release

    if fp32 and not onnx:
        raise InputError("--fp32 is about an export for ONNX Runtime. Add --onnx, or leave it out.")
    if encoder := release.find(run, task):
        if model or onnx:
            raise InputError(f"{run} is an encoder, not a task's model. Give no --model or --onnx.")
        notes = release.export(encoder, folder)
    else:
        from encoderlab.inference import export, model_location

        notes = export.export(model_location.locate(run, task, model), folder, onnx, not fp32)
    print(f"Wrote {folder}. Its README.md says how to use it.", *notes, sep="\n")
