"""Define the keys of a task, and of the sources that its files come from."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from encoderlab.config.schema.fields import (
    ANY_NUMBER,
    MOST_FOLDS,
    MOST_SHARDS,
    NO_QUOTE,
    ONE_OR_MORE,
    PLACING_ROLES,
    Allowance,
    Entry,
    Format,
    Language,
    Offsets,
    Percent,
    Size,
    Text,
    Texts,
    encoding_name,
)
from encoderlab.config.schema.tables import Table
from encoderlab.errors import nearest
from encoderlab.files import UNKEYED

USUAL_FOLDS = 5
NO_DATA = (
    "there is no data. Give 'files', or both 'train' and 'test', or a 'dataset', or only "
    "'unlabelled'"
)
DocumentColumns = dict[Literal["id", "title", "text"], Text]


def _comma_separated(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Source(Entry):
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """The address to download from."""
    by_hand: Text | None = None
    """For a folder that users must fill themselves: a sentence that says where to get it."""
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    """The checksum that the file must have."""
    rows: PositiveInt | None = None
    """Where no checksum is known, the number of rows that the file must have."""

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        if self.by_hand:
            self.forbid({"url", "sha256", "rows"}, "cannot stand beside 'by_hand'")
        elif not self.url:
            raise ValueError("'url' is missing. Add it, or say under 'by_hand' where to get this")
        elif not (self.sha256 or self.rows):
            raise ValueError("a download must be pinned. Give its sha256, or at least its rows")
        return self


def _named(labels: Any) -> Any:
    return {label: label for label in labels} if isinstance(labels, list) else labels


def _valid_path(path: str) -> str:
    """Return a JMESPath expression, or raise a ValueError that shows how one is written."""
    import jmespath

    try:
        return path and jmespath.compile(path).expression
    except (ValueError, RecursionError):
        raise ValueError(
            f"{path} is no JMESPath expression. A text goes in single quotes, a number in "
            "backticks, and a name with spaces or accents in double quotes, as in "
            "status == 'done' && \"Star rating\" > `3`"
        ) from None


def _one_character(sign: str) -> str:
    sign = {"tab": "\t", "\\t": "\t", "space": " "}.get(sign.lower(), sign)
    if len(sign) != 1 or sign in "\r\n":
        raise ValueError(f"'{sign}' is not one character. Write one such as ; or else tab")
    return sign


def _quote(sign: str) -> str:
    return NO_QUOTE if sign.lower() in ("", NO_QUOTE) else _one_character(sign)


class FileKeys(Entry):
    """These keys say how a file becomes rows. The commands have them as options too."""

    encoding: Annotated[str, AfterValidator(encoding_name)] | None = None
    """The files' encoding, such as `cp1252`, instead of a guess."""
    format: Format | None = None
    """The files' format, instead of a guess."""
    header: bool | None = None
    """Whether a table has a header. Without one, its columns go by number, from 1."""
    delimiter: Annotated[str, AfterValidator(_one_character)] | None = None
    """The sign between a table's cells: one character, `tab` or `space`."""
    quote: Annotated[str, AfterValidator(_quote)] | None = None
    """The sign around a table's cells, or `none` if quotes are text."""
    join_cells: bool = False
    """Whether cells beyond the named columns are the rest of the text."""
    rows: Annotated[str, AfterValidator(lambda path: _valid_path(path.strip()))] | None = None
    """The nested list whose items are the rows, as in `threads[].posts[]`."""
    where: Annotated[str, AfterValidator(_valid_path)] | None = None
    """A JMESPath condition that picks the rows to read."""
    allow: Annotated[list[Allowance], UNKEYED, *ANY_NUMBER, BeforeValidator(_comma_separated)] = []
    """The signs of a misread file that do not stop this task."""

    @model_validator(mode="after")
    def _distinct_signs(self) -> Self:
        if self.quote and self.quote == self.delimiter:
            raise ValueError("'quote' and 'delimiter' are the same sign. Change one")
        return self


FILE_KEYS = frozenset(FileKeys.model_fields)
# Of these, a Hub data set has no use for the following.
TEXT_FILE_KEYS = ("encoding", "format", "header", "delimiter", "quote", "join_cells")


