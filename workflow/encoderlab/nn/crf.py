"""pytorch-crf's loss, in a form that a GPU can work through without the host waiting for it."""

import torch
from torch import Tensor
from torchcrf import CRF

from encoderlab.nn.fast_cpu.kernels import Replacing


class QueuedCRF(CRF):  # type: ignore[misc]
    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor, reduction: str = "sum"
    ) -> Tensor:
        """Return the log-likelihood. No row of the mask may be empty.

        pytorch-crf checks that three times, and each check would read from the device.
        """
        with Replacing({Tensor.all: lambda _mask: True}):
            likelihood: Tensor = super().forward(emissions, tags, mask, reduction)
        return likelihood

    def _compute_score(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Return each row's score of its tags. All three have units first, and then rows.

        pytorch-crf's own loops over the units, and sends an index from the host for each.
        """
        pairs = tags[:-1] * self.num_tags + tags[1:]
        steps = self.transitions.flatten().gather(0, pairs.flatten()).view(pairs.shape)
        each = emissions.gather(2, tags[..., None])[..., 0]
        last = tags.gather(0, mask.sum(0, keepdim=True) - 1)[0]
        ends = self.start_transitions.gather(0, tags[0]) + self.end_transitions.gather(0, last)
        return torch.cat([ends[None], each * mask, steps * mask[1:]]).sum(0)
