"""Count a model's tokens in a task's texts. Only its tokenizer or vocabulary is loaded."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from encoderlab import kinds
from encoderlab.config.schema import SplitName
from encoderlab.data.quality.findings import SplitStatistics, TokenStatistics
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.windowing import UNKNOWN, Tokens, Vocabulary, Windower, frequent
from encoderlab.errors import InputError
from encoderlab.report.spec import ModelInput
from encoderlab.text import units
from encoderlab.text.examples import Example

MOST_EXAMPLES = 20_000  # of each split
CASES_SHOWN = 6


def measure(
    reader: ModelInput, splits: Mapping[SplitName, Path], folder_of: Callable[[EncoderFiles], Path]
) -> TokenStatistics:
    """Count a model's tokens in each split. `folder_of` finds the files of its tokenizer.

    An encoder that cannot be had costs its own figures, not the page or the table.
    """
    if reader.obstacle:
        return TokenStatistics(obstacle=reader.obstacle)
    unknown_units, lost_spans, by_split = Counter[str](), Counter[str](), {}
    try:
        windower, unknown_id = _windower(reader, folder_of)
        for name, path in splits.items():
            if not (examples := Example.read_all(path)):
                continue
            examples = examples[:: math.ceil(len(examples) / MOST_EXAMPLES)]
            lengths, unknown, lost_before = Counter[int](), 0, lost_spans.total()
            for example in examples:
                texts = [windower.tokenizer(text) for text in windower.texts(example)]
                lengths[sum(len(tokens.ids) for tokens in texts)] += 1
                if count := sum(tokens.ids.count(unknown_id) for tokens in texts):
                    unknown += count
                    unknown_units.update(_unknown_units(texts[0], unknown_id))
                lost_spans.update(_inexpressible(example, texts[0].units, reader.longest_span))
            spans = sum(len(example.spans or []) for example in examples)
            lost = lost_spans.total() - lost_before
            by_split[str(name)] = SplitStatistics(
                lengths=lengths, unknown=unknown, spans=spans, inexpressible=lost
            )
    except InputError as error:
        return TokenStatistics(obstacle=str(error))
    return TokenStatistics(
        splits=by_split,
        commonest=[text for text, _ in unknown_units.most_common(CASES_SHOWN)],
        cases=[text for text, _ in lost_spans.most_common(CASES_SHOWN)],
    )


def quantiles(read: SplitStatistics) -> list[int]:
    """Return the median, the 95th percentile and the maximum of the texts' lengths in tokens."""
    lengths = np.repeat(list(read.lengths), list(read.lengths.values()))
    return [round(length) for length in np.quantile(lengths, [0.5, 0.95, 1])]


def _unknown_units(tokens: Tokens, unknown_id: int) -> list[str]:
    """Return the first unit in each unknown token."""
    firsts = dict(zip(reversed(tokens.anchors), reversed(tokens.units), strict=True))
    return [u.text[:20] for at, u in firsts.items() if tokens.ids[at : at + 1] == [unknown_id]]


def _inexpressible(example: Example, own: list[units.Unit], longest: int | None) -> Iterator[str]:
    """Yield the text of each span that starts or ends inside a unit, or has too many units."""
    starts = {unit.start: index for index, unit in enumerate(own)}
    ends = {unit.end: index for index, unit in enumerate(own)}
    for span in example.spans or []:
        first, last = starts.get(span.start), ends.get(span.end)
        if first is None or last is None or last - first >= (longest or len(own)):
            yield span.of(example.text)[:40]


def _windower(
    reader: ModelInput, folder_of: Callable[[EncoderFiles], Path]
) -> tuple[Windower, int]:
    """Return a model's windower and the id of its unknown token. Slow imports are late."""
    token_level = kinds.get(reader.reading.kind).token_level
    if reader.checkpoint:
        from encoderlab.encoders import tokenization

        folder = folder_of(reader.checkpoint)
        tokenizer = tokenization.load_tokenizer(folder, reader.checkpoint)
        conventions = Conventions(prompt=reader.reading.prompt or "")
        windower = tokenization.windower_for(tokenizer, reader.reading, conventions, token_level)
        return windower, -1 if tokenizer.unk_token_id is None else tokenizer.unk_token_id
    segment = units.word_splitter(reader.reading.language) if reader.by_word else units.characters
    if reader.vectors:
        from gensim.models import KeyedVectors

        entries = KeyedVectors.load_word2vec_format(str(reader.vectors), binary=True).index_to_key
    else:
        entries = frequent(Example.read_all(reader.train), segment, reader.min_count)
    return Windower(Vocabulary(segment, entries), reader.reading, token_level), UNKNOWN
