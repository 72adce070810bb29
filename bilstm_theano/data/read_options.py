"""How to read a file, where the file itself does not say."""

from dataclasses import dataclass

from bilstm_theano.data.formats.registry import FORMATS
from bilstm_theano.data.text.cutting import CUTS
from bilstm_theano.options import option


@dataclass(frozen=True)
class ReadOptions:
    """Reading data"""

    format: str | None = option(None, "the layout of the files", choices=tuple(FORMATS))
    encoding: str | None = option(None, "the text encoding, such as gbk", metavar="NAME")
    input_column: str | None = option(
        None,
        "the column of the words, text or condition: a name, or a number from 1; "
        "several numeric ones as a,b,c or 2-9",
        metavar="COLUMN",
    )
    target_column: str | None = option(
        None,
        "the column of the tags, label or output: a name, or a number from 1",
        metavar="COLUMN",
    )
    header: bool | None = option(None, "whether a table starts with the names of its columns")
    label_part: int | None = option(
        None, "keep this part of labels such as LOC:city (1 gives LOC)", minimum=1, metavar="N"
    )
    input_symbols: str | None = option(None, "what input text is cut into", choices=CUTS)
    output_symbols: str | None = option(None, "what output text is cut into", choices=CUTS)
