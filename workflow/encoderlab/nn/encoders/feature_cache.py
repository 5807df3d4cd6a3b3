"""The feature cache: a frozen encoder reads each window once, for all epochs, rates and seeds.

A shard is one file of (windows, vectors, width), named by a hash of what was read. All lengths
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
from encoderlab.methods import building
from encoderlab.nn import batching, devices
from encoderlab.nn.encoders.transformer import Transformer
from encoderlab.nn.fast_cpu import threads
from encoderlab.nn.micro_batches import MicroBatcher
from encoderlab.nn.windowing import Floats, Window, WindowedText
from encoderlab.pipeline.stages.model_jobs import Encode
from encoderlab.progress import Progress
from encoderlab.text.examples import Example, chunks

Shard = list[Window]


class Features(Record):
    windows: int
    tokens: int
    width: int
    precision: str


class Cache:
    def __init__(self, job: Encode, transformer: Transformer) -> None:
        self._job, self._transformer = job, transformer
        self._folder, self._origin = job.shared.folder, job.shared.fingerprint()
        if sentence := transformer.conventions.sentence:
            self._origin += sentence.model_dump_json()
        self._passes = MicroBatcher.for_predicting(transformer.device)

    def attach(self, texts: Sequence[WindowedText]) -> None:
        """Points each window at its features."""
        self.fill([shards := batching.shards(texts)])
        for shard in shards:
            for window, features in zip(shard, self._mapped(shard), strict=True):
                window.features = features

    def fill(self, chunks: list[list[Shard]]) -> None:
        """Write the shards that are missing. Only those of one chunk are encoded together."""
        transformer = self._transformer
        # Chunks may repeat each other, and two threads must not write one file.
        paths = {self._path(shard): shard for own in reversed(chunks) for shard in own}
        wanted = {id(shard) for path, shard in paths.items() if not path.is_file()}
        missing = [[shard for shard in own if id(shard) in wanted] for own in chunks]
        if not (groups := [group for own in missing for group in transformer.groups(own)]):
            return
        transformer.check()  # a checkpoint that does not work leaves no file
        self._folder.mkdir(parents=True, exist_ok=True)
        total, new = sum(map(_tokens, chunks)), sum(map(_tokens, groups))
        # Other lengths and trials may miss them too.
        with FileLock(self._folder / ".lock"), transformer.device.settings():
            for path in files.scratch_in(self._folder):
                files.remove(path)
            progress = Progress(self._job.name, total, total - new)
            for tokens in threads.side_by_side(transformer.device, self._write, groups[::-1]):
                progress.advance(tokens)
        progress.show(f"{new:,} tokens encoded, of {total:,}")

    def _write(self, group: list[Shard]) -> int:
        if missing := [shard for shard in group if not self._path(shard).is_file()]:
            features = self._passes.map(self._transformer.features, batching.joined(group))
            for shard in missing:
                vectors = self._transformer.vectors_of(shard[0])
                content = np.stack([features[window][:vectors] for window in shard]).tobytes()
                with files.replacing(self._path(shard)) as scratch:
                    scratch.write_bytes(content)
        return _tokens(group)

    def _mapped(self, shard: Shard) -> Floats:
        """Unlike numpy, torch keeps no file open for that."""
        shape = len(shard), self._transformer.vectors_of(shard[0]), self._transformer.width
        array = torch.from_file(str(self._path(shard)), size=int(np.prod(shape)), dtype=torch.half)
        return array.view(shape).numpy()

    def _path(self, shard: Shard) -> Path:
        digest = hashlib.sha256(f"{self._origin} {[window.second for window in shard]}".encode())
        for window in shard:
            digest.update(window.ids.tobytes())
        return self._folder / f"{digest.hexdigest()[:24]}.f16"


def encode(job: Encode) -> None:
    checkpoint, conventions = building.encoder_of(job.checkpoint, job.reading, job.per_text)
    transformer = Transformer(checkpoint, job.reading, conventions, devices.find(), job.precision)
    examples = Example.read_all(job.examples)
    shards = [
        batching.shards([transformer.cutter(example) for example in chunk])
        for chunk in (chunks(examples) if job.as_predicted else [examples])
    ]
    Cache(job, transformer).fill(shards)
    Features(
        windows=sum(len(shard) for own in shards for shard in own),
        tokens=sum(map(_tokens, shards)),
        width=transformer.width,
        precision=transformer.arithmetic,
    ).write(job.output)


def _tokens(shards: Iterable[Shard]) -> int:
    return sum(len(shard) * len(shard[0].ids) for shard in shards)
