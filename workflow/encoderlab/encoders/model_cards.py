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
_QUOTES_DATA = re.compile(r"\|.*<(?:code|li)>")  # a table's row of training examples
_CLAUSE_END = re.compile(r"[,，]| but ")

_FOREIGN_PREFIX = _any_of(
    r"\bpr[éä]fix|\bprefijo", "префикс", "プレフィ", "接頭辞", "前缀", "前綴", "접두", "tiền tố"
)
_PREFIX = _any_of(r"\bprefix(?![- ]?(?:language|lm|tuning))")
_PROMPT = _any_of(r"\b(?:prompt|instruction)")
_ANY_NAME = _any_of(_FOREIGN_PREFIX.pattern, _PREFIX.pattern, _PROMPT.pattern)
_INSISTS = _any_of(r"\b(?:must|requir|mandatory)")
_ADDS = _any_of(
    _INSISTS.pattern, r"\b(?:(?<!that )add(?:s|ed|ing)?\b|prepend|need|start with|begin with)"
)
_APPLIES = _any_of(
    r"\b(?:us(?:e|ing)|put|insert|includ|expect|should|before|forget|without|prefixed)",
    r"\b(?:task|input|text|query|document|passage|following)\S* prefix",
    r"\bprefix\w*(?::| (?:each|every|all|the|your)\b)",
)
_NEGATION = _any_of(
    r"\b(?:no|not|cannot|never|neither|nor|none|without|optional|unnecessary|omit\w*)\b|n['’]t\b",
    r"\b(?:sans|pas|aucun\w*|kein\w*|ohne|nicht|sin|не|нет|без|không)\b",
    "[无無不][需须須用必要]|[没沒]有|必要[はが]?(?:ない|ありません)|[な無]し|없|않|불필요",
)
_NOT_NEEDED = _any_of(r"\b(?:are|is)(?: not|n['’]t) (?:needed|required|necessary)")
# These turn a negation into a demand, as in "do not forget" or "without it, scores drop".
_WARNS = _any_of(
    r"forget|忘|забу|забы|잊|quên|oubli|vergess|olvid",
    r"(?:\bnot|\bnever|n['’]t) (?:be )?(?:optional|omit|skip|(?:\w+ ){1,3}without)",
    r"\b(?:drops?|degrad\w+|worse|poor\w*|fails?|hurts?)\b",
)
_CONTRAST = _any_of(r"\b(?:except|unlike|instead of|(?:other|rather) than)\b")
_OTHER_USE = _any_of(r"\b(?:quer(?:y|ies)|retriev|search)", r"\b(?:in|during) fine-?tuning")
_DOCUMENTS = _any_of(
    r"\b(?:to|for|before|on|and|or)(?: \w+){0,2} (?:document|passage)",
    r"\b(?:documents|passages) (?:do|need|require|must|should)",
)
_ANY_TASK = _any_of(r"describ\w+ (?:the|your) task", r"task (?:instruction|description|definition)")


class Card(NamedTuple):
    sentences: list[str]  # of its prose and of the comments in its code
    code: list[str]  # its lines, without their comments

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / CARD
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
        prose, code, is_code = [], [], False
        for line in map(str.strip, _FRONT_MATTER.sub("", text).splitlines()):
            if line.startswith("```"):
                is_code = not is_code
            elif is_code:
                prose += _COMMENT.findall(line)
                code.append(_COMMENT.sub("", line))
            elif not _QUOTES_DATA.match(line):
                prose.append(line.replace("*", ""))
        return cls([part for line in prose for part in _SENTENCE_END.split(line) if part], code)

    @property
    def affirmations(self) -> list[str]:
        """Return the sentences that deny nothing. No other sentence can give a prefix."""
        bare = ((sentence, _QUOTED.sub("", sentence)) for sentence in self.sentences)
        return [x for x, words in bare if not (_NEGATION.search(words) or _CONTRAST.search(words))]

    def prefix_for_classification(self) -> str | None:
        """Return the prefix that the card gives for classification, if it gives exactly one."""
        if not any(_PREFIX.search(x) or _speaks_of_prefix(x) for x in self.sentences):
            return None
        found = set(_NAMED_CLASSIFICATION.findall("\n".join([*self.affirmations, *self.code])))
        for sentence in self.affirmations:
            if "classif" in sentence.lower() and len(own := _QUOTED_PREFIX.findall(sentence)) == 1:
                found.update(own)
        return found.pop() if len(found) == 1 else None

    def prefix_for_every_text(self) -> str | None:
        found = _FOR_EVERY_TEXT.search("\n".join(self.affirmations))
        return found[1] if found else None

    def demand_for_prefix(self, on_queries: bool = False) -> str | None:
        """Return a sentence that asks for a prefix on more than the queries of a search.

        If the card also says that texts need none, only a sentence that insists on one counts. With
        `on_queries`, a prefix on those counts too, whatever other texts need.
        """
        demands, is_waived = [], False
        for sentence in filter(_speaks_of_prefix, self.sentences):
            words = _QUOTED.sub("", sentence)
            if _waives(words):
                is_waived |= not (on_queries or _DOCUMENTS.search(words))
            elif on_queries or (
                not _OTHER_USE.search(words) or _DOCUMENTS.search(words) or _ANY_TASK.search(words)
            ):
                demands.append(sentence)
        insisting = list(filter(_INSISTS.search, demands))
        return next(iter(insisting or ([] if is_waived else demands)), None)


def _speaks_of_prefix(sentence: str) -> bool:
    """Tell whether a sentence is about something that goes before a text.

    The English words have other meanings, so they count only beside a word for adding one.
    """
    words, is_quoted = _QUOTED.sub("", sentence), _QUOTED_PREFIX.search(sentence)
    is_added = _ADDS.search(words) and (_ANY_NAME.search(words) or is_quoted)
    is_applied = _PREFIX.search(words) and (
        _APPLIES.search(words) or _NEGATION.search(words) or is_quoted
    )
    return bool(is_added or is_applied or _FOREIGN_PREFIX.search(words))


def _waives(words: str) -> bool:
    """Tell whether a sentence about a prefix says that texts can do without it."""
    clauses = _CLAUSE_END.split(words)
    about_prefix = list(filter(_ANY_NAME.search, clauses)) or clauses
    is_denied = any(map(_NEGATION.search, about_prefix)) or _NOT_NEEDED.search(words)
    return bool(is_denied) and not _WARNS.search(words)
