"""`encoderlab predict` answers each row of a file of any size, on standard output or in a file."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from typer import Argument, Context, Option

from encoderlab.cli import options
from encoderlab.cli.offers import offering


@options.shared("text", "pair", "question", "tokens", *options.FILE)
def command(
    context: Context,
    run: options.Run,
    file: Annotated[str, Argument(help="In any format, or one text a line; - is stdin.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv, .tsv, .xlsx or .jsonl with your columns too."),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's probability.")
    ] = False,
    documents: options.Documents = None,
    document_text: options.DocumentText = None,
    top: options.Top = None,
    task: options.Task = None,
    model: options.Model = None,
    device: options.Device = None,
    **reading: Any,
) -> None:
    """Answer each row of a file, as JSON Lines on standard output or in a new file."""
    from encoderlab.cli.file_predictions import predict_file
    from encoderlab.inference import answer_files, model_location, predictor
    from encoderlab.io.formats import named_file
    from encoderlab.nn.fast_cpu import memory
    from encoderlab.progress import say

    memory.tune()
    given, file_settings = options.columns(reading), options.file_settings(reading)
    if output:
        answer_files.check_target(output)
    with ExitStack() as stack:
        if file == "-":  # it is read twice
            folder = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            with open(file := os.path.join(folder, "stdin"), "wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        source = named_file(file, **file_settings, streamed=True)
        location = model_location.locate(run, task, model)
        loaded = predictor.Predictor.load(location, device)
        say(f"Model: {os.path.relpath(location.model)}")
        options.point_at_documents(loaded, documents, document_text, top)
        source.language = loaded.language
        with offering(context):
            predict_file(loaded, source, given, output, probabilities)
