"""Cache a frozen encoder's output, so it reads a text once for all epochs, rates and seeds.

A shard is a file of (windows, vectors, width) in fp16, named by a hash of its tokens. All lengths
share a folder of shards, so a text that fits several is encoded once, and a restart skips what is
there. A split's windows are saved too, so a training needs neither the encoder nor its tokenizer.
"""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from encoderlab import file_locks, files
from encoderlab.encoders import batching
from encoderlab.encoders.windowing import Window, WindowedText, windows_of
from encoderlab.models.feature_index import INDEX, WINDOWS, FeatureIndex, ShardEntry
from encoderlab.nn.fast_cpu import threads
from encoderlab.nn.micro_batches import MicroBatcher
from encoderlab.progress import Progress
from encoderlab.text.examples import Example, chunks
from encoderlab.text.units import Segmenter

if TYPE_CHECKING:
    from encoderlab.nn.pretrained.transformer import Transformer

Shard = list[Window]


class FeatureWriter:
    def __init__(self, transformer: "Transformer", shards: Path, origin: str, name: str) -> None:
        """Write into the folder `shards`. `origin` identifies the encoder and its settings."""
        self._transformer, self._folder = transformer, shards
        self._origin, self._name = origin, name
        if sentence := transformer.conventions.sentence:
            self._origin += sentence.model_dump_json()
        if transformer.conventions.single_template:  # The same ids then have other special tokens.
            self._origin += " single template"
        self._micro_batcher = MicroBatcher(transformer.device)

    def encode(self, examples: Sequence[Example], folder: Path, as_predicted: bool) -> FeatureIndex:
        """Write the shards that are missing, and save the windows and their index in `folder`.

        With `as_predicted`, texts are encoded in the very batches that `predict` would make.
        """
        parts = chunks(examples) if as_predicted else [examples]
        texts = list(map(self._transformer.windower.each, parts))
        by_chunk = [[(self._path(shard), shard) for shard in batching.shards(x)] for x in texts]
        self._fill(by_chunk)
        shards = [pair for chunk in by_chunk for pair in chunk]
        _save_windows(folder / WINDOWS, [text for own in texts for text in own], shards)
        vectors_of = self._transformer.vectors_of
        index = FeatureIndex(
            width=self._transformer.width,
            conventions=self._transformer.conventions,
            tokens=_tokens(shard for _, shard in shards),
            shards=[ShardEntry(path, len(shard), vectors_of(shard[0])) for path, shard in shards],
        )
        index.write(folder / INDEX)
        return index

    def _fill(self, by_chunk: list[list[tuple[Path, Shard]]]) -> None:
        device = self._transformer.device
        # Chunks may repeat each other, and two threads must not write one file.
        firsts = {path: shard for chunk in reversed(by_chunk) for path, shard in chunk}
        missing = [[s for p, s in x if firsts[p] is s and not p.is_file()] for x in by_chunk]
        groups = [group for own in missing for group in batching.group_shards(own, device.is_gpu)]
        if not groups:
            return
        self._transformer.check()  # an encoder that does not work leaves no file
        total = _tokens(shard for chunk in by_chunk for _, shard in chunk)
        new = sum(map(_tokens, groups))
        # The jobs for other lengths write here too.
        with file_locks.exclusive(self._folder / ".lock"), device.settings():
            files.remove_scratch(self._folder)
            progress = Progress(self._name, total, total - new)
            for tokens in threads.side_by_side(device, self._write, groups[::-1]):
                progress.advance(tokens)
        progress.show(f"{new:,} tokens encoded, of {total:,}")

    def _write(self, group: list[Shard]) -> int:
        paths = {path: shard for shard in group if not (path := self._path(shard)).is_file()}
        if paths:
            features = self._micro_batcher.map(self._transformer.features, list(chain(*group)))
        for path, shard in paths.items():
            vectors = self._transformer.vectors_of(shard[0])
            with files.replacing(path) as scratch:
                scratch.write_bytes(np.stack([features[w][:vectors] for w in shard]).tobytes())
        return _tokens(group)

    def _path(self, shard: Shard) -> Path:
        digest = hashlib.sha256(f"{self._origin} {[window.second for window in shard]}".encode())
        for window in shard:
            digest.update(window.ids.tobytes())
        return self._folder / f"{digest.hexdigest()[:24]}.f16"


def load(
    folder: Path, examples: Sequence[Example], segment: Segmenter | None
) -> list[WindowedText]:
    """Return the examples' windows with their features mapped. `segment` gives a text's units."""
    index, stored = FeatureIndex.read(folder / INDEX), np.load(folder / WINDOWS)
    # Unlike numpy, torch keeps no file open for a mapping.
    shards = [
        torch.from_file(str(path), size=rows * vectors * index.width, dtype=torch.half)
        .view(rows, vectors, index.width)
        .numpy()
        for path, rows, vectors in index.shards
    ]
    pairs = zip(examples, stored["truncated"].tolist(), strict=True)
    texts = [WindowedText(segment(e.text) if segment else [], [], cut, e) for e, cut in pairs]
    ids, anchors = stored["ids"], stored["anchors"]
    for text, shard, row, tokens, units, first, start, stop, second in stored["windows"].tolist():
        window = Window(ids[:tokens], anchors[:units], first, slice(start, stop), second or None)
        window.features, ids, anchors = shards[shard][row], ids[tokens:], anchors[units:]
        texts[text].windows.append(window)
    if "borders" in stored:
        each = np.split(stored["borders"], stored["border_ends"][:-1])
        for window, borders in zip(windows_of(texts), each, strict=True):
            window.borders = borders
    return texts


def _save_windows(path: Path, texts: list[WindowedText], shards: list[tuple[Path, Shard]]) -> None:
    places = {w: (at, row) for at, (_, own) in enumerate(shards) for row, w in enumerate(own)}
    table = []
    for at, text in enumerate(texts):
        for w in text.windows:
            lengths, owned = (len(w.ids), len(w.anchors)), w.owned.indices(len(w.anchors))[:2]
            table.append((at, *places[w], *lengths, w.first, *owned, w.second or 0))
    none, windows = np.empty(0, np.int64), windows_of(texts)
    optional: dict[str, Any] = {}
    if borders := [window.borders for window in windows if window.borders is not None]:
        optional = {"borders": np.vstack(borders), "border_ends": np.cumsum([*map(len, borders)])}
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file,
            windows=np.array(table, np.int64),
            ids=np.concatenate([none, *(window.ids for window in windows)]),
            anchors=np.concatenate([none, *(window.anchors for window in windows)]),
            truncated=np.array([text.truncated for text in texts]),
            **optional,
        )


def _tokens(shards: Iterable[Shard]) -> int:
    return sum(len(shard) * len(shard[0].ids) for shard in shards)
