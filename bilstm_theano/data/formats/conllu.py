"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterable, Iterator

from bilstm_theano.data.examples import Example, Source, fault, mostly
from bilstm_theano.data.formats.columns import sentence_blocks
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.column_choice import asked, asked_columns

_LINE = re.compile(r"[\d.-]+(\t[^\t]+){9}")
_FIELDS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]


def recognises(file: DataFile) -> bool:
    rows = (line for line in file.filled if line[0] != "#")
    return file.suffix == ".conllu" or mostly(map(_LINE.fullmatch, rows))


def read(file: DataFile) -> Source:
    words, tags = asked_columns(file, _FIELDS, len(_FIELDS))
    [word], [tag] = words or [1], tags or [3]
    features = asked(file, "feature_columns", _FIELDS, len(_FIELDS))
    layout = f"CoNLL-U, tokens from {_FIELDS[word].upper()} and tags from {_FIELDS[tag].upper()}"
    return Source(
        layout, _sentences(file.name, file.lines, [word, tag, *features]), has_features=True
    )


def _sentences(name: str, lines: Iterable[str], used: list[int]) -> Iterator[Example]:
    from conllu.exceptions import ParseException
    from conllu.parser import parse_id_value, parse_line

    # Under names that conllu does not know, fields stay text, "_" included.
    keys = ["id", *map(str, range(1, max(used) + 1))]
    parsers = {"id": lambda cells, i: parse_id_value(cells[i])}
    tagged = False
    for first, block in sentence_blocks(lines):
        columns: list[list[str]] = [[] for _ in used]
        for number, line in enumerate(block, first):
            if line.startswith("#"):
                continue
            try:
                if line.strip().count("\t") != 9:
                    raise ParseException("CoNLL-U has 10 columns with tabs between them")
                token = parse_line(line.strip(), keys, parsers)
            except ParseException as error:
                raise fault(name, number, f"{error}; for another layout, give --format") from None
            if isinstance(token["id"], int):  # Ranges (1-2) and empty nodes (8.1) are not words.
                for column, i in zip(columns, used, strict=True):
                    column.append(str(token[keys[i]]))
        words, tags, *features = columns
        if words:
            tagged = tagged or set(tags) != {"_"}
            yield Example(first, words, tags, features=features)
    if not tagged:
        cause = f"no word has a tag in {_FIELDS[used[1]].upper()}; choose another --target-column"
        raise fault(name, 1, cause)