class FurtherTest(FileKeys):
    """A further test set is read as its task's files are, apart from the keys that it sets."""

    files: Texts | None = None
    """Paths or patterns, or splits of a data set (by default its `test`)."""
    dataset: Text | None = None
    """Another Hub data set than the task's."""
    subset: Text | None = None
    """Another subset than the task's."""
    language: Language | None = None
    """Its language. A network then tags that language's units, while a baseline keeps its own."""
    columns: dict[str, Text] | None = None
    """These replace the task's `columns`, whose `split` and `id` are never read here."""
    labels: Annotated[dict[Text, Text], BeforeValidator(_named)] | None = None
    """These replace the task's `labels`."""
    documents: Texts | None = None
    """Its own documents. Without any, it searches the task's, unless its `language` is another."""
    document_columns: DocumentColumns | None = None
    """These replace the task's `document_columns`."""
    queries: Texts | None = None
    """These replace the task's `queries`."""
    title: Text | None = None
    """The printed name."""
    note: Text | None = None
    """This replaces the task's `note`."""

    @model_validator(mode="before")
    @classmethod
    def _only_files(cls, keys: Any) -> Any:
        return {"files": keys} if isinstance(keys, str | list) else keys

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not (self.files or self.dataset or self.subset):
            raise ValueError("there is no data. Give 'files', or a 'dataset' or 'subset'")
        if "split" in (self.columns or {}):
            raise ValueError("all its rows are tested, so remove 'columns.split'")
        return self


