"""A sentence encoder's own way from the vectors of a text's tokens to one vector."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from encoderlab.checkpoints.sentence_encoders import WEIGHTS, Pooling, SentenceEncoder
from encoderlab.nn.devices import Device


class SentencePooling:
    """Its dense layers, if it has any, stay as the checkpoint has them."""

    def __init__(self, encoder: SentenceEncoder, folder: Path, width: int, device: Device) -> None:
        self._encoder, self._device = encoder, device
        self._weights = [
            {
                name: device.send(value.float())
                for name, value in load_weights(folder / d.folder).items()
            }
            for d in encoder.dense
        ]
        whole = encoder.dense[-1].width if encoder.dense else len(encoder.pooling) * width
        self.width = min(whole, encoder.dimensions or whole)

    def __call__(self, states: Tensor, mask: Tensor) -> Tensor:
        """From (texts, tokens, width) and the mask of the tokens that count, to (texts, width)."""
        with self._device.autocast("fp32"):
            parts = [_pooled(mode, states.float(), mask) for mode in self._encoder.pooling]
            vectors = torch.cat(parts, dim=1)
            for layer, own in zip(self._encoder.dense, self._weights, strict=True):
                vectors = nn.functional.linear(
                    vectors, own["linear.weight"], own.get("linear.bias")
                )
                vectors = vectors.tanh() if layer.tanh else vectors
            vectors = nn.functional.normalize(vectors) if self._encoder.normalised else vectors
            return vectors[:, : self.width]


def load_weights(folder: Path) -> dict[str, Tensor]:
    safe, pickled = (folder / name for name in WEIGHTS)
    if safe.is_file():
        return safetensors.torch.load_file(safe)
    return dict(torch.load(pickled, map_location="cpu", weights_only=True))


def _pooled(mode: Pooling, states: Tensor, mask: Tensor) -> Tensor:
    ranks = mask * torch.arange(1, mask.shape[1] + 1, device=mask.device)
    if mode == "max":
        return states.masked_fill(~mask[..., None], -torch.inf).amax(1)
    if mode in ("cls", "lasttoken"):
        token = (mask.int() if mode == "cls" else ranks).argmax(1)
        return states.take_along_dim(token[:, None, None], dim=1)[:, 0]
    weights = (ranks if mode == "weightedmean" else mask).float()
    total = weights.sum(1, keepdim=True).clamp(min=1)
    divisor = total.sqrt() if mode == "mean_sqrt_len_tokens" else total
    return (states * weights[..., None]).sum(1) / divisor
