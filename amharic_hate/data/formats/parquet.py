"""Parquet files."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from amharic_hate.data.archives import open_seekable
from amharic_hate.data.columns import build_column_names
from amharic_hate.data.formats.source import MAX_CHUNK_CHARS, Source
from amharic_hate.errors import UserError

SIGNATURE = b"PAR1\x15"
# The metadata does not give the decoded size of dictionary-encoded strings, so batches must be small.
_BATCH_ROWS = 100
_MAX_COMPRESSION_RATIO = 1_000  # posts compress about 5 to 1
_MIN_CHECKED_BYTES = 100 * 2**20


def read_parquet(source: Source) -> Iterator[pd.DataFrame]:
    """Yield the rows of a Parquet file, with its column types."""
    import pyarrow.parquet as pq

    try:
        with open_seekable(source.stream, source.name) as stream:
            file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            _check_compression_ratio(file.metadata, source.name)
            source.has_nested_cells = any(map(pa.types.is_nested, file.schema_arrow.types))
            total_count, row_count = file.metadata.num_rows, 0
            batches = file.iter_batches(min(_BATCH_ROWS, source.chunk_rows), use_threads=False)
            chunks = _merge_batches(batches, _decode_categoricals(file.schema_arrow), source.chunk_rows)
            for chunk in chunks if total_count else [file.schema_arrow.empty_table()]:
                chunk = chunk.rename_columns(build_column_names(chunk.schema.names, chunk.num_columns))
                frame = chunk.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
                frame.index += row_count + 1
                row_count += len(frame)
                source.progress = row_count / total_count if total_count else 1.0
                yield frame
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{source.name} is a damaged or cut-off Parquet file; export it again") from error


def _check_compression_ratio(metadata: Any, name: str) -> None:
    """Raise UserError for a small file that would take minutes and gigabytes to process."""
    row_groups = map(metadata.row_group, range(metadata.num_row_groups))
    columns = [group.column(index) for group in row_groups for index in range(group.num_columns)]
    byte_count = sum(column.total_uncompressed_size for column in columns)
    compressed_count = sum(column.total_compressed_size for column in columns)
    if byte_count > max(_MIN_CHECKED_BYTES, _MAX_COMPRESSION_RATIO * compressed_count):
        raise UserError(
            f"{name} unpacks to {byte_count >> 20:,} MB, over the limit of {_MAX_COMPRESSION_RATIO:,} times "
            "its size; remove the cells of repeated characters, or export it as CSV"
        )


def _decode_categoricals(schema: pa.Schema) -> pa.Schema:
    """A categorical column's buffers are small, whatever the size of its cells as Python strings."""
    return pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in schema
    )


def _merge_batches(batches: Iterable[pa.RecordBatch], schema: pa.Schema, max_rows: int) -> Iterator[pa.Table]:
    pending: list[pa.RecordBatch] = []
    row_count = byte_count = 0
    for batch in batches:
        if pending and (row_count + len(batch) > max_rows or byte_count >= MAX_CHUNK_CHARS):
            yield pa.Table.from_batches(pending).combine_chunks()
            pending, row_count, byte_count = [], 0, 0
        pending.append(batch if batch.schema.equals(schema) else batch.cast(schema))
        row_count += len(batch)
        byte_count += pending[-1].get_total_buffer_size()
    if pending:
        yield pa.Table.from_batches(pending).combine_chunks()
