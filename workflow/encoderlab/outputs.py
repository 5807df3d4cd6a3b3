"""Write to a path that the user names, without ever replacing a file of theirs.

Every command and every public function that writes to such a path does so through this module.
The rule looks at what stands at the path, and compares no names. It therefore also protects a file
that is reached by a link or in another letter case, and one that only some other task reads.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from encoderlab import stopping
from encoderlab.errors import InputError

MayReplace = Callable[[Path], bool]  # tells from a path's content that none of it is the user's


def nothing(_path: Path) -> bool:
    """Allow no existing file or folder to be replaced."""
    return False


def is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def check(path: Path, may_replace: MayReplace = nothing) -> None:
    """Raise an error unless nothing is at the path, or `may_replace` accepts what is there."""
    target = Path(os.path.realpath(path))
    above = next(folder for folder in target.parents if folder.exists())
    if not above.is_dir():
        raise InputError(f"{path} lies inside the file {above.name}. Name a path in a folder.")
    if not os.path.lexists(target):
        return
    if path.is_symlink() and not target.is_dir():
        raise InputError(f"{path} exists, as a link to {target}. Name another path.")
    if not ((target.is_file() or target.is_dir()) and may_replace(target)):
        problem = "is not empty" if target.is_dir() and any(target.iterdir()) else "exists"
        raise InputError(
            f"{path} {problem}, and encoderlab replaces nothing that may be yours. "
            "Name another path, or move it away."
        )


@contextmanager
def writing(path: Path, may_replace: MayReplace = nothing) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, which moves to `path` if the block succeeds.

    The path is checked before the block, and again after it, in case a file has appeared. A folder
    that exists keeps its other files. Whatever the block leaves beside the scratch path is deleted.
    """
    check(path, may_replace)
    target = path.resolve()
    home = target if target.is_dir() else target.parent
    home.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".tmp", ".", home) as folder:
        yield (scratch := Path(folder, "output"))
        moves = list(_moves(scratch, path))
        for source, destination in moves:
            check(destination, may_replace)
            _sync(source)
        with stopping.deferred():
            for source, destination in moves:
                source.replace(destination.resolve())


def _moves(source: Path, destination: Path) -> Iterator[tuple[Path, Path]]:
    if source.is_dir() and destination.is_dir():
        for entry in sorted(source.iterdir()):
            yield from _moves(entry, destination / entry.name)
    else:
        yield source, destination


def _sync(path: Path) -> None:
    """Put a file on the disk before it replaces another, so that a power cut cannot lose both."""
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
