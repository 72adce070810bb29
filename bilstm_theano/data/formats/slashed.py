"""A sentence on each line, as `the/DT cat/NN`."""

import re
from collections.abc import Iterator

from bilstm_theano.data.examples import Example, Source, fault, mostly, shorten, split_tokens
from bilstm_theano.data.reading import DataFile

_PAIR = re.compile(r".+/[^/\d]+")


def recognises(file: DataFile) -> bool:
    items = (item for line in file.filled if line[0] != "#" for item in split_tokens(line))
    return file.wanted.target == "tags" and mostly(map(_PAIR.fullmatch, items))


def read(file: DataFile) -> Source:
    def examples() -> Iterator[Example]:
        for number, line in enumerate(file.lines, 1):
            pairs = [item.rpartition("/") for item in split_tokens(line.strip())]
            for pair in pairs:
                if not all(pair):
                    raise fault(file.name, number, f"{shorten(''.join(pair))!r} is not token/TAG")
            if pairs:
                yield Example(number, [word for word, _, _ in pairs], [tag for _, _, tag in pairs])

    return Source("token/TAG pairs, a sentence on each line", examples())
