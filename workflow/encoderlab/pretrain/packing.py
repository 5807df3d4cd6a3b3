"""Tokenize passages into an array of ids on disk, and read the arrays of many shards as one."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, processors

from encoderlab import files
from encoderlab.corpora.sampling import Twins
from encoderlab.corpora.words import batches
from encoderlab.downloads import hub_models
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.templates import Template
from encoderlab.encoders.tokenization import load_tokenizer
from encoderlab.errors import InputError
from encoderlab.pretrain.blocks import CorpusTokens
from encoderlab.pretrain.packed import PackedCorpus, PackedShard
from encoderlab.pretrain.tokenizer import with_special
from encoderlab.text.examples import Example


def encoder_tokenizer(encoder: EncoderFiles) -> Any:
    """Load a tokenizer, and add tokens for padding and around a text if it lacks them."""
    tokenizer = load_tokenizer(hub_models.folder_of(encoder), encoder)
    if not tokenizer.is_fast or tokenizer.mask_token is None:
        raise InputError(
            f"The tokenizer {encoder} has no mask token or no tokenizer.json. Declare one "
            "under 'tokenizers' with it as 'base' and with 'special: [<mask>]'."
        )
    template = Template.of(tokenizer)
    if template.before and template.after and tokenizer.pad_token:
        return tokenizer
    usual = {"bos": "<s>", "eos": "</s>", "pad": "<pad>"}
    lacking = [token for role, token in usual.items() if not getattr(tokenizer, f"{role}_token")]
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    special = [*lacking, tokenizer.mask_token]
    tokenizer = with_special(backend, special, tokenizer.special_tokens_map)
    if not (template.before and template.after):
        tokenizer.backend_tokenizer.post_processor = processors.RobertaProcessing(
            (tokenizer.eos_token, tokenizer.eos_token_id),
            (tokenizer.bos_token, tokenizer.bos_token_id),
            add_prefix_space=False,
        )
    return tokenizer


def pack(
    passages: Iterator[str],
    exclude: Callable[[Iterator[str]], Iterator[str]],
    held_out: Sequence[str],
    tokenizer: Any,
    path: Path,
) -> PackedShard:
    """Write the token ids of the passages that `exclude` leaves and that are not held out."""
    counts, encode = Counter[str](), _encoding(tokenizer)

    def counted(name: str, some: Iterator[str]) -> Iterator[str]:
        for passage in some:
            counts[name] += 1
            yield passage

    allowed = counted("allowed", exclude(counted("read", passages)))
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        for batch in batches(counted("packed", Twins(held_out).removed_from(allowed))):
            file.write((ids := encode(batch)).tobytes())
            counts["tokens"] += len(ids)
    return PackedShard(
        path=path,
        dtype=encode([]).dtype.name,
        tokens=counts["tokens"],
        passages=counts["packed"],
        excluded=counts["read"] - counts["allowed"],
        withheld=counts["allowed"] - counts["packed"],
    )


def corpus_tokens(corpus: PackedCorpus, tokenizer: Any, weight: float | None) -> CorpusTokens:
    held_out = [one.text for one in Example.read_all(corpus.held_out)]
    return CorpusTokens(ShardedTokens(corpus.shards), _encoding(tokenizer)(held_out), weight)


class ShardedTokens:
    """The shards of a corpus are sliced like one array. No file stays open or in memory."""

    def __init__(self, shards: Sequence[PackedShard]) -> None:
        self._shards = shards
        self._starts = list(accumulate((shard.tokens for shard in shards), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, wanted: slice) -> NDArray[Any]:
        (at, end, _), parts = wanted.indices(len(self)), []
        while at < end:
            index = bisect_right(self._starts, at) - 1
            shard, count = self._shards[index], min(end, self._starts[index + 1]) - at
            offset = (at - self._starts[index]) * np.dtype(shard.dtype).itemsize
            parts.append(np.fromfile(shard.path, shard.dtype, count, offset=offset))
            at += count
        return np.concatenate(parts)


def _encoding(tokenizer: Any) -> Callable[[Sequence[str]], NDArray[Any]]:
    """Return a function that gives the ids of passages, each with the token that ends a text."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    backend.encode_special_tokens = True  # A <mask> in a passage is text.
    end, dtype = Template.of(tokenizer).after[-1], "uint16" if len(tokenizer) <= 2**16 else "uint32"

    def encode(passages: Sequence[str]) -> NDArray[Any]:
        rows = backend.encode_batch_fast(passages, add_special_tokens=False)
        return np.fromiter(chain.from_iterable([*row.ids, end] for row in rows), dtype)

    return encode
