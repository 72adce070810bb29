"""Parquet, with the names that Hugging Face keeps in it for numbered tags and labels."""

import json
from collections.abc import Iterator
from typing import Any

from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Table, table_of_records
from bilstm_theano.data.text.decoding import open_bytes
from bilstm_theano.errors import needing_extra


def recognises(file: DataFile) -> bool:
    return file.suffix in (".parquet", ".pq")


def read(file: DataFile) -> Table:
    return table_of_records(file, "Parquet", enumerate(records(file), 1), "row")


def records(file: DataFile) -> Iterator[dict[str, Any]]:
    with needing_extra("parquet", f"{file.name}: reading it"):
        from pyarrow import ArrowException, parquet
    with open_bytes(file.path) as stream:
        try:
            table = parquet.ParquetFile(stream)
            about = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            features = {} if file.options.tag_names else about.get("info", {}).get("features", {})
            names = {key: found for key, each in features.items() if (found := _names(each))}
            for batch in table.iter_batches(use_threads=False):
                for record in batch.to_pylist():
                    yield record | {key: _named(record.get(key), names[key]) for key in names}
        except (ArrowException, ValueError, OverflowError) as error:
            raise file.error(f"not a Parquet file, or damaged ({error})") from None


def _names(feature: Any) -> dict[int, str]:
    """A ClassLabel's names, alone or in a list."""
    if isinstance(feature, list) and feature:
        return _names(feature[0])
    if not isinstance(feature, dict):
        return {}
    return dict(enumerate(feature.get("names") or [])) or _names(feature.get("feature"))


def _named(value: Any, names: dict[int, str]) -> Any:
    """-1 marks a row with no label."""
    if isinstance(value, list):
        return None if value and set(value) == {-1} else [_named(each, names) for each in value]
    return None if value == -1 else names.get(value, value)
