"""How to read a file, where the file itself does not say."""

import re
from dataclasses import dataclass
from typing import TypedDict

from bilstm_theano.data.formats.registry import FORMATS
from bilstm_theano.data.limits import MAX_HORIZON, MAX_SEQUENCE_LENGTH
from bilstm_theano.data.text.cutting import CUTS
from bilstm_theano.options import option


@dataclass(frozen=True)
class ReadOptions:
    """Reading data"""

    format: str | None = option(None, "the layout of the files", choices=tuple(FORMATS))
    encoding: str | None = option(None, "the text encoding, such as gbk", metavar="NAME")
    separator: str | None = option(None, "what parts a row's cells, such as _!_", metavar="TEXT")
    input_column: str | None = option(
        None,
        "the column of the words, text or condition: a name, a path such as a.b, or a number "
        "from 1; several as a,b,c or 2-9",
        metavar="COLUMN",
    )
    target_column: str | None = option(
        None,
        "the column of the tags, entities, label or output; a column for each label as 3-9",
        metavar="COLUMN",
    )
    feature_columns: str | None = option(
        None, "further columns that a tagger reads beside each word", metavar="COLUMNS"
    )
    id_column: str | None = option(
        None, "the columns that say which series a row of numbers is of", metavar="COLUMN"
    )
    time_column: str | None = option(
        None, "the column of its date or time; several as date,hour", metavar="COLUMN"
    )
    rows: str | None = option(
        None, "what each row of a table of numbers is", choices=("series", "frames")
    )
    horizon: int | None = option(
        None, "forecast: steps ahead (default: a season)", minimum=1, maximum=MAX_HORIZON
    )
    offsets: str | None = option(
        None,
        "how entities' offsets count",
        choices=("characters", "utf-16", "inclusive", "crlf-as-one"),
    )
    header: bool | None = option(None, "whether a table starts with the names of its columns")
    label_part: int | None = option(
        None, "keep this part of labels such as LOC:city (1 gives LOC)", minimum=1, metavar="N"
    )
    tag_names: str | None = option(
        None, "names for numbered tags or labels, from 0 on: O,B-PER,I-PER", metavar="NAMES"
    )
    multi_label: bool | None = option(None, "whether a cell such as a,b or a#b is several labels")
    fold_labels: bool = option(False, "merge labels that differ in case, width or a final stop")
    verbatim: bool = option(False, "take tags and labels as they are spelled, and ask nothing")
    input_symbols: str | None = option(None, "what input text is cut into", choices=CUTS)
    output_symbols: str | None = option(None, "what output text is cut into", choices=CUTS)
    join_lines: bool = option(False, "generate: read a line break in a text as a space")
    window: int | None = option(
        None,
        "positions read at once: of a long recording, before a forecast, or by a language model",
        minimum=1,
        maximum=MAX_SEQUENCE_LENGTH,
    )

    def column_names(self) -> list[str]:
        """The columns that are asked for by name, rather than by number."""
        given = [self.input_column, self.target_column, self.feature_columns]
        given += [self.id_column, self.time_column]
        parts = ",".join(str(each or "") for each in given).split(",")
        return [part for part in parts if not re.fullmatch(r"[\d -]*", part)]


class ReadKeywords(TypedDict, total=False):
    """`ReadOptions` as the keywords of a function, for editors."""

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
