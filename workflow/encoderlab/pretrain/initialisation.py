"""Build the masked language model that pretraining starts from, at random or from an encoder."""

from itertools import cycle
from typing import Any

import torch
import transformers

from encoderlab.config.schema import Pretraining
from encoderlab.downloads import hub_models
from encoderlab.encoders.conventions import require_standard_code
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.templates import Template
from encoderlab.encoders.tokenization import load, load_tokenizer
from encoderlab.encoders.traits import BERT_DROPOUTS, OTHER_DROPOUTS
from encoderlab.errors import InputError
from encoderlab.nn.pretrained.loading import load_strict, max_length

# RoBERTa's classes keep an unused position for every id up to that of padding.
MAX_ROBERTA_PADDING_ID = 7
_MAX_WAVES = 16
_NEIGHBOUR_LOGIT = 6
_DISTANCES = (-1, 1, -2, 2)  # at which the heads aim in turn


def initial_model(
    name: str, settings: Pretraining, tokenizer: Any, base: EncoderFiles | None = None
) -> Any:
    """Return a model with random weights, or `base` with embeddings for any new entries."""
    torch.manual_seed(settings.seed)
    if base is None:
        return _random(settings, tokenizer)
    model = _continued(base, settings, tokenizer)
    if settings.block > (limit := max_length(model)):
        raise InputError(
            f"encoders.{name}: {base} sees {limit} tokens, and only an encoder with rotary "
            "positions can learn to see more. Set 'block' to at most that."
        )
    if settings.rope_theta and not _rotations(model.config):
        raise InputError(f"encoders.{name}: {base} has no rotary positions. Remove 'rope_theta'.")
    return model


def _random(settings: Pretraining, tokenizer: Any) -> Any:
    own, aim_at_neighbours = {
        "roberta": (_roberta_config, _aim_with_positions),
        "modernbert": (_modernbert_config, _aim_with_rotations),
    }[settings.architecture]
    config = transformers.AutoConfig.for_model(
        vocab_size=len(tokenizer),
        num_hidden_layers=settings.layers,
        hidden_size=settings.width,
        num_attention_heads=settings.heads,
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        **own(settings, tokenizer),
    )
    _extend_rotations(config, settings)
    model = transformers.AutoModelForMaskedLM.from_config(config)  # type: ignore[no-untyped-call]
    if settings.attention == "neighbours":
        aim_at_neighbours(model.base_model, settings)
    return model


def _rotations(config: Any) -> dict[str, Any]:
    """Return the rotary settings of the layers that see the whole block, if there are any."""
    own = getattr(config, "rope_parameters", None) or {}
    return own.get("full_attention", own)  # type: ignore[no-any-return]


def _extend_rotations(config: Any, settings: Pretraining) -> None:
    """Let a rotary encoder see a whole block. Its positions have no weights that would be new."""
    if rotations := _rotations(config):
        rotations["rope_theta"] = settings.rope_theta or rotations["rope_theta"]
        config.max_position_embeddings = max(config.max_position_embeddings, settings.block)


def _roberta_config(settings: Pretraining, tokenizer: Any) -> dict[str, Any]:
    padding = tokenizer.pad_token_id
    roberta = padding <= MAX_ROBERTA_PADDING_ID
    return {
        "model_type": "roberta" if roberta else "bert",
        "intermediate_size": 4 * settings.width,
        "max_position_embeddings": settings.block + (padding + 1 if roberta else 0),
        **dict.fromkeys(BERT_DROPOUTS, settings.dropout),
    }


def _modernbert_config(settings: Pretraining, tokenizer: Any) -> dict[str, Any]:
    """Return ModernBERT's settings, whose gated layers have as many weights as RoBERTa's."""
    before, _, after, _ = Template.of(tokenizer)
    return {
        "model_type": "modernbert",
        "intermediate_size": 8 * settings.width // 3,
        "max_position_embeddings": settings.block,
        "initializer_range": (2 * settings.width) ** -0.5,  # The usual 0.02 slows a narrow one.
        "attention_bias": settings.attention == "neighbours",
        "cls_token_id": int(before[0]) if len(before) else None,
        "sep_token_id": int(after[-1]) if len(after) else None,
        "classifier_pooling": "mean",  # Pretraining gives the first token no task of its own.
        **dict.fromkeys(
            ["attention_dropout", "embedding_dropout", "mlp_dropout"], settings.dropout
        ),
    }


