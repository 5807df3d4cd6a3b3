"""These types and names serve every section of a config."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PositiveInt

from encoderlab.files import Record

RAW = Path("data/raw")  # where sources are kept
SPLIT_NAMES = "splits.txt"  # beside a fetched split: all those of its data set
FOLDS = "folds.jsonl"  # beside the splits of a task that is cross-validated
PLACING_ROLES = ("id", "split", "group")  # columns that a task of any kind may have
LABEL_COLUMN = "label:"  # starts the role of a column that marks one label
CHARACTERS = "characters"  # the encoder that is learned from the task alone
TASK_CORPUS = "task"  # the training text of the task at hand
NO_QUOTE = "none"  # for a table in which quotes are text

MOST_FOLDS, MOST_SHARDS = 20, 1000

SplitName = Literal["train", "dev", "test"]
SPLITS: tuple[SplitName, ...] = ("train", "dev", "test")
InputType = Literal["characters", "vectors", "transformer"]
Precision = Literal["auto", "fp32"]
Overflow = Literal["windows", "truncate"]
Format = Literal[
    "csv", "tsv", "excel", "parquet", "json", "jsonl", "conll", "conllu", "fasttext", "label-first",
    "lines", "uit-absa", "semeval", "brat", "folders", "rasa", "webanno", "qrels",
]  # fmt: skip
Offsets = Literal["code-points", "utf-16", "utf-8", "graphemes", "crlf", "inclusive"]
# What looks like a misreading stops a task, unless its `allow` names it.
Allowance = Literal["extra-cells", "one-class", "distinct-answers", "empty-run", "bad-rows"]
Percent = Literal["fraction", "number"]  # 73% is 0.73, or 73
SegmenterName = Literal["rdrsegmenter", "pyvi"]


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def distinct(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def language_code(code: str) -> str:
    primary = code.lower().replace("_", "-").partition("-")[0]
    if not (primary.isascii() and primary.isalpha() and len(primary) in (2, 3)):
        raise ValueError(f"'{code}' is no language code. Write one such as zh, vi or en")
    return primary


def encoding_name(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"'{name}' is no encoding. Write one such as utf-8 or cp1252") from None
    return codecs.lookup(name).name


ANY_NUMBER = BeforeValidator(listed), AfterValidator(distinct)
ONE_OR_MORE = Field(min_length=1), *ANY_NUMBER
Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], *ONE_OR_MORE]
Language = Annotated[str, AfterValidator(language_code)]
Share = Annotated[float, Field(ge=0, lt=1)]
MaskedShare = Annotated[float, Field(gt=0, lt=1)]
Rate = Annotated[float, Field(gt=0)]
Size = PositiveInt | Annotated[float, Field(gt=0, lt=1)]  # rows, or a share of them


class Entry(Record):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    def forbid(self, keys: set[str], reason: str) -> None:
        """Raise a ValueError if the entry sets any of these keys."""
        if present := sorted(keys & self.model_dump(exclude_defaults=True).keys()):
            raise ValueError(f"'{present[0]}' {reason}. Remove it, or set it to null")
