"""A copy of the last whole table, made before one with a gap takes its place."""

from encoderlab import files
from encoderlab.report.spec import FORMATS, TableSpec
from encoderlab.runs.table_index import IndexedRun, index_of, runs_of


def keep_last_whole(spec: TableSpec) -> None:
    """Copy the table on disk, with its plots, unless that has a gap itself."""
    if _has_gap(spec):
        return
    if not (suffixes := [suffix for suffix in FORMATS if spec.path(suffix).is_file()]):
        return
    kept = spec.last_whole
    for path in [kept.plots, *map(kept.path, FORMATS)]:
        files.remove(path)
    for suffix in suffixes:
        files.copy(spec.path(suffix), kept.path(suffix))
    IndexedRun.write_all(
        index_of(kept.path("csv")), runs_of(spec.path("csv")) if "csv" in suffixes else []
    )
    for plot in spec.plots.glob("*.pdf"):
        files.copy(plot, kept.plots / plot.name)


def _has_gap(spec: TableSpec) -> bool:
    """Tell whether the table on disk has a gap. Without its CSV, assume one if a copy is kept."""
    if not spec.path("csv").is_file():
        return spec.last_whole.path("csv").is_file()
    return any(run.failure for run in runs_of(spec.path("csv")))