@torch.no_grad()
def _aim_with_positions(network: Any, settings: Pretraining) -> None:
    """Initialise each attention head to read the token one or two places to the left or right.

    With random weights, a short run must first find out which positions are adjacent.
    Here the first dimensions of a position are waves, a key copies them, and
    a query turns them on by its head's distance.
    """
    size = settings.width // settings.heads
    waves = min(size // 2, settings.width // 4, _MAX_WAVES)
    if not waves:
        return
    pace = torch.pi * (torch.arange(waves) + torch.rand(waves)) / waves
    table = network.embeddings.position_embeddings.weight
    angles = torch.arange(len(table))[:, None] * pace
    # Positions take half of an embedding's length, as they do when they are random.
    table.zero_()[:, : 2 * waves] = torch.cat([angles.cos(), angles.sin()], 1)
    table *= network.config.initializer_range * (settings.width / waves) ** 0.5
    network.embeddings.token_type_embeddings.weight.zero_()
    gain = (_NEIGHBOUR_LOGIT * size**0.5 * 2 / settings.width) ** 0.5
    distances = cycle(_DISTANCES)
    for layer in network.encoder.layer:
        for start in range(0, settings.width, size):
            turn = next(distances) * pace
            cos, sin = turn.cos().diag(), turn.sin().diag()
            rotation = torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
            corner = slice(start, start + 2 * waves), slice(2 * waves)
            layer.attention.self.key.weight[corner] = gain * torch.eye(2 * waves)
            layer.attention.self.query.weight[corner] = gain * rotation


@torch.no_grad()
def _aim_with_rotations(network: Any, settings: Pretraining) -> None:
    """Initialise rotary heads to read their neighbours, through the biases of queries and keys.

    A query's bias is the key's, already rotated by the head's distance, so the two agree best at
    that distance. The fastest rotations get the most weight, since they tell near positions apart.
    """
    size, distances = settings.width // settings.heads, cycle(_DISTANCES)
    for layer in network.layers:
        pace = getattr(network.rotary_emb, f"{layer.attention_type}_inv_freq")
        length = (_NEIGHBOUR_LOGIT * size**0.5 * pace / pace.sum()).sqrt()
        queries, keys, _ = layer.attn.Wqkv.bias.view(3, settings.heads, 2, size // 2)
        keys[:, 0] = length
        for query in queries:
            turn = next(distances) * pace
            query.copy_(length * torch.stack([turn.cos(), turn.sin()]))


def _continued(base: EncoderFiles, settings: Pretraining, tokenizer: Any) -> Any:
    folder = hub_models.folder_of(base)
    require_standard_code(folder, base)
    old = load_tokenizer(folder, base)
    known, entries = old.get_vocab(), tokenizer.get_vocab()
    if not known.items() <= entries.items():
        raise InputError(
            f"The tokenizer gives other ids than that of {base}. Use one that has it as its 'base'."
        )
    config = load(transformers.AutoConfig, folder, base)
    dropouts = [name for name in (*BERT_DROPOUTS, *OTHER_DROPOUTS) if hasattr(config, name)]
    config.update(dict.fromkeys(dropouts, settings.dropout))
    _extend_rotations(config, settings)
    model = load_strict(transformers.AutoModelForMaskedLM, folder, base, config=config)
    if len(entries) > len(known):
        model.resize_token_embeddings(len(entries), mean_resizing=False)
        for entry in entries.keys() - known.keys():
            # A special token, or one without pieces, starts as the mean of all old tokens.
            special = entry in tokenizer.all_special_tokens
            pieces = [] if special else [p.id for p in old.backend_tokenizer.model.tokenize(entry)]
            _start_from(model, entries[entry], pieces or slice(len(known)))
    return model


@torch.no_grad()
def _start_from(model: Any, row: int, pieces: list[int] | slice) -> None:
    """Set a new token's embedding and output weights to the mean of the old tokens `pieces`."""
    output = model.get_output_embeddings()
    for table in (model.get_input_embeddings().weight, output.weight, output.bias):
        if table is not None:
            table[row] = table[pieces].mean(0)
