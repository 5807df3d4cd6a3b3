"""Tokenize a text, and cut its token ids into the windows that a model reads.

Tags belong to units (characters or words), and a model's input to tokens. Each unit reads the token
that it starts in, its anchor, so a tokenizer that merges or cuts characters moves no tag.
A decoder's anchor is the token that the unit ends in, since only that has seen all of it.
"""

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from encoderlab.config.input_settings import InputSettings
from encoderlab.text.examples import Input
from encoderlab.text.units import Segmenter, Unit, has_units
from encoderlab.text.windows import window_ranges

UNKNOWN = 0
WORDS_REMEMBERED = 50_000
_ALL = slice(None)

Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]


class Tokens(NamedTuple):
    units: list[Unit]
    ids: list[int]
    anchors: list[int]  # one token a unit, never decreasing


@dataclass(eq=False, slots=True)
class Window:
    ids: Integers
    anchors: Integers  # into `ids`
    first: int  # its first unit, counted in the whole text; for a classifier, its own number
    owned: slice  # those of its units whose scores are taken from this window
    second: int | None = None  # where the second text of a pair starts in `ids`
    features: Floats | None = None  # (tokens, width), from a frozen encoder
    vector: Floats | None = None  # that a classifier has last read its answer from
    borders: Integers | None = None  # (units, 2): each unit's first and last token, in a passage
    # A probe takes a whole input as one window. These are its text's own, and any second text's.
    sides: "list[list[Window]] | None" = None


class WindowedText(NamedTuple):
    units: list[Unit]
    windows: list[Window]
    truncated: bool
    source: Input


Tokenize = Callable[[Sequence[Input]], list[WindowedText]]


