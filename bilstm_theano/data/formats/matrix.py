"""Numbers between spaces or tabs, or a single column of them."""

from bilstm_theano.data.examples import commonest, mostly
from bilstm_theano.data.formats import tsv
from bilstm_theano.data.number_arrays import is_number
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.table import Table, table_of_cells


def recognises(file: DataFile) -> bool:
    if not file.may_be_numbers:
        return False
    is_series = file.wanted.inputs == "series"
    has_header = bool(file.filled) and not any(map(is_number, file.filled[0].split()))

    def is_numbers(line: str) -> bool:
        fields = line.split("\t") if "\t" in line else line.split()
        numbers = list(filter(is_number, fields))
        if is_series:
            return len(numbers) == len(fields)
        others = len(fields) - len(numbers)  # a label, and between tabs a date too
        is_measured = len(numbers) > 1 and "." in "".join(numbers)
        is_token = not has_header and line[0] not in "+-.0123456789"
        return is_measured and not is_token and others <= 1 + ("\t" in line)

    return mostly(map(is_numbers, file.filled[:200]))


def read(file: DataFile) -> Table:
    if file.mostly_has("\t"):
        return tsv.read(file)
    if commonest(len(line.split()) for line in file.filled) > 1:
        return table_of_cells(file, "numbers", enumerate(map(str.split, file.lines), 1))
    cells = [line.strip().strip('"') for line in file.lines]
    filled = [number for number, cell in enumerate(cells) if cell]
    # A blank line between two numbers is a missing one, unless every other line is blank.
    is_spaced = 2 * len(filled) - 1 <= filled[-1] - filled[0] + 1
    kept = filled if is_spaced else range(filled[0], filled[-1] + 1)
    names = [cells[kept[0]]] if file.options.header else []
    return Table("a column", names, [(i + 1, [cells[i]]) for i in kept[len(names) :]])
