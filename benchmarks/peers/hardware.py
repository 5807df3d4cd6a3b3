"""Detect the hardware that decides a peer's best settings."""

import torch


def has_bf16() -> bool:
    """Tell whether the CPU has native bf16. Emulated, it is many times slower than fp32."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
