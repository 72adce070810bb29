"""Pretrained word vectors: GloVe, word2vec (text or binary) and fastText .vec files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from bilstm_theano.data.examples import commonest, fault, peek
from bilstm_theano.data.number_arrays import is_number
from bilstm_theano.data.text.decoding import open_bytes
from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note

_HEADER = re.compile(rb"\s*(\d{1,10})[ \t]+(\d{1,5})\s*")
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_BOM = b"\xef\xbb\xbf"
_COMMON_WORDS = 50_000
_LONGEST_LINE = 1 << 20


class Vectors(NamedTuple):
    words: list[str]  # those asked for that the file has, in the order asked; then any others
    values: np.ndarray  # float32 (len(words), dimension)


def read_vectors(
    path: str | Path, words: Sequence[str], other_form: Callable[[str], str | None] = lambda _: None
) -> Vectors:
    """The vectors of these words, or failing that of another case of them. Reports coverage.

    The file's first words, which are its commonest, are kept too, as `other_form` spells them.
    Such files run to gigabytes, so they are streamed, and their words are taken to be UTF-8.
    """
    path = Path(path)
    wanted = set(words)
    wanted_lower = set(map(str.lower, words))
    exact: dict[str, np.ndarray] = {}
    other_case: dict[str, np.ndarray] = {}
    others: dict[str, np.ndarray] = {}
    with open_bytes(path) as file:
        binary, entries = _entries(path, file)
        for number, (spelling, numbers) in enumerate(entries, 1):
            word = spelling.decode("utf-8", "replace")
            if word.lower() in wanted_lower:
                vector = _vector(path, number, numbers, binary)
                other_case.setdefault(word.lower(), vector)
                if word in wanted:
                    exact.setdefault(word, vector)
            if number <= _COMMON_WORDS and (form := other_form(word)) and form not in wanted:
                others.setdefault(form, _vector(path, number, numbers, binary))
    found = [word for word in words if word.lower() in other_case]
    if not found:
        raise UserError(
            f"{path}: it has no vector for any word of the data; is it in the data's language, "
            "and in UTF-8?"
        )
    own = [exact.get(word, other_case[word.lower()]) for word in found]
    values = np.stack([*own, *others.values()])
    note(
        f"{path}: vectors of size {values.shape[1]} for {len(found):,} of {len(words):,} words "
        f"({len(found) / len(words):.1%}), and for {len(others):,} other common words"
    )
    return Vectors([*found, *others], values)


def _entries(path: Path, file: BinaryIO) -> tuple[bool, Iterator[tuple[bytes, bytes]]]:
    """Whether the file is binary, and each word with its numbers still unparsed."""
    first = file.readline(_LONGEST_LINE).removeprefix(_BOM)
    if first.startswith((_FASTTEXT_MODEL, b"PK\x03\x04", b"\x80")):
        raise UserError(f"{path}: this is a whole model or an archive; give its .vec or .txt file")
    if not (header := _HEADER.fullmatch(first)):
        return False, _text_entries(path, chain([first], file), None)
    count, size = map(int, header.groups())
    start = file.tell()
    second = file.readline(_LONGEST_LINE)
    file.seek(start)
    if _trailing_numbers(second) >= min(size, 2):
        return False, _text_entries(path, file, size)
    return True, _binary_entries(path, file, count, size)


def _trailing_numbers(line: bytes) -> int:
    fields = line.decode("utf-8", "replace").split()[:0:-1]
    return next((i for i, field in enumerate(fields) if not is_number(field)), len(fields))


def _text_entries(
    path: Path, lines: Iterable[bytes], size: int | None
) -> Iterator[tuple[bytes, bytes]]:
    sample, numbered = peek(((n, line) for n, line in enumerate(lines, 1) if line.strip()), 20)
    header_lines = 0 if size is None else 1
    size = size or commonest(_trailing_numbers(line) for _, line in sample)
    if not size:
        raise UserError(f"{path}: expected a word and then its numbers on each line, in UTF-8")
    for number, line in numbered:
        # Counting from the right, since a word may hold spaces.
        word, *numbers = line.removeprefix(_BOM).rsplit(None, size)
        if len(numbers) == size:
            yield word, b" ".join(numbers)
        elif len(numbers) < size - 1 or not line[:1].isspace():  # else its word is a space
            raise fault(path, number + header_lines, f"{len(numbers)} numbers, not {size}")


def _binary_entries(
    path: Path, file: BinaryIO, count: int, size: int
) -> Iterator[tuple[bytes, bytes]]:
    buffer, start = b"", 0
    for done in range(count):
        if len(buffer) - start < _LONGEST_LINE:
            buffer, start = buffer[start:] + file.read(8 * _LONGEST_LINE), 0
        space = buffer.find(b" ", start)
        end = space + 1 + 4 * size
        if space < 0 or end > len(buffer):
            raise UserError(f"{path}: cut off after {done:,} of its {count:,} binary vectors")
        yield buffer[start:space].lstrip(b"\n"), buffer[space + 1 : end]
        start = end


def _vector(path: Path, number: int, numbers: bytes, binary: bool) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            vector = np.frombuffer(numbers, "<f4") if binary else np.array(numbers.split(), "f4")
    except ValueError:
        raise fault(path, number, "it holds something other than numbers", "vector") from None
    if not len(vector) or not np.isfinite(vector).all():
        raise fault(path, number, "a number is missing, NaN or infinite", "vector")
    return vector
