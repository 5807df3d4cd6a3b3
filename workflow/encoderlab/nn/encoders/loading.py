"""Loading a checkpoint's network, whole or not at all."""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn
from transformers import masking_utils
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.models.auto import modeling_auto

from encoderlab.nn.encoders.tokenization import load, unusable

_QUEUED_ATTENTION = "sdpa_without_waits"


def has_own_head(folder: Path, name: object) -> bool:
    """Whether it is an encoder for which transformers has a classifier."""
    config = load(transformers.AutoConfig, folder, name)
    return (
        config.model_type in modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
        and config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        and not config.is_encoder_decoder
    )


def auto_class(config: Any) -> Any:
    """Return the class that loads it without a head. Of T5 and its kin, that is the encoder."""
    family = config.model_type
    has_decoder = family in modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
    if has_decoder and family in modeling_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES:
        return transformers.AutoModelForTextEncoding
    return transformers.AutoModel


def load_whole(
    kind: Any, folder: Path, name: object, new_head: bool = False, **options: Any
) -> Any:
    """A missing weight is an error, never a random one. A pooler counts as part of a head.

    On CUDA, transformers would otherwise download kernels from the Hub and run them.
    """
    options |= {"output_loading_info": True, "ignore_mismatched_sizes": new_head}
    network, report = load(kind, folder, name, dtype=torch.float32, use_kernels=False, **options)
    random = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    body = f"{network.base_model_prefix}." if new_head else ""
    if missing := sorted(key for key in random if key.startswith(body) and "pooler" not in key):
        raise unusable(
            name, f"{len(missing)} of its weights, such as {missing[0]}, would be random"
        )
    if new_head:
        _forget_old_head(network, set(report["missing_keys"]))
    return network


def _forget_old_head(network: Any, missing: set[str]) -> None:
    """Draw the whole head anew if the checkpoint has a last layer, and so was tuned for a task.

    Otherwise what the head has from the checkpoint is pretrained, as ModernBERT's first layer is.
    """
    body = f"{network.base_model_prefix}."
    head = {name: m for name, m in network.named_modules() if not f"{name}.".startswith(body)}
    linear = {name: layer for name, layer in head.items() if isinstance(layer, nn.Linear)}
    if f"{list(linear)[-1]}.weight" in missing:
        return
    for layer in head.values():
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=getattr(network.config, "initializer_range", 0.02))
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
        elif isinstance(layer, nn.LayerNorm):
            layer.reset_parameters()


def positions(network: Any) -> int:
    """How many tokens a network can see, special ones included."""
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)  # RoBERTa counts positions from after it
    total: int = getattr(network.config, "max_position_embeddings", None) or 0
    if total <= 0:  # positions are relative, as in T5 and XLNet
        return sys.maxsize
    return total if padding is None else total - int(padding) - 1


def attend_without_waits(network: Any) -> None:
    """Keep the attention mask in any case. To drop it, transformers would read it from the GPU."""
    if network.config._attn_implementation == "sdpa":
        transformers.AttentionInterface.register(_QUEUED_ATTENTION, sdpa_attention_forward)
        transformers.AttentionMaskInterface.register(_QUEUED_ATTENTION, _unread_mask)
        network.set_attn_implementation(_QUEUED_ATTENTION)


def _unread_mask(*arguments: Any, **options: Any) -> Any:
    options |= {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
    return masking_utils.sdpa_mask(*arguments, **options)
