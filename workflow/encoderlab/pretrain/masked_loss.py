"""Compute the loss of a masked language model, with logits only where a token is masked."""

from typing import Any

from torch import Tensor, nn

from encoderlab.nn.fast_gpu import compiling


def _summed_loss(logits: Tensor, originals: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.float(), originals, reduction="sum")


class MaskedLoss(nn.Module):
    """This module sums the loss over the masked positions."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self._loss: compiling.Loss = _summed_loss

    def speed_up(self) -> None:
        """Compile the layers and the loss, which pays on a GPU in a long pretraining."""
        compiling.compile_layers(self.model)
        compiling.align_vocabulary(self.model)
        self._loss = compiling.compiled_loss(_summed_loss)

    def forward(self, inputs: Tensor, chosen: Tensor, originals: Tensor) -> Tensor:
        """Return the loss of the tokens `originals` at the flattened positions `chosen`."""

        def keep_chosen(_module: nn.Module, _arguments: Any, output: Any) -> None:
            states = output.last_hidden_state.flatten(0, 1)
            output.last_hidden_state = states.index_select(0, chosen)[None]

        with self.model.base_model.register_forward_hook(keep_chosen):
            logits = self.model(input_ids=inputs).logits[0]
        return self._loss(logits, originals)
