"""The feature cache: a frozen encoder reads each window once, for all epochs, rates and seeds.

A shard is one file of (windows, tokens, width), named by a hash of what was read. All lengths
share a folder, so a text that fits several is encoded once, and a restart skips what is there.
"""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from encoderlab import files
from encoderlab.files import Record
from encoderlab.models import batching, devices, hub, threads
from encoderlab.models.cutting import CutText, Floats, Window
from encoderlab.models.transformer import Transformer
from encoderlab.plan.model_jobs import Encode
from encoderlab.progress import Progress
from encoderlab.text.examples import Example, chunks


class Features(Record):
    windows: int
    tokens: int
    width: int
    precision: str


class Cache:
    def __init__(self, job: Encode, transformer: Transformer) -> None:
        self._job, self._transformer = job, transformer
        self._folder, self._origin = job.shared.folder, job.shared.fingerprint()

    def attach(self, texts: Sequence[CutText]) -> None:
        """Points each window at its features."""
        shards = batching.shards(texts)
        for shard, path in zip(shards, self.fill(shards), strict=True):
            for window, features in zip(shard, self._mapped(shard, path), strict=True):
                window.features = features

    def fill(self, shards: list[list[Window]]) -> list[Path]:
        """Each shard's file, once it exists."""
        paths = list(map(self._path, shards))
        missing = {p: shard for p, shard in zip(paths, shards, strict=True) if not p.is_file()}
        if not missing:
            return paths
        _ = self._transformer.network  # a checkpoint that does not load leaves no file
        self._folder.mkdir(parents=True, exist_ok=True)
        total, new = _tokens(shards), _tokens(missing.values())
        with FileLock(self._folder / ".lock"):  # other lengths and trials may miss them too
            for path in files.scratch_in(self._folder):
                files.remove(path)
            progress = Progress(self._job.name, total, total - new)
            for tokens in threads.side_by_side(self._write, list(missing.items())[::-1]):
                progress.advance(tokens)
        progress.show(f"{new:,} tokens encoded, of {total:,}")
        return paths

    def _write(self, missing: tuple[Path, list[Window]]) -> int:
        path, shard = missing
        if not path.is_file():
            with files.replacing(path) as scratch:
                scratch.write_bytes(self._transformer.features(shard).tobytes())
        return _tokens([shard])

    def _mapped(self, shard: list[Window], path: Path) -> Floats:
        """Unlike numpy, torch keeps no file open for that."""
        shape = len(shard), len(shard[0].ids), self._transformer.width
        array = torch.from_file(str(path), size=int(np.prod(shape)), dtype=torch.half)
        return array.view(shape).numpy()

    def _path(self, shard: list[Window]) -> Path:
        digest = hashlib.sha256(f"{self._origin} {[window.second for window in shard]}".encode())
        for window in shard:
            digest.update(window.ids.tobytes())
        return self._folder / f"{digest.hexdigest()[:24]}.f16"


def encode(job: Encode) -> None:
    transformer = Transformer(hub.pinned(job.checkpoint), job.reading, job.precision)
    examples = Example.read_all(job.examples)
    shards = [
        shard
        for chunk in (chunks(examples) if job.as_predicted else [examples])
        for shard in batching.shards([transformer.cutter(example) for example in chunk])
    ]
    Cache(job, transformer).fill(shards)
    Features(
        windows=sum(map(len, shards)),
        tokens=_tokens(shards),
        width=transformer.width,
        precision=devices.effective(job.precision),
    ).write(job.output)


def _tokens(shards: Iterable[list[Window]]) -> int:
    return sum(len(shard) * len(shard[0].ids) for shard in shards)
