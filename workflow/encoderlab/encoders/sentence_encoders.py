"""Read the pooling and the dense layers of a sentence-transformers model."""

import re
from pathlib import Path
from typing import Any, Literal

from encoderlab.encoders.model_cards import CARD
from encoderlab.encoders.traits import read_json
from encoderlab.errors import InputError
from encoderlab.files import Record

MODULES = "modules.json"
SETTINGS, PROMPTS = "sentence_bert_config.json", "config_sentence_transformers.json"
WEIGHTS = ("model.safetensors", "pytorch_model.bin")

Pooling = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
_POOLING_FLAGS: dict[str, Pooling] = {  # older versions' keys, in order of concatenation
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class DenseLayer(Record):
    folder: str
    width: int
    tanh: bool


class SentenceEncoder(Record):
    pooling: list[Pooling]  # the vectors of several modes are concatenated
    pools_prompt: bool = True
    dense: list[DenseLayer] = []
    normalised: bool = False
    lower_case: bool = False
    dimensions: int | None = None  # the vector is truncated to this size


def is_sentence_encoder(folder: Path) -> bool:
    return any(kind == "Pooling" for kind, _ in _modules(folder))


def module_patterns(folder: Path) -> list[str]:
    """Return patterns for the files in a sentence encoder's subfolders."""
    paths = [path for _, path in _modules(folder) if path]
    return [f"{path}/{name}" for path in paths for name in ("config.json", *WEIGHTS)]


def pooling_configs(folder: Path) -> list[str]:
    return [f"{path}/config.json" for kind, path in _modules(folder) if kind == "Pooling"]


def deciding_files(folder: Path) -> list[str]:
    """Return the files beside modules.json that decide a text's vector, if they exist."""
    if not is_sentence_encoder(folder):
        return []
    dense = [path for kind, path in _modules(folder) if kind == "Dense"]
    configs = [*pooling_configs(folder), *(f"{path}/config.json" for path in dense)]
    return [CARD, SETTINGS, PROMPTS, *configs, *(f"{path}/{WEIGHTS[0]}" for path in dense)]


def module_files(folder: Path) -> list[str]:
    return [name for name in module_patterns(folder) if (folder / name).is_file()]


def read(folder: Path, name: object) -> SentenceEncoder:
    modules = _modules(folder)
    kinds = [kind for kind, _ in modules]
    if not re.fullmatch("Transformer Pooling( Dense)*( Normalize)?", " ".join(kinds)):
        raise _unsupported(name, f"its modules are {', '.join(kinds)}")
    _require_plain_text(folder, name)
    if not (pooling := read_json(folder / modules[1][1] / "config.json")):
        raise _unsupported(name, f"it lacks {modules[1][1]}/config.json")
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)]
    modes: Any = pooling.get("pooling_mode") or flagged or "mean"
    modes = modes if isinstance(modes, list) else [modes]
    if unknown := set(modes) - set(_POOLING_FLAGS.values()):
        raise _unsupported(name, f"its pooling is '{unknown.pop()}'")
    return SentenceEncoder(
        pooling=modes,
        pools_prompt=pooling.get("include_prompt", True),
        dense=[_dense(folder, path, name) for kind, path in modules if kind == "Dense"],
        normalised="Normalize" in kinds,
        lower_case=read_json(folder / SETTINGS).get("do_lower_case", False),
        dimensions=read_json(folder / PROMPTS).get("truncate_dim"),
    )


def takes_dot_product(folder: Path, name: object) -> bool:
    """Tell whether the encoder compares vectors by their dot product, and not by their cosine."""
    declared = read_json(folder / PROMPTS).get("similarity_fn_name") or "cosine"
    has_unit_length = any(kind == "Normalize" for kind, _ in _modules(folder))
    if declared == "manhattan" or (declared == "euclidean" and not has_unit_length):
        raise _unsupported(name, f"it compares vectors by their {declared} distance")
    return declared in ("dot", "dot_product")


def _require_plain_text(folder: Path, name: object) -> None:
    """Refuse an encoder whose first module does more than tokenize a text and encode it."""
    settings = read_json(folder / SETTINGS)
    modalities, options = (settings.get(x) or {} for x in ("modality_config", "processing_kwargs"))
    if "message" in modalities:
        raise _unsupported(name, "it reads each text through a chat template")
    output = modalities.get("text", {}).get("method_output_name", "last_hidden_state")
    if output != "last_hidden_state":
        raise _unsupported(name, f"it pools '{output}', and not its last layer's states")
    for group in ("common", "text"):
        if (options.get(group) or {}).get("add_special_tokens") is False:
            raise _unsupported(name, "it turns off its tokenizer's special tokens")


def _modules(folder: Path) -> list[tuple[str, str]]:
    """Return each module's class and subfolder. A class of another package keeps its full name."""
    modules = []
    for module in read_json(folder / MODULES):
        kind, path = module["type"], module["path"]
        if not re.fullmatch(r"[\w-]*", path):
            raise InputError(f"{folder / MODULES} names '{path}'. Name a folder beside that file.")
        is_standard = kind.startswith("sentence_transformers.")
        modules.append((kind.rpartition(".")[2] if is_standard else kind, path))
    return modules


def _dense(folder: Path, path: str, name: object) -> DenseLayer:
    config = read_json(folder / path / "config.json")
    if not (config and any((folder / path / weights).is_file() for weights in WEIGHTS)):
        raise _unsupported(name, f"{path} lacks its config.json or its weights")
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in ("Tanh", "Identity") or config.get("use_residual"):
        raise _unsupported(name, f"{path} is more than a linear layer with an optional tanh")
    return DenseLayer(folder=path, width=config["out_features"], tanh=activation == "Tanh")


def _unsupported(name: object, reason: str) -> InputError:
    return InputError(
        f"The sentence encoder {name} cannot pool a text as it was trained to: {reason}. "
        "Name a complete encoder, or set the model's 'pooling' to mean or head."
    )
