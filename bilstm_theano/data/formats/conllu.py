"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterable, Iterator

from bilstm_theano.data.examples import Example, Source, fault, mostly
from bilstm_theano.data.formats.columns import sentence_blocks
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.tables.column_choice import asked, asked_columns

_LINE = re.compile(r"[\d.-]+(\t[^\t]*){9}")
_FIELDS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]


def recognises(file: DataFile) -> bool:
    rows = (line for line in file.filled if line[0] != "#")
    return file.suffix == ".conllu" or mostly(map(_LINE.fullmatch, rows))


def read(file: DataFile) -> Source:
    words, tags = asked_columns(file, _FIELDS, len(_FIELDS))
    [word], [tag] = words or [1], tags or [3]
    features = asked(file, "feature_columns", _FIELDS, len(_FIELDS))
    layout = f"CoNLL-U, tokens from {_FIELDS[word].upper()} and tags from {_FIELDS[tag].upper()}"
    examples = _sentences(file.name, file.lines, [word, tag, *features])
    return Source(layout, examples, has_features=True)


def _sentences(name: str, lines: Iterable[str], used: list[int]) -> Iterator[Example]:
    tagged = False
    for first, block in sentence_blocks(lines):
        rows = []
        for number, line in enumerate(block, first):
            if line.startswith("#"):
                continue
            if not _LINE.fullmatch(line := line.strip()):
                cause = "CoNLL-U has 10 columns with tabs between them, and the first is a number"
                raise fault(name, number, f"{cause}; for another layout, give --format")
            # Ranges (1-2) and empty nodes (8.1) are not words.
            if (cells := line.split("\t"))[0].isdigit():
                rows.append(cells)
        if rows:
            words, tags, *features = ([cells[i] for cells in rows] for i in used)
            tagged = tagged or set(tags) != {"_"}
            yield Example(first, words, tags, features=features)
    if not tagged:
        cause = f"no word has a tag in {_FIELDS[used[1]].upper()}; choose another --target-column"
        raise fault(name, 1, cause)