class Windower(NamedTuple):
    """A windower turns an input into overlapping windows of token ids that fit the model."""

    tokenizer: Callable[[str], Tokens]
    reading: InputSettings
    token_level: bool  # each unit gets an answer; otherwise the whole text gets one
    between: Sequence[int] = (UNKNOWN,)  # the ids that part the texts of a pair
    prompt: str = ""  # stands before the first text
    lower_case: bool = False
    one_vector: bool = False  # the encoder pools a window, which then has a single unit
    at_last: bool = False  # a unit's anchor is its last token
    leading: int = 0  # special tokens before a window's ids, whose vectors are read too
    opening: "SpecialPrompt | None" = None  # if set, `prompt` is only what follows its last token

    def __call__(self, example: Input) -> WindowedText:
        return self.each([example])[0]

    def each(self, examples: Sequence[Input]) -> list[WindowedText]:
        """Cut many inputs at once, which lets a fast tokenizer use all cores."""
        if self.reading.questions or self.token_level:
            return list(
                map(self._for_answers if self.reading.questions else self._for_tags, examples)
            )
        texts = list(map(self.texts, examples))
        firsts = self.prompted_ids([own[0] for own in texts])
        found = iter(self._ids([own[1] for own in texts if own[1:]]))
        seconds = (next(found) if own[1:] else None for own in texts)
        return list(map(self._for_labels, examples, firsts, seconds))

    def texts(self, example: Input) -> list[str]:
        """Return the text and any second one, as this model reads them."""
        first, second = example.text, example.second_text
        if self.reading.keeps_words and example.segmented:
            first, second = example.segmented, example.segmented_pair
        texts = [self.prompt + first, *([second] if second else [])]
        return [text.lower() for text in texts] if self.lower_case else texts

    def prompted_ids(self, texts: list[str]) -> list[list[int]]:
        """Return the ids of first texts, each of which starts with `prompt`."""
        return list(map(self.opening.before, texts)) if self.opening else self._ids(texts)

    def _ids(self, texts: list[str]) -> list[list[int]]:
        """Return each text's ids. If composing would not change it, its units are not needed."""
        known = {}
        if isinstance(self.tokenizer, Subwords):
            composed = [
                x for x in texts if unicodedata.is_normalized("NFC", x) and has_units(x[-1:])
            ]
            ids = self.tokenizer.encoded(composed)["input_ids"] if composed else []
            known = dict(zip(composed, ids, strict=True))
        return [known[text] if text in known else self.tokenizer(text).ids for text in texts]

    def _for_tags(self, example: Input) -> WindowedText:
        units, id_list, anchor_list = self.tokenizer(self.texts(example)[0])
        ids, anchors = np.array(id_list, np.int64), np.array(anchor_list, np.int64)
        windows, truncate = [], self.reading.overflow == "truncate"
        for seen, owned in window_ranges(len(ids), self.reading.window, truncate=truncate):
            borders = [seen.start, owned.start, owned.stop, seen.stop]
            first, start, stop, last = np.searchsorted(anchors, borders).tolist()
            if first < last:
                inner = anchors[first:last] - seen.start
                own = slice(start - first, stop - first)
                windows.append(Window(ids[seen.start : seen.stop], inner, first, own))
        return WindowedText(units, windows, truncate and len(ids) > self.reading.window, example)

    def _for_answers(self, example: Input) -> WindowedText:
        """Return windows that each hold the question, cut to half a window, and some passage."""
        passage, question, *_ = [*self.texts(example), ""]
        asked = self._ids([question])[0][: self.reading.window // 2] or [UNKNOWN]
        units, ids, anchors = self.tokenizer(passage)
        borders = _token_ranges(anchors, len(ids), self.at_last)
        room = self.reading.window - len(asked)
        windows, truncate = [], self.reading.overflow == "truncate"
        for seen, _ in window_ranges(len(ids), room, truncate=truncate):
            first, stop = borders[:, 0].searchsorted([seen.start, seen.stop]).tolist()
            if first < stop:
                second = len(asked) + len(self.between)
                own = np.array([*asked, *self.between, *ids[seen.start : seen.stop]], np.int64)
                inner = (
                    borders[first:stop].clip(max=seen.stop - 1) - seen.start + self.leading + second
                )
                every = np.arange(self.leading + len(own))
                windows.append(Window(own, every, first, slice(None), second, borders=inner))
        return WindowedText(units, windows, truncate and len(ids) > room, example)

    def _for_labels(
        self, example: Input, first: list[int], second: list[int] | None
    ) -> WindowedText:
        """Return a classifier's windows, each with the prompt and a part of each text's ids.

        Each token is a unit. If a pair does not fit, the longer text is shortened first.
        """
        size, truncate = self.reading.window, not self.reading.whole_text
        if len(first) + len(second or []) <= size:
            return WindowedText([], [self._window(0, first, second)], False, example)
        room = min(len(first), max(size - len(second or []), (size + 1) // 2))
        repeats = self.prompt or self.opening
        prompt = first[: len(self.prompted_ids([self.prompt])[0])] if repeats else []
        prompt = prompt if len(prompt) <= room / 2 else []
        firsts = _parts(first[len(prompt) :], room - len(prompt), truncate)
        seconds = _parts(second or [], size - room, truncate)
        windows, count = [], max(len(firsts), len(seconds))
        for at in range(count):
            ours, theirs = (parts[at * len(parts) // count] for parts in (firsts, seconds))
            windows.append(self._window(at, prompt + ours, None if second is None else theirs))
        return WindowedText([], windows, truncate, example)

    def _window(self, number: int, first: list[int], second: list[int] | None) -> Window:
        ids = first if second is None else [*first, *self.between, *second]
        array = np.array(ids or [UNKNOWN], np.int64)
        border = None if second is None else len(first) + len(self.between)
        return Window(array, np.arange(1 if self.one_vector else len(array)), number, _ALL, border)


def _token_ranges(anchors: list[int], tokens: int, at_last: bool) -> Integers:
    """Return each unit's first and last token, of shape (units, 2)."""
    distinct, own = np.unique(np.array(anchors, np.int64), return_inverse=True)
    if at_last:
        return np.stack([np.append(0, distinct + 1)[own], distinct[own]], 1)
    return np.stack([distinct[own], np.append(distinct, tokens)[own + 1] - 1], 1)


def _parts(ids: list[int], size: int, truncate: bool) -> list[list[int]]:
    seen = [frame.seen for frame in window_ranges(len(ids), size, truncate=truncate)]
    return [ids[part.start : part.stop] for part in seen] or [[]]


def windows_of(texts: Sequence[WindowedText]) -> list[Window]:
    return [window for text in texts for window in text.windows]


def keep_vectors(windows: Sequence[Window], outputs: Sequence[Floats]) -> Floats:
    """Return a network's logits, and leave any vectors that follow them on their windows."""
    for window, vector in zip(windows, outputs[1] if outputs[1:] else [], strict=False):
        window.vector = vector
    return outputs[0]


def sizes(windows: Sequence[Window]) -> list[int]:
    """Return the number of positions that each window takes in a batch."""
    return [max(len(window.ids), len(window.anchors)) for window in windows]


def frequent(inputs: Sequence[Input], segment: Segmenter, least: int) -> list[str]:
    """Return the units that occur at least `least` times."""
    texts = (text for example in inputs for text in (example.text, example.second_text) if text)
    counts = Counter(unit.text for text in texts for unit in segment(text))
    return sorted(entry for entry, count in counts.items() if count >= least)


class Vocabulary:
    """This tokenizer makes one token of each unit. Entry `k` has the id `k + 1`."""

    def __init__(self, segment: Segmenter, entries: Sequence[str]) -> None:
        self._segment = segment
        self._ids = {entry: index for index, entry in enumerate(entries, UNKNOWN + 1)}

    def __call__(self, text: str) -> Tokens:
        units = self._segment(text)
        ids = [self._ids.get(unit.text, UNKNOWN) for unit in units]
        return Tokens(units, ids, list(range(len(units))))


class Subwords:
    """This tokenizer gives a transformer's subwords for the text in NFC, aligned by offsets."""

    def __init__(self, segment: Segmenter, tokenizer: Any, at_last: bool = False) -> None:
        self._segment, self._tokenizer, self._at_last = segment, tokenizer, at_last
        self._is_blank = cache(lambda token: not tokenizer.decode([token]).strip())

    def encoded(self, texts: list[str], offsets: bool = False) -> Any:
        return self._tokenizer(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,  # "[SEP]" in a review is text
            return_offsets_mapping=offsets,
            return_attention_mask=False,
            return_token_type_ids=False,
        )

    def __call__(self, text: str) -> Tokens:
        units = self._segment(text)
        composed, starts = _composed(text, units)
        encoding = self.encoded([composed], offsets=True)
        [ids], [ranges] = encoding["input_ids"], encoding["offset_mapping"]
        token_at: dict[int, int] = {}
        for index, (token, offsets) in enumerate(zip(ids, ranges, strict=True)):
            if not self._is_blank(token):  # a lone ▁ claims the next character's offsets
                for position in range(*offsets):
                    if self._at_last or position not in token_at:
                        token_at[position] = index
        anchors, anchor = [], 0
        for start, unit in zip(starts, units, strict=True):
            own = range(start, start + (len(unit.text) if self._at_last else 1))
            # A character that the tokenizer drops reads the token before it.
            anchor = max(anchor, *(token_at.get(position, anchor) for position in own))
            anchors.append(anchor)
        return Tokens(units, ids, anchors)


class WordByWord:
    """This tokenizer encodes each word alone, for segmented text or if offsets are missing.

    The units inside a word read its anchor, so spans lie on the same units as any other model's.
    """

    def __init__(
        self, segment: Segmenter, words: Segmenter, tokenizer: Any, at_last: bool = False
    ) -> None:
        self._segment, self._words, self._at_last = segment, words, at_last
        self._encode = lru_cache(WORDS_REMEMBERED)(
            lambda word: tokenizer.encode(" " + word, add_special_tokens=False)
        )

    def __call__(self, text: str) -> Tokens:
        ids: list[int] = []
        starts, anchors = [], [0]
        for word in self._words(text):
            if encoded := self._encode(word.text):
                starts.append(word.start)
                anchors.append(len(ids) + (len(encoded) - 1 if self._at_last else 0))
                ids += encoded
        units = self._segment(text)
        return Tokens(units, ids, [anchors[bisect_right(starts, unit.start)] for unit in units])


class SpecialPrompt:
    """This tokenizer keeps the special tokens in a prompt, while those in a text stay text."""

    def __init__(self, prompt: str, tokenizer: Any, plain: Subwords | WordByWord) -> None:
        self._tokenizer, self._plain = tokenizer, plain
        added = tokenizer.added_tokens_decoder.values()
        self._special = {*tokenizer.all_special_tokens, *(x.content for x in added if x.special)}
        end = max((prompt.rfind(x) + len(x) for x in self._special if x in prompt), default=0)
        self._start, self.plain_end = prompt[:end], prompt[end:]

    def before(self, text: str) -> list[int]:
        """Return the ids of the prompt up to its last special token, and then of the text."""
        if isinstance(self._plain, WordByWord) or any(token in text for token in self._special):
            return self._encode(self._start) + self._plain(text).ids
        # Some tokenizers put a space before a string's start, so the two are encoded as one.
        return self._encode(self._start + unicodedata.normalize("NFC", text))

    def _encode(self, text: str) -> list[int]:
        options = {"add_special_tokens": False, "split_special_tokens": False}
        return list(self._tokenizer.encode(text, **options))


def _composed(text: str, units: Sequence[Unit]) -> tuple[str, list[int]]:
    """Return the text with its units in NFC, and the offset at which each then starts."""
    pieces, starts, length, end = [], [], 0, 0
    for unit in units:
        gap = text[end : unit.start]
        starts.append(length + len(gap))
        pieces += [gap, unit.text]
        length, end = starts[-1] + len(unit.text), unit.end
    return "".join(pieces), starts
