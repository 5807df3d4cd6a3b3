"""Read what a sentence encoder's model card says about the prefix that goes before a text.

Many authors state it only there, in prose or in the comments of their examples.
"""

import re
from pathlib import Path
from typing import NamedTuple, Self

CARD = "README.md"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_COMMENT = re.compile(r"(?:^|\s)(?:#|//) (.*)")
_SENTENCE_END = re.compile(r"(?<=[.;?!])\s+|(?<=。)")
_QUOTED = re.compile(r'`[^`]*`|"[^"]*"|<code>.*?</code>|\]\([^)]*\)')
_QUOTED_PREFIX = re.compile(r"""["'`“「]([\w-]+: )["'`”」]""")
_FOR_EVERY_TEXT = re.compile(r'text should start with "(\w+: )"')
_NAMED_CLASSIFICATION = re.compile(r"""["'`](classification: )""")

_WORD = r"\b(?:prefix|prompt|instruction)\w*"
_PREFIX = _any_of(
    r"\bpr[eéä]fi[xj]", "префикс", "プレフィ", "接頭辞", "前缀", "前綴", "접두", "tiền tố"
)
# "Prompt" and "instruction" have other meanings, so they count only beside a word for adding one.
_PROMPT = _any_of(_WORD)
_INSISTS = _any_of(r"\b(?:must|requir|mandatory)")
_ADDS = _any_of(_INSISTS.pattern, r"\b(?:add(?:s|ed|ing)?\b|prepend|need|start with|begin with)")
_WAIVES = _any_of(
    rf"\b(?:no|without)(?: \w+){{0,2}} {_WORD} (?:is |are )?(?:need|requir|necessary)",
    rf"(?:\bno|\bnot|n't|\bno longer) (?:need|requir|use|add)\w*(?: \w+){{0,4}} {_WORD}",
    rf"{_WORD}(?: \w+){{0,3}} (?:optional|unnecessary|not (?:needed|required|necessary))",
    rf"\b(?:needs?|requires?|uses?) no(?: \w+)? {_WORD}",
)
_OTHER_USE = _any_of(r"\b(?:quer(?:y|ies)|retriev|search)", r"\b(?:in|during) fine-?tuning")
_DOCUMENTS = _any_of(
    r"\b(?:to|for|before|on|and|or)(?: \w+){0,2} (?:document|passage)",
    r"\b(?:documents|passages) (?:do|need|require|must|should)",
)
_ANY_TASK = _any_of(r"describ\w+ (?:the|your) task", r"task (?:instruction|description|definition)")


class Card(NamedTuple):
    text: str
    sentences: list[str]  # of its prose and of the comments in its code

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / CARD
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
        lines, is_code = [], False
        for line in map(str.strip, _FRONT_MATTER.sub("", text).splitlines()):
            if line.startswith("```"):
                is_code = not is_code
            elif is_code:
                lines += _COMMENT.findall(line)
            elif "<code>" not in line or not line.startswith("|"):  # Such rows quote training data.
                lines.append(line.replace("*", ""))
        return cls(text, [part for line in lines for part in _SENTENCE_END.split(line) if part])

    def prefix_for_classification(self) -> str | None:
        """Return the prefix that the card gives for classification, if it gives exactly one."""
        if not any(map(_speaks_of_prefix, self.sentences)):
            return None
        found = set(_NAMED_CLASSIFICATION.findall(self.text))
        for sentence in self.sentences:
            if "classif" in sentence.lower() and len(own := _QUOTED_PREFIX.findall(sentence)) == 1:
                found.update(own)
        return found.pop() if len(found) == 1 else None

    def prefix_for_every_text(self) -> str | None:
        found = _FOR_EVERY_TEXT.search(self.text)
        return found[1] if found else None

    def demand_for_prefix(self) -> str | None:
        """Return a sentence that asks for a prefix on more than the queries of a search.

        If the card also says that texts need none, only a sentence that insists on one counts.
        """
        demands, is_waived = [], False
        for sentence in filter(_speaks_of_prefix, self.sentences):
            words = _QUOTED.sub("", sentence)
            if _WAIVES.search(words):
                is_waived |= not _DOCUMENTS.search(words)
            elif (
                not _OTHER_USE.search(words) or _DOCUMENTS.search(words) or _ANY_TASK.search(words)
            ):
                demands.append(sentence)
        insisting = list(filter(_INSISTS.search, demands))
        return next(iter(insisting or ([] if is_waived else demands)), None)


def _speaks_of_prefix(sentence: str) -> bool:
    words = _QUOTED.sub("", sentence)
    is_added = _ADDS.search(words) and (_PROMPT.search(words) or _QUOTED_PREFIX.search(sentence))
    return bool(_PREFIX.search(words) or is_added)
