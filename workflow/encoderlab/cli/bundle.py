"""`encoderlab bundle` packs a finished table for a reviewer, and checks that it can be verified."""

from collections.abc import Iterator
from math import ceil, inf
from pathlib import Path

from encoderlab import outputs
from encoderlab.bundles import archive, packing, verifying
from encoderlab.cli.verify import listing
from encoderlab.errors import InputError, nearest
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.report.spec import TableRecord
from encoderlab.runs.table_index import TABLES


def bundle(target: str, path: Path) -> Iterator[str]:
    """Write the bundle unless its table differs from its runs, and yield what it holds."""
    if path.suffix.lower() != ".zip":
        raise InputError(f"A bundle is a zip file. Name it {path.stem}.zip instead of {path.name}.")
    name = Path(target).stem if "/" in target else target
    record = _record(name)
    if not Tabulate(**dict(record.spec), views=[]).is_by_this_code():
        yield (
            f"Another version of encoderlab wrote {name}, and the bundle holds it as it is. To "
            "have its runs checked and its intervals computed by this one, build it again first."
        )
    with outputs.writing(path, archive.is_bundle) as scratch:
        try:
            archive.write(scratch, packing.contents(record))
        except FileNotFoundError as error:
            raise InputError(f"{error.filename} is gone. {_remedy(name)}") from None
        packed = archive.Archive(scratch, inf)
        if differences := verifying.verify(packed).differences:
            problem = f"The table {name} is not what its runs give, so no bundle is written:"
            raise InputError("\n".join([problem, *listing(differences), _remedy(name)]))
    limit = f" --max-megabytes {ceil(packed.size / 1e6)}"
    yield f"Wrote {path}, with {path.stat().st_size / 1e6:.2f} MB."
    yield "It has no texts, ids or weights. It has the gold answers and the labels' names."
    option = limit if packed.size / 1e6 > archive.MOST_MEGABYTES else ""
    yield f"A reviewer checks it with: encoderlab verify {path.name}{option}"


def _record(name: str) -> TableRecord:
    if not (TABLES / f"{name}.csv").is_file():
        built = [table.stem for table in TABLES.glob("*.csv")]
        hint = nearest(name, built) if built else "Build it, or name its project's folder with -d."
        raise InputError(f"There is no finished table '{name}'. {hint}")
    if name.endswith(".last-whole") and not TableRecord.path_of(name).is_file():
        raise InputError(f"{name} is a kept copy. Only a table as it was last built can be packed.")
    if not TableRecord.path_of(name).is_file():
        raise InputError(f"There is no record of what {name} was written from. {_remedy(name)}")
    record = TableRecord.read(TableRecord.path_of(name))
    if not record.spec.runs:
        raise InputError(f"The table {name} has no scores. Name one that compares models.")
    return record


def _remedy(name: str) -> str:
    return f"Delete {TABLES / name}.csv and build the table again, which keeps finished work."
