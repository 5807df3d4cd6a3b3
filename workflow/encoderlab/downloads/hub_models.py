"""Get a checkpoint's files, from the Hugging Face Hub or from a folder.

The Hub's client is imported late, since planning and local folders do without it.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from encoderlab import files
from encoderlab.checkpoints import sentence_encoders, traits
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.errors import InputError, first_line
from encoderlab.progress import say

_HUB_NAME = re.compile(r"(?P<hub>\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(?P<revision>\S+))?", re.ASCII)
SETTINGS = ["*.json", "*.txt", "*.model", "*.codes"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]  # the first that the Hub has
_TOKENIZERS = ["tokenizer*.json", *traits.SENTENCEPIECE_FILES]


def named(name: str, tokenizer_only: bool = False) -> Checkpoint:
    """Return the folder or the Hub model, as org/name@revision, that a user has named."""
    folder = Path(name).expanduser()
    config = "tokenizer_config.json" if tokenizer_only else "config.json"
    if (folder / config).is_file() or (tokenizer_only and traits.sentencepiece_file(folder)):
        return Checkpoint(folder=folder)
    if folder.exists() or not (match := _HUB_NAME.fullmatch(name)):
        raise InputError(
            f"'{name}' is no folder with a {config}. Name a folder that "
            "save_pretrained wrote, or a Hub model as org/name@revision."
        )
    return Checkpoint(hub=match["hub"], revision=match["revision"], tokenizer_only=tokenizer_only)


def obtain(name: str) -> Checkpoint:
    """Return a named checkpoint, downloaded if need be, in a form that works from any folder."""
    checkpoint = named(name)
    return fetch(checkpoint) if checkpoint.hub else checkpoint.under(Path.cwd())


def fetch(wanted: Checkpoint) -> Checkpoint:
    """Download a Hub model, and return it pinned to its commit and its files' checksums."""
    say(f"{wanted}: fetching")
    for weights in _TOKENIZERS if wanted.tokenizer_only else _WEIGHTS:
        folder = snapshot(wanted, [*SETTINGS, weights])
        if any(folder.glob(weights)):
            paths = sorted(path for name in [*SETTINGS, weights] for path in folder.glob(name))
            checksums = {path.name: files.sha256(path) for path in paths}
            fetched = Checkpoint(hub=wanted.hub, revision=folder.name, files=checksums)
            return with_pooling_files(fetched)
    missing = "tokenizer" if wanted.tokenizer_only else weights
    raise _unavailable(wanted, f"it has no {missing}")


def with_pooling_files(checkpoint: Checkpoint) -> Checkpoint:
    """Add a pinned sentence encoder's card and subfolders, which say how it pools a text."""
    has_them = any("/" in name for name in checkpoint.files)
    if has_them or not (checkpoint.hub and sentence_encoders.MODULES in checkpoint.files):
        return checkpoint
    wanted = [sentence_encoders.CARD, *sentence_encoders.module_patterns(folder_of(checkpoint))]
    folder = snapshot(checkpoint, wanted)
    more = {name: files.sha256(folder / name) for name in wanted if (folder / name).is_file()}
    return checkpoint.model_copy(update={"files": checkpoint.files | more})


def is_cached(checkpoint: Checkpoint) -> bool:
    """Tell whether the Hub's cache holds all files of a pinned checkpoint, and of its pooling."""
    from huggingface_hub import try_to_load_from_cache

    cached = partial(try_to_load_from_cache, str(checkpoint.hub), revision=checkpoint.revision)
    names = list(checkpoint.files)
    if sentence_encoders.MODULES in names and isinstance(
        modules := cached(sentence_encoders.MODULES), str
    ):
        names += sentence_encoders.pooling_configs(Path(modules).parent)
    return all(isinstance(cached(name), str) for name in names)


def folder_of(checkpoint: Checkpoint) -> Path:
    """Return the folder of a pinned checkpoint, and download any file that the cache lacks."""
    if checkpoint.built:
        if not checkpoint.built.is_file():
            raise InputError(
                f"{checkpoint} is missing. Work in the folder that holds these results."
            )
        return checkpoint.built.parent
    if checkpoint.folder:
        for name, checksum in checkpoint.files.items():
            path = checkpoint.folder / name
            if not path.is_file() or files.sha256(path) != checksum:
                raise InputError(
                    f"{path} is missing, or is not the file that this model was planned with. "
                    "Put it back; or correct the model's 'encoder', delete the run's folder "
                    "and build the table again."
                )
        return checkpoint.folder
    from huggingface_hub import hf_hub_download

    download = partial(hf_hub_download, str(checkpoint.hub), revision=checkpoint.revision)
    paths = [_downloaded(checkpoint, partial(download, name)) for name in checkpoint.files]
    return paths[0].parent


def snapshot(checkpoint: Checkpoint, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    disable_progress_bars()
    download = partial(
        snapshot_download,
        str(checkpoint.hub),
        revision=checkpoint.revision,
        allow_patterns=patterns,
        ignore_patterns=None if any("/" in name for name in patterns) else ["*/*"],
    )
    return _downloaded(checkpoint, download)


def _downloaded(checkpoint: Checkpoint, download: Callable[[], object]) -> Path:
    from encoderlab.downloads.retry import with_retries  # a folder needs no HTTP client

    try:
        return Path(str(with_retries(checkpoint, download)))
    except Exception as error:  # the Hub's client raises its HTTP library's errors too
        raise _unavailable(checkpoint, first_line(error)) from error


def _unavailable(checkpoint: Checkpoint, reason: str) -> InputError:
    return InputError(
        f"The encoder {checkpoint} is not a folder here, and the Hugging Face Hub did not give "
        f"it ({reason}). Check its name and its revision, set the model's 'encoder' "
        "to a folder that holds it, or take the model out of the table. If it is gated or "
        f"private, accept its terms at https://huggingface.co/{checkpoint.hub} and set HF_TOKEN "
        "to a token that may read it."
    )
