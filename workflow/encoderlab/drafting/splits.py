"""Assign a user's files to splits by their names, and find the other splits' files beside them."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

from encoderlab.config.schema import SPLITS, SplitName
from encoderlab.data.split_names import SPLIT_WORD, split_in
from encoderlab.drafting.inputs import entries, expanded
from encoderlab.errors import InputError
from encoderlab.io.formats import COLUMN

_SHARD = re.compile(r"-\d{5}-of-\d{5}(-[0-9a-f]+)?")

Parts = dict[str, list[str]]  # paths under `files`, or under `train`, `dev` and `test`


def by_name(paths: list[str]) -> Parts:
    """Return the paths by split, or all under `files` unless one is named for train."""
    splits = {path: _split_of(path) for path in paths}
    if "train" not in splits.values() or set(splits.values()) == {"train", None}:
        return {"files": paths}
    if unnamed := [path for path in paths if not splits[path]]:
        raise InputError(
            f"Some files are named for a split, and {unnamed[0]} is not. Name each file's split "
            "with --train, --dev and --test."
        )
    return {name: own for name in SPLITS if (own := [x for x in paths if splits[x] == name])}


def _split_of(path: str) -> SplitName | None:
    return split_in(Path(path).name) or split_in(Path(path).parent.name)


def beside(train: str, split: SplitName, fits: Callable[[str], bool]) -> list[str]:
    """Return the labelled files of a split that lie beside a training file.

    Those that are named like it count. Others count only if no other training file is there.
    """
    named = Path(train) if split_in(Path(train).name) else Path(train).parent
    if split_in(named.name) != "train":
        return []
    siblings = entries(named.parent)
    is_alone = not any(split_in(x.name) == "train" and not _matches(x, named) for x in siblings)
    own = [x for x in siblings if split_in(x.name) == split]
    loose = [x for x in own if is_alone or SPLIT_WORD.fullmatch(x.name.removesuffix(named.suffix))]
    chosen = [x for x in own if _matches(x, named)] or loose
    paths = [(entry / Path(train).relative_to(named)).as_posix() for entry in chosen]
    found = list(filter(fits, expanded(paths) if COLUMN in named.name else paths))
    if len({_SHARD.sub("", path) for path in found}) > 1:
        flags = " or ".join(f"--{split} {shlex.quote(path)}" for path in found)
        raise InputError(f"Several files beside {train} could be its {split}. Choose with {flags}.")
    return found


def _matches(entry: Path, named: Path) -> bool:
    """Tell whether two names differ only in their split, shard or column."""
    ours, theirs = (SPLIT_WORD.sub("/", _SHARD.sub("", x.name)).lower() for x in (named, entry))
    return bool(re.fullmatch(".+".join(map(re.escape, ours.split(COLUMN))), theirs))
