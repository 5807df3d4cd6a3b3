"""Read Parquet files, and turn the class numbers of a Hugging Face data set back into names."""

from functools import partial
from itertools import accumulate, count
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from encoderlab.errors import InputError
from encoderlab.io.cells import Cells, Malformed, Parsed, as_text
from encoderlab.io.decoding import DataFile
from encoderlab.io.roles import Roles, plain

ROWS_AT_ONCE = 64
_BUFFER_BYTES = 1 << 20


def rows(file: DataFile, stream: IO[bytes], roles: Roles) -> Parsed:
    """Yield the rows of a Parquet file, with row numbers in place of line numbers."""
    try:
        yield from _rows(
            file, pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False), roles
        )
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{file} is not a complete Parquet file ({error}). Get a whole copy."
        ) from None


def _rows(file: DataFile, table: pq.ParquetFile, roles: Roles) -> Parsed:
    schema, groups = table.schema_arrow, range(table.num_row_groups)
    if complaint := roles.complaint(schema.names) or _ambiguity(schema, roles):
        yield Malformed(1, complaint)
        return
    file.check_size(sum(table.metadata.row_group(at).total_byte_size for at in groups))
    names, features, numbers = roles.needed(schema.names), _features(schema), count(1)
    batches = partial(table.iter_batches, ROWS_AT_ONCE, columns=names, use_threads=False)
    for size in accumulate(batch.nbytes for batch in ([] if file.streamed else batches())):
        file.check_size(size)  # a value that repeats is stored once
    for batch in batches():
        for row in batch.to_pylist():
            cells = [
                (name, _value(row[name], schema.field(name).type, features.get(name)))
                for name in names
            ]
            yield Cells(next(numbers), [(name, as_text(value)) for name, value in cells])


def _features(schema: pa.Schema) -> dict[str, Any]:
    if b"huggingface" not in (schema.metadata or {}):
        return {}
    import datasets  # slow to import

    return dict(datasets.Features.from_arrow_schema(schema))


def _value(value: Any, kind: pa.DataType, feature: Any) -> Any:
    if value is None:
        return None
    if pa.types.is_map(kind):
        return dict(value)
    if pa.types.is_struct(kind):  # a struct has the keys of all rows, with None for gaps
        return {key: item for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_value(item, kind.value_type, getattr(feature, "feature", None)) for item in value]
    if names := getattr(feature, "names", None):
        return names[value] if 0 <= value < len(names) else None
    return value


def _ambiguity(schema: pa.Schema, roles: Roles) -> str | None:
    for column in schema:
        if plain(column.name) == plain(roles.column("aspects")) and pa.types.is_struct(column.type):
            for field in (field for field in column.type if pa.types.is_null(field.type)):
                return (
                    f"'{field.name}' has no polarity, so a struct cannot show which rows have it. "
                    "Store each row's aspects as a JSON string"
                )
    return None
