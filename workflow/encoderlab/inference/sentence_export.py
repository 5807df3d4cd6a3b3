"""Write the files with which sentence-transformers loads an exported encoder or probe."""

import copy
import json
from pathlib import Path
from typing import Any

import safetensors.torch

from encoderlab import files
from encoderlab.encoders import sentence_encoders
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.traits import read_json
from encoderlab.models.base import PAIR
from encoderlab.nn.heads.multilabel import MultilabelClassifier
from encoderlab.nn.heads.text_network import TextNetwork
from encoderlab.nn.pretrained import sentence_pooling

HEAD = "head"  # the folder of a probe's linear layer


def copy_pooling(source: Path | None, folder: Path, conventions: Conventions, length: int) -> None:
    """Copy the files with which sentence-transformers loads the folder as a sentence encoder."""
    if source and sentence_encoders.is_sentence_encoder(source):
        _copy_modules(source, folder)
    assert conventions.sentence
    prompts: dict[str, Any] = {"truncate_dim": conventions.sentence.dimensions}
    if conventions.searches:
        prompts["prompts"] = {"query": conventions.prompt, "document": conventions.document_prompt}
        prompts["similarity_fn_name"] = "cosine" if conventions.sentence.normalised else "dot"
    elif conventions.prompt:
        prompts |= {"prompts": {"text": conventions.prompt}, "default_prompt_name": "text"}
    reading = {"max_seq_length": length, "do_lower_case": conventions.sentence.lower_case}
    files.write_lines(folder / sentence_encoders.PROMPTS, [json.dumps(prompts)])
    files.write_lines(folder / sentence_encoders.SETTINGS, [json.dumps(reading)])


def _copy_modules(source: Path, folder: Path) -> None:
    for name in [sentence_encoders.MODULES, *sentence_encoders.module_files(source)]:
        path = source / name
        if path.suffix == ".bin":  # an export holds no pickle
            (folder / name).parent.mkdir(exist_ok=True)
            target = (folder / name).with_name(sentence_encoders.WEIGHTS[0])
            safetensors.torch.save_file(sentence_pooling.load_weights(path.parent), target)
        else:
            files.copy(path, folder / name)


def complete_modules(folder: Path, conventions: Conventions, width: int) -> None:
    """Add the mean pooling and the unit length that encoderlab gives an encoder without them."""
    if not _modules(folder):
        _append(folder, "Transformer", "")
        _append(folder, "Pooling", "1_Pooling")
        pooling = {"word_embedding_dimension": width, "pooling_mode_mean_tokens": True}
        _write_json(folder / "1_Pooling/config.json", pooling)
    assert conventions.sentence
    modules = _modules(folder)
    if conventions.sentence.normalised and not modules[-1]["type"].endswith("Normalize"):
        _append(folder, "Normalize", f"{len(modules)}_Normalize")


def _modules(folder: Path) -> list[Any]:
    return list(read_json(folder / sentence_encoders.MODULES))


def _append(folder: Path, kind: str, path: str) -> None:
    number, name = len(modules := _modules(folder)), f"sentence_transformers.models.{kind}"
    module = {"idx": number, "name": str(number), "path": path, "type": name}
    _write_json(folder / sentence_encoders.MODULES, [*modules, module])


def add_probe(model: TextNetwork, folder: Path) -> None:
    """Append the probe's head to the folder's modules. For pairs, it only lies beside them."""
    if (described := model.description).roles != PAIR:
        _append(folder, "Dense", HEAD)
    model.for_export(layer := copy.deepcopy(model.output))
    shape = {"in_features": layer.in_features, "out_features": layer.out_features, "bias": True}
    identity = {"activation_function": "torch.nn.modules.linear.Identity"}
    _write_json(folder / HEAD / "config.json", shape | identity)
    weights = {f"linear.{name}": value for name, value in layer.state_dict().items()}
    safetensors.torch.save_file(weights, folder / HEAD / sentence_encoders.WEIGHTS[0])
    outputs: dict[str, Any] = {
        "names": described.choices.output_names if described.choices else ["score"]
    }
    if isinstance(model, MultilabelClassifier):
        outputs["thresholds"] = model.probability_thresholds()
    _write_json(folder / HEAD / "outputs.json", outputs)


def _write_json(path: Path, content: object) -> None:
    files.write_lines(path, [json.dumps(content, ensure_ascii=False, indent=2)])
