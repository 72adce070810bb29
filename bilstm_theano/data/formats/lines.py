"""A label or a word, a space, and the rest of the line; or fields around |||."""

from collections import Counter
from collections.abc import Iterable

from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Table, table_of_cells


def recognises(file: DataFile) -> bool:
    return file.wanted.target != "tags" and file.mostly_has(r"\s|\|\|\|")


def read(file: DataFile) -> Table:
    if file.mostly_has(r"\|\|\|"):
        rows = (line.split("|||") for line in file.lines)
        return table_of_cells(file, "fields around |||", enumerate(rows, 1))

    options, side = file.options, file.wanted.label_side
    split, names = str.split, ["source", "target"] if side is None else ["label", "text"]
    asked = [options.input_column, options.target_column]
    if side is None:
        starts = {line.split(maxsplit=1)[0] for line in file.filled}
        if not options.format and len(starts) < 0.6 * len(file.filled):
            raise file.error(
                "its lines do not look like pairs. Put a tab between input and output, name two "
                "files as INPUTS,OUTPUTS, or give --format lines if the first word is the input"
            )
    elif str(asked[side]) == "2" or str(asked[1 - side]) == "1":
        split, names = str.rsplit, names[::-1]
    elif not options.format and not any(asked) and starts_with_prose(file.filled):
        raise file.error(
            "its lines start with ordinary words, not labels. Give "
            f"{'--target-column' if side else '--input-column'} 2 if the last word is the label, "
            "--format csv if a mark sets it off, or --format lines if it really is the first word"
        )
    rows = (split(line, None, 1) for line in file.lines)
    table = table_of_cells(file, "two fields on each line", enumerate(rows, 1))
    return table._replace(names=table.names or names)


def starts_with_prose(lines: Iterable[str]) -> bool:
    """Whether first words are not labels: many start only one line, and occur inside others."""
    rows = [words for line in lines if (words := line.lower().split())]
    starts = Counter(words[0] for words in rows)
    inside = {word for words in rows for word in words[1:]}
    rare = sum(n == 1 and word.isalpha() and word in inside for word, n in starts.items())
    return rare >= max(5, len(starts) / 5)
