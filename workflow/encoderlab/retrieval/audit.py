"""Compare a task's queries and judgements with its documents."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import regex

from encoderlab import files
from encoderlab.config.schema import SplitName
from encoderlab.data.quality.findings import NOTABLE, Finding, is_notable
from encoderlab.data.rows import Ledger, Splits
from encoderlab.errors import excerpt
from encoderlab.files import Record
from encoderlab.io.parsed_rows import json_text
from encoderlab.retrieval.documents import DocumentCounts, Documents
from encoderlab.retrieval.own_documents import own_documents
from encoderlab.text.units import UNSPACED_LANGUAGES
from encoderlab.text.wording import agreeing, counted

COUNTS = "documents.json"  # beside a task's collection
PUBLISHED = ("documents-audit.json", "documents.jsonl")
# A shorter query is a keyword, which a document is meant to have.
LEAST_WORDS, LEAST_CHARACTERS = 4, 8
_WORD = regex.compile(r"\w+")


class JudgedSplit(Record):
    queries: int
    relevant: int  # judgements with a grade above 0
    without_document: int  # of those
    first_missing: str | None  # the id of such a document
    word_for_word: int  # queries that stand in a document
    own_documents: int  # queries that are documents too, and are kept from finding themselves

    def counts(self, split: str) -> Iterator[tuple[int, int, str, str]]:
        """Yield each count with its whole, the rest of its sentence, and a summary of that."""
        names = agreeing(self.without_document, "names", "name")
        text = f"relevant judgements in {split} {names} a document that is not there"
        text += ", which no model can find"
        yield self.without_document, self.relevant, text, "have judgements without a document"
        stands = agreeing(self.word_for_word, "stands", "stand")
        text = f"{split} queries {stands} in a document word for word"
        summary = "have queries that stand in a document word for word"
        yield self.word_for_word, self.queries, text, summary
        text = f"{split} queries {agreeing(self.own_documents, 'is', 'are')} among the documents"
        text += ", and the models that ran here leave each out of its own ranking"
        yield self.own_documents, self.queries, text, "have queries that are among the documents"


class DocumentAudit(Record):
    documents: DocumentCounts
    splits: dict[SplitName, JudgedSplit]

    @classmethod
    def of(cls, collection: Path, splits: Splits, ledgers: Sequence[Ledger], language: str) -> Self:
        """Compare the splits that these ledgers hold. A further test set borrows the others."""
        splits = {
            x: own for x, own in splits.items() if own and any(x in part.splits for part in ledgers)
        }
        documents, found = Documents(collection), {}
        queries = [example for own in splits.values() for example in own]
        hidden = set(own_documents(queries, documents))
        own_texts = {one.id: one.text for one in queries if one.id in hidden}
        quoted = _quoted({one.text for one in queries}, own_texts, documents, language)
        for name, examples in splits.items():
            judged = (item for example in examples for item in (example.documents or {}).items())
            relevant = [key for key, grade in judged if grade]
            present = documents.present(relevant)
            missing = [key for key in relevant if key not in present]
            found[name] = JudgedSplit(
                queries=len(examples),
                relevant=len(relevant),
                without_document=len(missing),
                first_missing=next(iter(missing), None),
                word_for_word=sum(example.text in quoted for example in examples),
                own_documents=sum(example.id in hidden for example in examples),
            )
        return cls(documents=DocumentCounts.read(collection.with_name(COUNTS)), splits=found)

    def publish(self, collection: Path, folder: Path) -> None:
        """Write these counts beside a task's splits, with the documents for other systems."""
        self.write(folder / PUBLISHED[0])
        rows = ({"id": one.id, "text": one.text} for one in Documents(collection))
        files.write_lines(folder / PUBLISHED[1], map(json_text, rows))

    def problems(self) -> Iterator[str]:
        """Yield a message for each split on which every model would score 0."""
        for name, own in self.splits.items():
            if own.relevant and own.without_document == own.relevant:
                yield (
                    f"none of the documents that the {name} split names, such as "
                    f"{excerpt(own.first_missing)}, is among its 'documents'. Name the right "
                    "file, or its column of ids under 'document_columns'."
                )

    def sentences(self) -> Iterator[str]:
        counts = self.documents
        yield (
            f"{counted(counts.kept, 'document')} to search, without {counts.empty:,} empty and "
            f"{counts.repeated:,} repeated ones."
        )
        yield from (finding.sentence() for finding in self._findings(least_share=0))

    def cautions(self, is_train_scored: bool) -> Iterator[Finding]:
        """Yield the findings that are common enough to move a score."""
        return (x for x in self._findings(NOTABLE) if is_train_scored or x.splits != ("train",))

    def _findings(self, least_share: float) -> Iterator[Finding]:
        for name, own in self.splits.items():
            for count, whole, text, summary in own.counts(name):
                if is_notable(count, whole, least_share):
                    sentence, share = f"{count:,} of {whole:,} {text}", count / whole
                    yield Finding(splits=(name,), text=sentence, summary=summary, share=share)


def _quoted(
    queries: set[str], own_texts: Mapping[str, str], documents: Documents, language: str
) -> set[str]:
    """Return the queries whose words some document has in a row, in any case and punctuation.

    `own_texts` has, by their ids, the queries that are documents too and do not count there.
    """
    from ahocorasick_rs import AhoCorasick

    gap = "" if language in UNSPACED_LANGUAGES else " "

    def folded(text: str) -> str:
        return gap.join(["", *_WORD.findall(text.casefold()), ""])

    every = ((query, folded(query)) for query in queries)
    forms = {
        x: own
        for x, own in every
        if (len(own.split()) >= LEAST_WORDS if gap else len(own) >= LEAST_CHARACTERS)
    }
    if not forms:
        return set()
    search, found = AhoCorasick(sorted(set(forms.values()))), set[str]()
    for document in documents:
        matches = search.find_matches_as_strings(folded(document.text), overlapping=True)
        found |= set(matches) - {forms.get(own_texts.get(document.id, ""))}
    return {query for query, form in forms.items() if form in found}
