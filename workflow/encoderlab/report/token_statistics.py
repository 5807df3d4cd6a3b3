"""What a model's units make of a task's texts. Only its tokenizer or vocabulary is loaded."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from encoderlab import kinds
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.checkpoints.conventions import Conventions
from encoderlab.config.schema import SplitName
from encoderlab.data.findings import SplitStatistics, TokenStatistics
from encoderlab.errors import InputError
from encoderlab.nn.windowing import UNKNOWN, Vocabulary, Windower, frequent
from encoderlab.report.spec import ModelInput
from encoderlab.text import units
from encoderlab.text.examples import Example

MOST_EXAMPLES = 20_000  # of each split
CASES_SHOWN = 6


def measure(
    reader: ModelInput, splits: Mapping[SplitName, Path], folder_of: Callable[[Checkpoint], Path]
) -> TokenStatistics:
    """Count a model's tokens in each split. `folder_of` finds the files of its tokenizer.

    An encoder that cannot be had costs its own figures, not the page or the table.
    """
    if reader.obstacle:
        return TokenStatistics(obstacle=reader.obstacle)
    try:
        cutter, unknown_id = _cutter(reader, folder_of)
        tally = _Tally(cutter, unknown_id, reader.longest_span)
        read = {name: tally.read(_sample(Example.read_all(p))) for name, p in splits.items()}
    except InputError as error:
        return TokenStatistics(obstacle=str(error))
    return TokenStatistics(
        splits={str(name): split for name, split in read.items()},
        commonest=[text for text, _ in tally.strangers.most_common(CASES_SHOWN)],
        cases=[text for text, _ in tally.lost.most_common(CASES_SHOWN)],
    )


def quantiles(read: SplitStatistics) -> list[int]:
    """Return the median, the 95th percentile and the most of the tokens in a text."""
    lengths = np.repeat(list(read.lengths), list(read.lengths.values()))
    return [round(length) for length in np.quantile(lengths, [0.5, 0.95, 1])]


def _sample(examples: list[Example]) -> list[Example]:
    return examples[:: -(-len(examples) // MOST_EXAMPLES)]


class _Tally:
    def __init__(self, cutter: Windower, unknown_id: int, longest_span: int | None) -> None:
        self._cutter, self._unknown_id, self._longest_span = cutter, unknown_id, longest_span
        self.strangers = Counter[str]()  # units that start an unknown token
        self.lost = Counter[str]()  # spans that cannot be expressed

    def read(self, examples: list[Example]) -> SplitStatistics:
        cutter, unknown_id, lost_before = self._cutter, self._unknown_id, self.lost.total()
        lengths, unknown = Counter[int](), 0
        for example in examples:
            read = [cutter.tokenizer(text) for text in cutter.texts(example)]
            lengths[sum(len(tokens.ids) for tokens in read)] += 1
            own, ids, anchors = read[0]
            if count := sum(tokens.ids.count(unknown_id) for tokens in read):
                unknown += count
                firsts = dict(zip(reversed(anchors), reversed(own), strict=True))
                self.strangers.update(
                    u.text[:20] for at, u in firsts.items() if ids[at : at + 1] == [unknown_id]
                )
            starts = {unit.start: index for index, unit in enumerate(own)}
            ends = {unit.end: index for index, unit in enumerate(own)}
            longest = self._longest_span or len(own)
            for span in example.spans or []:
                first, last = starts.get(span.start), ends.get(span.end)
                if first is None or last is None or last - first >= longest:
                    self.lost[span.of(example.text)[:40]] += 1
        return SplitStatistics(
            lengths=lengths,
            unknown=unknown,
            spans=sum(len(example.spans or []) for example in examples),
            inexpressible=self.lost.total() - lost_before,
        )


def _cutter(reader: ModelInput, folder_of: Callable[[Checkpoint], Path]) -> tuple[Windower, int]:
    """With the id of an unknown token. Imports are late, since they are slow."""
    token_level = kinds.get(reader.reading.kind).token_level
    if reader.checkpoint:
        from encoderlab.nn.encoders import tokenization

        folder = folder_of(reader.checkpoint)
        tokenizer = tokenization.load_tokenizer(folder, reader.checkpoint)
        unknown = -1 if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        conventions = Conventions(prompt=reader.reading.prompt or "")
        return tokenization.windower_for(
            tokenizer, reader.reading, conventions, token_level
        ), unknown
    segment = units.word_splitter(reader.reading.language) if reader.by_word else units.characters
    if reader.vectors:
        from gensim.models import KeyedVectors

        entries = KeyedVectors.load_word2vec_format(str(reader.vectors), binary=True).index_to_key
    else:
        entries = frequent(Example.read_all(reader.train), segment, reader.min_count)
    return Windower(Vocabulary(segment, entries), reader.reading, token_level), UNKNOWN