class Task(FileKeys):
    kind: Text
    """What a row's answer is, such as `classification` or `spans`."""
    language: Language
    """A code such as `zh`, or `und` for unknown. It decides which units are tagged."""
    metric: Annotated[Text, AfterValidator(str.lower)] | None = None
    """The metric that selects on dev and leads in tables, instead of the kind's first."""
    seq_len: Annotated[int, Field(ge=4)] | None = None
    """The task's own length, which replaces the `seq_lens` of every table."""
    dataset: Text | None = None
    """A Hub data set as `org/name@revision`. The keys for files then name its splits."""
    subset: Text | None = None
    """The subset of `dataset`."""
    files: Texts | None = None
    """Paths to be split. `*` and `{field}` match within a name, and a field becomes a column."""
    split: Annotated[list[Size], Field(min_length=3, max_length=3)] = [0.7, 0.1, 0.2]
    """Three shares or three counts, into which `files` are split."""
    folds: Annotated[int, Field(ge=2, le=MOST_FOLDS)] | None = None
    """The number of folds in which `files` and sheets are cross-validated, instead of `split`."""
    train: Texts | None = None
    """The files of a given training split, instead of `files`."""
    dev: Texts | None = None
    """The files of a given dev split, which is optional."""
    test: Texts | None = None
    """The files of a given test split. For `retrieval`, it may be the only split."""
    documents: Texts | None = None
    """For `retrieval`: the files to search, beside any passages that the splits' files have."""
    document_columns: DocumentColumns = {}
    """The columns of their `id`, `title` and `text`, if those have unusual names."""
    queries: Texts | None = None
    """For `retrieval`: the files of the queries, if the splits' files have only their ids."""
    shards: Annotated[int, Field(ge=1, le=MOST_SHARDS)] | None = None
    """The jobs that encode the documents. By default, one for each 32 MB of your own files."""
    unlabelled: Texts | None = None
    """Files of texts without answers. Training rows with an empty answer join them."""
    reviewed: Text | None = None
    """A folder of sheets that give or replace answers, as from `pick`. The newest wins."""
    also_test: dict[str, FurtherTest] = {}
    """Further test sets by name. A plain value stands for a set's `files`."""
    dev_from: Literal["train", "test"] = "train"
    """The split that dev is cut from, if there is no `dev`."""
    dev_size: Size = 0.1
    """The share or the count of rows that is cut off for dev."""
    shots: PositiveInt | None = None
    """For `classification`: each seed trains on its own draw of this many rows of each class."""
    split_twins: bool = False
    """Whether near duplicates and pairs with one second text may lie in different splits."""
    columns: dict[str, Text] = {}
    """The column or JMESPath of each role, such as `text`, if it is not named after the role."""
    labels: Annotated[dict[Text, Text], BeforeValidator(_named)] | None = None
    """The labels to keep, the names of numbered tags in order, or a mapping that renames them."""
    descriptions: dict[Text, Text] | None = None
    """For `classification`: what some classes mean. Zero-shot models and probes read it."""
    label_columns: Texts | None = None
    """For `multilabel`: a column for each label, instead of one that lists them."""
    clean: bool = False
    """Whether the files are a raw crawl, from which markup and duplicates are removed."""
    segmented: bool = False
    """Whether `_` joins the syllables of each word, as in Hà_Nội."""
    boilerplate: Texts | None = None
    """More phrases to remove from the end of a crawled text."""
    names: Text | list[Text] | None = None
    """A list of names to label wherever they occur, or a file with one name a line."""
    separator: Text | list[Text] | None = None
    """The string or strings between several targets or labels in one cell."""
    offsets: Annotated[list[Offsets], *ONE_OR_MORE, BeforeValidator(_comma_separated)] | None = None
    """How the files count the offsets of spans, instead of a guess."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, `.` or `,`, in a file whose scores do not show it."""
    percent: Percent | None = None
    """Whether `73%` beside `0.5` is the `fraction` 0.73 or the `number` 73."""
    overlaps: Literal["refuse", "longest"] = "refuse"
    """Whether to `refuse` spans that overlap, or to keep the `longest`."""
    keep_empty: bool = False
    """Whether an empty cell of targets, labels or answers means none, and not unlabelled."""
    drop_empty_runs: bool = False
    """Whether to leave out long runs of rows that nobody seems to have annotated."""
    merge: bool | None = None
    """Whether rows with equal text merge their answers. By default only spans in `files` do."""
    title: Text | None = None
    """The printed name."""
    note: Text | None = None
    """A sentence for every caption."""

    @model_validator(mode="before")
    @classmethod
    def _usual_splits(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and keys.get("dataset") and not keys.get("files"):
            return {"train": "train", "test": "test"} | keys
        if isinstance(keys, dict) and not any(map(keys.get, ("files", "train", "test", "folds"))):
            return keys | {"folds": USUAL_FOLDS}
        return keys

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not self.dataset:
            self.forbid({"subset"}, "needs 'dataset'")
        else:
            self.forbid({*TEXT_FILE_KEYS}, "cannot stand beside 'dataset'")
        if self.folds:
            if self.train or self.test or "split" in self.columns:
                raise ValueError(
                    "'folds' divides all rows of 'files' anew, so it cannot stand beside given "
                    "splits. Name files under 'files' without 'columns.split', or remove 'folds'"
                )
            self.forbid({"split"}, "cannot stand beside 'folds'")
        if self.files:
            self.forbid({"train", "dev", "test", "dev_from"}, "cannot stand beside 'files'")
            if "split" in self.columns:
                self.forbid({"split"}, "cannot stand beside a column of splits")
            else:
                self.forbid({"dev_size"}, "cannot stand beside 'files'")
        elif "split" in self.columns:
            raise ValueError("'columns.split' divides the rows of 'files'. Name the files there")
        elif self.train and self.test:
            self.forbid({"split"}, "cuts 'files' only; 'dev_size' sizes a dev split")
        elif self.train or self.dev or not (self.test or self.unlabelled):
            raise ValueError(NO_DATA)
        elif self.test:
            self.forbid({"split", "dev_from", "dev_size"}, "needs 'train' or 'files'")
        for name in self.descriptions or {} if self.labels else []:
            if name not in (known := [*(self.labels or {}).values()]):
                raise ValueError(
                    f"'{name}' has a description, and is no label. {nearest(name, known)}"
                )
        if self.dev:
            self.forbid({"dev_from", "dev_size"}, "cannot stand beside 'dev'")
        if {"split", "group"} & self.columns.keys():
            self.forbid({"split_twins"}, "cannot stand beside a column of splits or groups")
        if self.label_columns:
            self.forbid({"separator", "keep_empty"}, "cannot stand beside 'label_columns'")
            if {"label", "labels"} & self.columns.keys():
                raise ValueError("'label_columns' hold the labels, so remove them from 'columns'")
        if not self.clean:
            self.forbid({"boilerplate"}, "needs 'clean: true'")
        if self.names:
            self.forbid({"separator"}, "cannot stand beside 'names'")
            if self.columns.keys() - {"text", *PLACING_ROLES}:
                raise ValueError("'names' labels the text, so 'columns' may map only 'text'")
        counts = [isinstance(size, int) for size in self.split]
        if not all(counts) and (any(counts) or not math.isclose(sum(self.split), 1)):
            raise ValueError(
                f"'split' is {self.split}. Give three shares that add up to 1, or three counts"
            )
        return self

    @property
    def classes(self) -> dict[str, str]:
        """Return each class that it declares, with its description if it has one."""
        return dict.fromkeys((self.labels or {}).values(), "") | (self.descriptions or {})

    @property
    def starts_unlabelled(self) -> bool:
        """Tell whether it has no labelled file, so that all its answers come from sheets."""
        return bool(self.unlabelled and not (self.files or self.train or self.test))

    @property
    def is_test_only(self) -> bool:
        """Tell whether it names `test` and no `train`, as a further test set does too."""
        return bool(self.test and not self.train)

    def trains_like(self, other: "Task") -> bool:
        """Tell whether two tasks prepare train and dev from the same files in the same way."""
        return self.train == other.train and self._preparing_keys() == other._preparing_keys()

    def has_rows_of(self, other: "Task") -> bool:
        """Tell whether two tasks train alike, apart from what they `allow`."""
        return self.model_copy(update={"allow": other.allow}).trains_like(other)

    def _preparing_keys(self) -> dict[str, Any]:
        free = {
            "title",
            "note",
            "also_test",
            "metric",
            "seq_len",
            "shots",
            "descriptions",
            "shards",
        }
        free |= set() if self.starts_unlabelled else {"unlabelled"}
        keys = self.model_dump(exclude=free | ({"test"} if self.dev_from == "train" else set()))
        return keys | {"labels": list((self.labels or {}).items())}  # Their order numbers tags.

    def lengths(self, table: Table) -> list[int]:
        """Return the lengths at which a table runs this task."""
        return [self.seq_len] if self.seq_len else table.seq_lens
