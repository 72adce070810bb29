"""`ReadOptions` as the keywords of a function, for editors."""

from typing import TypedDict


class ReadKeywords(TypedDict, total=False):
    format: str
    encoding: str
    separator: str
    input_column: str
    target_column: str
    feature_columns: str
    id_column: str
    time_column: str
    rows: str
    horizon: int
    offsets: str
    header: bool
    label_part: int
    tag_names: str
    multi_label: bool
    fold_labels: bool
    verbatim: bool
    input_symbols: str
    output_symbols: str
    join_lines: bool
    window: int
