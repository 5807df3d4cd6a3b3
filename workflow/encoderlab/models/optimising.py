"""The optimiser and the schedule that fine-tuning and pretraining share."""

import numpy as np
import torch

MAX_GRADIENT_NORM = 1.0


def adamw(model: torch.nn.Module, weight_decay: float) -> torch.optim.Optimizer:
    """Biases and norms do not decay."""
    parameters = list(model.parameters())
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, fused=True)


def rate_factor(step: int, steps: int, warmup: float, decay: bool = True) -> float:
    """The share of the learning rate that step `step`, counted from 0, takes."""
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return (steps - step) / (steps - rising) if decay else 1.0


def seed_torch(*keys: int) -> None:
    """Randomness that follows from where training stands, whatever came before."""
    torch.manual_seed(int(np.random.SeedSequence(keys).generate_state(1)[0]))
