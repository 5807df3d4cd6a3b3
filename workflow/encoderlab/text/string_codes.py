"""Replace the strings of spans with opaque codes, for sharing answers without their texts."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

from encoderlab.text.examples import Answer, Example, Span

_SPELLINGS = ("\u00c5", "A\u030a")  # one letter, composed and decomposed


class StringCodes:
    """Strings are numbered as they come, so a code says nothing of its string, unlike a hash.

    Two codes are equal, or equal in NFC, exactly when their strings are. For that, a string that
    comes in several forms has a suffix, in which two spellings of one letter count in binary.
    """

    def __init__(self, strings: Iterable[str]) -> None:
        forms = defaultdict(list)
        for string in dict.fromkeys(strings):
            forms[unicodedata.normalize("NFC", string)].append(string)
        self._codes = {
            string: f"{number}{''.join(suffix)}"
            for number, own in enumerate(forms.values())
            for string, suffix in zip(
                own, product(_SPELLINGS, repeat=(len(own) - 1).bit_length()), strict=False
            )
        }

    def recode(self, example: Example, answers: Sequence[Answer]) -> tuple[Example, list[Answer]]:
        """Return an example and answers to it, on a text that has a code for each span's range."""

        def place(span: Span) -> tuple[int, int, str]:
            return span.start, span.end, span.of(example.text)  # Its words may be absent from it.

        text, moved = "", {}
        for own in sorted({place(s) for one in [example, *answers] for s in one.spans or []}):
            code = self._codes[own[2]]
            moved[own] = len(text), len(text) + len(code)
            text += code + " "

        def spans(answer: Answer) -> list[Span]:
            placed = ((span.label, *moved[place(span)]) for span in answer.spans or [])
            return [Span(start=start, end=end, label=label) for label, start, end in placed]

        stand_in = Example(id=example.id, text=text.rstrip(), spans=spans(example))
        return stand_in, [Answer(spans=spans(answer)) for answer in answers]
