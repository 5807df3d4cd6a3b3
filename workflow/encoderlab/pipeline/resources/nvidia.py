"""Query nvidia-smi for this machine's GPUs and work out which are visible, without torch."""

import os
import re
import subprocess
from typing import NamedTuple

VISIBLE = "CUDA_VISIBLE_DEVICES"
SECONDS_TO_ANSWER = 60  # nvidia-smi hangs when the driver does


class Usage(NamedTuple):
    """A GPU's memory use is in MiB. A figure that nvidia-smi does not give is None."""

    total: int | None = None
    used: int | None = None
    by_process: dict[int, int | None] = {}
    exclusive: bool = False  # its compute mode admits one process at a time


def visible() -> list[str] | None:
    """Return the GPUs visible to CUDA, or None without nvidia-smi and CUDA_VISIBLE_DEVICES.

    They are named by UUID if nvidia-smi answers. It numbers GPUs in PCI order while CUDA starts
    from the fastest, so the same index could mean two different GPUs.
    """
    listing = _ask("-L")
    uuids = None if listing is None else re.findall(r"\(UUID: ([^)]+)\)", listing)
    if VISIBLE not in os.environ:
        return None if uuids is None else _without_mig(uuids)
    names: list[str] = []
    for entry in os.environ[VISIBLE].split(","):
        name = _resolve(entry.strip(), uuids)
        if name is None:  # CUDA hides an invalid entry and all that follow it
            break
        if name in names:  # and every GPU if one is named twice
            return []
        names.append(name)
    return names


def usage() -> dict[str, Usage]:
    """Return the memory in use on each GPU, by UUID. MIG instances have no entry."""
    cards = _rows("--query-gpu", "uuid", "memory.total", "memory.used", "compute_mode")
    processes = _rows("--query-compute-apps", "gpu_uuid", "pid", "used_memory") if cards else []
    return {
        uuid: Usage(
            total=_integer(total),
            used=_integer(used),
            by_process={
                int(pid): _integer(memory)
                for gpu, pid, memory in processes
                if gpu == uuid and pid.isdecimal()
            },
            exclusive=mode == "Exclusive_Process",
        )
        for uuid, total, used, mode in cards
    }


def _resolve(entry: str, uuids: list[str] | None) -> str | None:
    """Return the GPU that an entry names. Without a list of UUIDs, only its form is checked."""
    if number := re.match(r"\+?[0-9]+", entry):  # CUDA ignores what follows the digits
        index = int(number[0])
        if uuids is None:
            return str(index)
        return _without_mig(uuids)[index] if index < len(_without_mig(uuids)) else None
    if not entry.startswith(("GPU-", "MIG-")):
        return None
    if uuids is None:
        return entry
    if instance := re.fullmatch(r"MIG-(GPU-[^/]+)/\d+/\d+", entry):
        return entry if _resolve(instance[1], uuids) else None
    matches = [uuid for uuid in uuids if uuid.startswith(entry)]
    return matches[0] if len(matches) == 1 else None


def _without_mig(uuids: list[str]) -> list[str]:
    return [uuid for uuid in uuids if not uuid.startswith("MIG-")]


def _integer(text: str) -> int | None:
    """Parse a number, or return None for `[N/A]`, `[Insufficient Permissions]` and the like."""
    return int(text) if text.isdecimal() else None


def _rows(query: str, *fields: str) -> list[list[str]]:
    answer = _ask(f"{query}={','.join(fields)}", "--format=csv,noheader,nounits") or ""
    rows = [[cell.strip() for cell in line.split(",")] for line in answer.splitlines()]
    return [row for row in rows if len(row) == len(fields)]


def _ask(*arguments: str) -> str | None:
    """Return nvidia-smi's answer, or None if it is missing or fails."""
    try:
        done = subprocess.run(
            ["nvidia-smi", *arguments], capture_output=True, text=True, timeout=SECONDS_TO_ANSWER
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    if done.stdout.startswith("No devices"):
        return ""
    return None if done.returncode else done.stdout
