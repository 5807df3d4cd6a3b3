"""Cut packed corpora into blocks, shuffled and masked reproducibly from the seed and epoch."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from encoderlab.config.schema import Pretraining
from encoderlab.encoders.templates import Template
from encoderlab.encoders.windowing import Integers

MAX_HELD_OUT_TOKENS = 50_000
TOKENS_COUNTED = 1_000_000  # for their frequencies
_FEISTEL_ROUNDS = 4


def permuted(index: int, size: int, key: object) -> int:
    """Return item `index` of a shuffle of range(size). A Feistel network avoids storing it."""
    half = ((size - 1).bit_length() + 1) // 2
    while True:
        left, right = divmod(index, 1 << half)
        for turn in range(_FEISTEL_ROUNDS):
            digest = hashlib.blake2b(f"{key} {turn} {right}".encode(), digest_size=8).digest()
            left, right = right, left ^ (int.from_bytes(digest) % (1 << half))
        if (index := left << half | right) < size:
            return index


class MaskedBatch(NamedTuple):
    """A batch for masked language modelling has three arrays of shape (blocks, tokens)."""

    inputs: Integers
    originals: Integers
    chosen: NDArray[np.bool_]


class Tokens(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, wanted: slice, /) -> NDArray[Any]: ...


class CorpusTokens(NamedTuple):
    training: Tokens
    held_out: NDArray[Any]
    weight: float | None = None  # Without weights, each corpus is read once in an epoch.


class Block(NamedTuple):
    corpus: int
    place: int
    turn: int  # how often it has been read before, so that it gets another mask


class Blocks:
    """An epoch has as many blocks as all corpora together. Weights decide whose they are."""

    def __init__(
        self, corpora: Sequence[CorpusTokens], tokenizer: Any, settings: Pretraining
    ) -> None:
        self._corpora, self._settings, self._template = corpora, settings, Template.of(tokenizer)
        self._length = settings.block - len(self._template.before + self._template.after)
        self._mask, self._special = tokenizer.mask_token_id, np.array(tokenizer.all_special_ids)
        self._entries = len(tokenizer)
        self._ordinary = np.setdiff1d(np.arange(self._entries), self._special)
        self.sizes = [len(corpus.training) // self._length for corpus in corpora]
        weights = [own.weight or size for own, size in zip(corpora, self.sizes, strict=True)]
        self.shares = [weight / (sum(weights) or 1) for weight in weights]
        # Each corpus has a range of an epoch's slots, which are then shuffled.
        self._slots = [round(x * sum(self.sizes)) for x in accumulate(self.shares, initial=0.0)]
        self.steps_per_epoch = sum(self.sizes) // settings.batch_size

    def batch(self, step: int) -> list[Block]:
        """Return one step's blocks, for all processes together."""
        epoch, within = divmod(step, self.steps_per_epoch)
        size, key = self._settings.batch_size, (self._settings.seed, epoch)
        slots = (permuted(within * size + k, self._slots[-1], key) for k in range(size))
        return [self._block(slot, epoch) for slot in slots]

    def _block(self, slot: int, epoch: int) -> Block:
        """Return a slot's block. A corpus repeats none before it has given all the others."""
        corpus = bisect_right(self._slots, slot) - 1
        first, end = self._slots[corpus : corpus + 2]
        turn, rank = divmod(epoch * (end - first) + slot - first, self.sizes[corpus])
        key = self._settings.seed, corpus, turn
        return Block(corpus, permuted(rank, self.sizes[corpus], key), turn)

    def held_out(self) -> list[MaskedBatch]:
        """Return each held-out block with a mask that never changes. Some may be short."""
        rows = []
        for corpus, share in zip(self._corpora, self.shares, strict=True):
            tokens = corpus.held_out[: math.ceil(share * MAX_HELD_OUT_TOKENS)]
            rows += [tokens[at : at + self._length] for at in range(0, len(tokens), self._length)]
        return [self._masked(row, [at], self._settings.masking) for at, row in enumerate(rows)]

    def frequencies(self) -> NDArray[np.float64]:
        """Return each entry's share of the tokens to predict, counted in the first batches."""
        steps = math.ceil(TOKENS_COUNTED / (self._settings.batch_size * self._length))
        blocks = [x for step in range(min(steps, self.steps_per_epoch)) for x in self.batch(step)]
        counts = np.bincount(np.concatenate(list(map(self._ids, blocks))), minlength=self._entries)
        counts[self._special] = 0
        return (counts + 1) / float((counts + 1).sum())

    def masked(self, blocks: Sequence[Block], share: float) -> MaskedBatch:
        seed = self._settings.seed
        return stacked([self._masked(self._ids(own), [seed, *own, 1], share) for own in blocks])

    def _ids(self, block: Block) -> NDArray[Any]:
        start = block.place * self._length
        return self._corpora[block.corpus].training[start : start + self._length]

    def _masked(self, tokens: NDArray[Any], seed: list[int], share: float) -> MaskedBatch:
        """Mask a block as BERT does: 80% of chosen tokens become the mask, 10% random, 10% stay."""
        ids = np.concatenate([self._template.before, tokens, self._template.after]).astype(np.int64)
        random = np.random.default_rng(seed)
        pick, fate = random.random((2, len(ids)))
        chosen = (pick < share) & ~np.isin(ids, self._special)
        inputs = np.where(chosen & (fate < 0.9), random.choice(self._ordinary, len(ids)), ids)
        inputs = np.where(chosen & (fate < 0.8), self._mask, inputs)
        return MaskedBatch(inputs[None], ids[None], chosen[None])


def stacked(batches: Sequence[MaskedBatch]) -> MaskedBatch:
    return MaskedBatch(*map(np.concatenate, zip(*batches, strict=True)))
