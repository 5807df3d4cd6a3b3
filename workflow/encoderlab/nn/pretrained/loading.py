"""Load an encoder's network, and refuse one with missing weights."""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn
from transformers import masking_utils
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.modeling_layers import GenericForQuestionAnswering
from transformers.models.auto import modeling_auto

from encoderlab.encoders.tokenization import load, unusable
from encoderlab.errors import InputError

_QUEUED_ATTENTION = "sdpa_without_waits"


def has_own_head(folder: Path, name: object) -> bool:
    """Return whether the encoder is a masked LM for which transformers has a classifier."""
    config = load(transformers.AutoConfig, folder, name)
    return (
        config.model_type in modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
        and config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        and not config.is_encoder_decoder
    )


def auto_class(config: Any) -> Any:
    """Return the Auto class that loads the model without a head; for T5, the encoder alone."""
    family = config.model_type
    has_decoder = family in modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
    if has_decoder and family in modeling_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES:
        return transformers.AutoModelForTextEncoding
    return transformers.AutoModel


def load_body(folder: Path, name: object, config: Any) -> Any:
    """Load the network without any head that it was saved with."""
    if any(saved.endswith("ForQuestionAnswering") for saved in config.architectures or []):
        whole: Any = transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING.get(type(config), None)
        # Under that head alone, decoders such as Llama give their weights another prefix.
        if whole and issubclass(whole, GenericForQuestionAnswering):
            return load_strict(whole, folder, name, config=config).base_model
    return load_strict(auto_class(config), folder, name, config=config)


def load_strict(
    kind: Any, folder: Path, name: object, new_head: bool = False, **options: Any
) -> Any:
    """Load a network, and raise if any weight outside a new head or the pooler is missing.

    `use_kernels=False` stops transformers from downloading and running Hub kernels on CUDA.
    """
    options |= {"output_loading_info": True, "ignore_mismatched_sizes": new_head}
    network, report = load(kind, folder, name, dtype=torch.float32, use_kernels=False, **options)
    random = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    body = f"{network.base_model_prefix}." if new_head else ""
    if missing := sorted(key for key in random if key.startswith(body) and "pooler" not in key):
        reason = f"{len(missing)} of its weights, such as {missing[0]}, would be random"
        raise unusable(name, reason)
    if new_head:
        _forget_old_head(network, set(report["missing_keys"]))
    return network


def _forget_old_head(network: Any, missing: set[str]) -> None:
    """Reinitialise the head if the encoder has its last layer, and so was fine-tuned.

    Otherwise any head weights in the encoder are pretrained, like ModernBERT's first layer.
    """
    body = f"{network.base_model_prefix}."
    head = {name: m for name, m in network.named_modules() if not f"{name}.".startswith(body)}
    linear = [name for name, layer in head.items() if isinstance(layer, nn.Linear)]
    if f"{linear[-1]}.weight" in missing:
        return
    for layer in head.values():
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=getattr(network.config, "initializer_range", 0.02))
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
        elif isinstance(layer, nn.LayerNorm):
            layer.reset_parameters()


def keep_first_layers(config: Any, depth: int, name: object) -> None:
    if depth > config.num_hidden_layers:
        raise InputError(f"{name} has {config.num_hidden_layers} layers. Lower 'depth'.")
    config.num_hidden_layers = depth
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:depth]


def max_length(network: Any) -> int:
    """Return the network's maximum sequence length, including special tokens."""
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)  # RoBERTa counts positions from after it
    total: int = getattr(network.config, "max_position_embeddings", None) or 0
    if total <= 0:  # positions are relative, as in T5 and XLNet
        return sys.maxsize
    return total if padding is None else total - int(padding) - 1


def use_sync_free_attention(network: Any) -> None:
    """Make SDPA always use the attention mask, since testing whether to skip it syncs the GPU."""
    if network.config._attn_implementation == "sdpa":
        transformers.AttentionInterface.register(_QUEUED_ATTENTION, sdpa_attention_forward)
        transformers.AttentionMaskInterface.register(_QUEUED_ATTENTION, _mask_without_sync)
        network.set_attn_implementation(_QUEUED_ATTENTION)


def _mask_without_sync(*arguments: Any, **options: Any) -> Any:
    options |= {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
    return masking_utils.sdpa_mask(*arguments, **options)
