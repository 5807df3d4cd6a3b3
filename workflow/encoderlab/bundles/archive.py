"""Write and read a bundle's zip file. Reading trusts nothing in it, and extracts nothing."""

import hashlib
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable
from math import inf
from pathlib import Path
from typing import TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from pydantic import ValidationError

from encoderlab.bundles.contents import FORMAT, MANIFEST, Manifest, Software
from encoderlab.errors import InputError, excerpt, first_line
from encoderlab.files import Record

MOST_MEGABYTES = 500  # unpacked; gold answers take some ten times as much in memory
_NAME = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*/?", re.ASCII)
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)

R = TypeVar("R", bound=Record)


def write(path: Path, contents: Iterable[tuple[str, bytes]]) -> None:
    """Write the files and their manifest. The same contents give the same bytes."""
    checksums = {}
    with ZipFile(path, "w") as archive:
        for name, content in contents:
            checksums[name] = hashlib.sha256(content).hexdigest()
            _add(archive, name, content)
        manifest = Manifest(software=Software.running(), sha256=checksums)
        _add(archive, MANIFEST, manifest.model_dump_json(indent=2).encode())


def _add(archive: ZipFile, name: str, content: bytes) -> None:
    member = ZipInfo(name)
    member.external_attr = 0o100644 << 16
    archive.writestr(member, content, ZIP_DEFLATED)


class Archive:
    """An archive holds a bundle's files in memory, and notes which of them were read."""

    def __init__(self, path: Path, most_megabytes: float = MOST_MEGABYTES) -> None:
        try:
            with ZipFile(path) as archive:
                members = archive.infolist()
                _check(path, members, most_megabytes)
                # Given a size, `read` unpacks no more than that, whatever a header claims.
                self._files = {
                    member.filename: archive.open(member).read(member.file_size + 1)
                    for member in members
                    if not member.is_dir()
                }
        except _DAMAGE as error:
            reason = excerpt(first_line(error))
            raise InputError(f"{path} is no zip file that can be read: {reason}.") from None
        if MANIFEST not in self._files:
            raise InputError(f"{path} has no {MANIFEST}. Give a file from `encoderlab bundle`.")
        self.unread = set(self._files)
        self.size = sum(map(len, self._files.values()))
        self.manifest = self._manifest()

    def content(self, name: str) -> bytes:
        if name not in self._files:
            raise InputError(f"The bundle lacks {name}.")
        self.unread.discard(name)
        return self._files[name]

    def record(self, kind: type[R], name: str) -> R:
        return _parsed(kind, self.content(name), name)

    def records(self, kind: type[R], name: str) -> list[R]:
        lines = enumerate(self.content(name).splitlines(), 1)
        return [_parsed(kind, line, f"{name}, line {number}") for number, line in lines]

    def changed(self) -> list[str]:
        """Return the files that are missing, unlisted, or listed with another checksum."""
        found = {name: hashlib.sha256(content).hexdigest() for name, content in self._files.items()}
        listed = self.manifest.sha256
        names = (found.keys() | listed.keys()) - {MANIFEST}
        return sorted(name for name in names if found.get(name) != listed.get(name))

    def _manifest(self) -> Manifest:
        try:
            is_newer = json.loads(self.content(MANIFEST))["format"] > FORMAT
        except (ValueError, LookupError, TypeError, RecursionError):
            is_newer = False
        if is_newer:
            raise InputError("A later encoderlab has made this bundle. Upgrade encoderlab.")
        return self.record(Manifest, MANIFEST)


def is_bundle(path: Path) -> bool:
    """Tell whether a file is a bundle to which nobody has added or changed anything."""
    try:
        with ZipFile(path) as archive:
            has_manifest = MANIFEST in archive.namelist()
        return has_manifest and not Archive(path, inf).changed()
    except (InputError, OSError, *_DAMAGE):
        return False


def _check(path: Path, members: list[ZipInfo], most_megabytes: float) -> None:
    """Refuse what is too large, or what another program could unpack as something else."""
    if (size := sum(member.file_size for member in members) / 1e6) > most_megabytes:
        raise InputError(
            f"{path} unpacks to {size:,.1f} MB, and the limit is {most_megabytes:g}. If you trust "
            "it, raise the limit with --max-megabytes."
        )
    uses = Counter(member.filename.lower() for member in members)
    for member in members:
        if not _NAME.fullmatch(member.orig_filename):
            problem = "is no plain relative name"
        elif uses[member.filename.lower()] > 1:
            problem = "stands in it twice"
        elif member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            problem = "is compressed in another way than deflate"
        else:
            continue
        raise InputError(f"{path} is no bundle: {excerpt(member.orig_filename)} {problem}.")


def _parsed(kind: type[R], content: bytes, place: str) -> R:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = f" at {excerpt('.'.join(map(str, first['loc'])))}" if first["loc"] else ""
        raise InputError(f"The bundle's {place} cannot be read{key}: {first['msg']}.") from None
