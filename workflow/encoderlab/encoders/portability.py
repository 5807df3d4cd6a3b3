"""Make a saved encoder's files load alike under transformers 4.57 and 5."""

import json
from pathlib import Path
from typing import Any

from encoderlab import files
from encoderlab.encoders import traits

_GENERIC_TOKENIZER = {"TokenizersBackend": "PreTrainedTokenizerFast"}  # The second is in both.
_OF_THIS_MACHINE = ("is_local", "local_files_only", "name_or_path")
# Version 5 keeps ModernBERT's rotations by type of layer, and version 4 would take its defaults.
_ROPE_KEYS = {"full_attention": "global_rope_theta", "sliding_attention": "local_rope_theta"}


def make_portable(folder: Path, max_length: int, input_names: list[str]) -> None:
    """Rewrite the two configs in a folder. The tokenizer then truncates at `max_length`."""
    tokenizer = traits.read_json(folder / "tokenizer_config.json")
    named = tokenizer.get("tokenizer_class")
    tokenizer |= {
        "tokenizer_class": _GENERIC_TOKENIZER.get(named, named),
        "model_max_length": max_length,
        "model_input_names": input_names,
    }
    if isinstance(tokenizer.get("extra_special_tokens"), list):  # Version 4 expects a mapping.
        tokenizer["additional_special_tokens"] = tokenizer.pop("extra_special_tokens")
    _write(folder / "tokenizer_config.json", tokenizer, _OF_THIS_MACHINE)
    config = traits.read_json(folder / "config.json")
    rope = config.get("rope_parameters") or {}
    config |= {key: rope[layer]["rope_theta"] for layer, key in _ROPE_KEYS.items() if layer in rope}
    config |= {"rope_theta": rope["rope_theta"]} if "rope_theta" in rope else {}
    _write(folder / "config.json", config, ("_name_or_path",))


def _write(path: Path, keys: dict[str, Any], omitted: tuple[str, ...]) -> None:
    kept = {key: value for key, value in keys.items() if key not in omitted}
    files.write_lines(path, [json.dumps(kept, indent=2, sort_keys=True, ensure_ascii=False)])
