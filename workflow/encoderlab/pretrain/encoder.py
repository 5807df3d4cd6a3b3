"""Save a masked language model with its tokenizer, as a folder that transformers loads."""

import inspect
from pathlib import Path
from typing import Any

from encoderlab.encoders.portability import make_portable
from encoderlab.nn.pretrained.loading import max_length
from encoderlab.pretrain.tokenizer import saving_into


def save(folder: Path, model: Any, tokenizer: Any) -> None:
    with saving_into(folder) as scratch:
        model.save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
        finish(scratch, model, tokenizer)


def finish(folder: Path, model: Any, tokenizer: Any) -> None:
    """Tell the saved tokenizer how much the model sees, and which inputs it takes."""
    taken = inspect.signature(model.forward).parameters
    make_portable(folder, max_length(model), [x for x in tokenizer.model_input_names if x in taken])
