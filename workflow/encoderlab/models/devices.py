"""Where a model runs, and in which precision."""

import resource
import sys

import torch

from encoderlab.catalogue.entries import Precision


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def peak_memory() -> int:
    """The most bytes that this process has held on its device."""
    if device().type == "cuda":
        return torch.cuda.max_memory_allocated()
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def has_bf16() -> bool:
    """Only in hardware: emulated bf16 is slower than fp32."""
    if device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def effective(precision: Precision) -> str:
    return "bf16" if precision == "auto" and has_bf16() else "fp32"


def described(precision: Precision) -> str:
    gpu = device().type == "cuda"
    name = torch.cuda.get_device_name() if gpu else torch.cpu.get_capabilities().get("cpu_name")
    return f"{name}, threads: {torch.get_num_threads()}, {effective(precision)}"


def random_state() -> dict[str, torch.Tensor]:
    gpu = {"cuda": torch.cuda.get_rng_state()} if device().type == "cuda" else {}
    return {"cpu": torch.get_rng_state(), **gpu}


def set_random_state(state: dict[str, torch.Tensor]) -> None:
    torch.set_rng_state(state["cpu"])
    if "cuda" in state and device().type == "cuda":
        torch.cuda.set_rng_state(state["cuda"])


def autocast(precision: Precision) -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=effective(precision) == "bf16")
