"""Build the windower of each kind of network. None of this needs torch or transformers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from encoderlab.config.input_settings import InputSettings
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.windowing import (
    SpecialPrompt,
    Subwords,
    Vocabulary,
    Window,
    WindowedText,
    Windower,
    WordByWord,
)
from encoderlab.errors import InputError, excerpt
from encoderlab.text import segmenters, units
from encoderlab.text.examples import Input


def of_table(
    entries: Sequence[str], by_word: bool, reading: InputSettings, token_level: bool
) -> Windower:
    """Return the windower for a table of embeddings of words, or of characters."""
    segment = units.word_splitter(reading.language) if by_word else units.characters
    return Windower(Vocabulary(segment, entries), reading, token_level)


def of_transformer(
    tokenizer: Any,
    reading: InputSettings,
    conventions: Conventions,
    token_level: bool,
    between: Sequence[int],
    leading: int,
) -> Windower:
    segment, at_last = units.unit_splitter(reading.language, reading.syllables), conventions.decoder
    tokens: Subwords | WordByWord
    if reading.keeps_words:
        unjoin, joined = segmenters.unjoin_syllables, segmenters.joined_words
        tokens = WordByWord(lambda text: segment(unjoin(text)), joined, tokenizer, at_last)
    elif reading.segmenter or not tokenizer.is_fast:
        words = segmenters.SEGMENTERS[reading.segmenter].words if reading.segmenter else segment
        tokens = WordByWord(segment, words, tokenizer, at_last)
    else:
        tokens = Subwords(segment, tokenizer, at_last)
    sentence, prompt, opening = conventions.sentence, conventions.prompt, None
    if conventions.special_prompt:
        opening = SpecialPrompt(prompt, tokenizer, tokens)
        prompt = opening.plain_end
    lower_case = bool(sentence and sentence.lower_case)
    own = prompt, lower_case, bool(sentence), at_last, leading
    windower = Windower(tokens, reading, token_level, between, *own, opening)
    if (
        conventions.prompt
        and 2 * (size := len(windower.prompted_ids([prompt])[0])) > reading.window
    ):
        raise InputError(
            f"The prompt {excerpt(conventions.prompt)} has {size} tokens, which leave too few of a "
            f"window for the text. Raise the table's 'seq_lens' to at least {4 * size}, or give "
            "the model a shorter 'prompt'."
        )
    return windower


def for_probe(windower: Windower, has_pairs: bool, inputs: Sequence[Input]) -> list[WindowedText]:
    """Return each input as a single window, which holds the windows of each of its texts."""
    if not has_pairs:
        return list(map(_as_one_window, inputs, windower.each(inputs)))
    firsts = [Input(text=one.text, segmented=one.segmented) for one in inputs]
    seconds = [Input(text=one.text_pair or "", segmented=one.segmented_pair) for one in inputs]
    return list(map(_as_one_window, inputs, windower.each(firsts), windower.each(seconds)))


def _as_one_window(one: Input, *sides: WindowedText) -> WindowedText:
    ids = np.concatenate([window.ids for side in sides for window in side.windows])
    whole = Window(ids, np.arange(1), 0, slice(None), sides=[side.windows for side in sides])
    return WindowedText([], [whole], any(side.truncated for side in sides), one)
