"""What a reader is given: the data's name or file, and what is asked of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bilstm_theano.data.examples import mostly, peek, shorten
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.series.style import NumericStyle
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.data.text.decoding import plain_file_name, plain_suffix, read_lines
from bilstm_theano.data.wanted import Wanted
from bilstm_theano.errors import UserError


@dataclass(frozen=True)
class Reading:
    name: str
    wanted: Wanted
    options: ReadOptions
    like: TextStyle | None  # the training data's style, unless this is the training data
    is_labelled: bool = field(default=True, kw_only=True)  # or it is only to be answered

    @property
    def like_numbers(self) -> NumericStyle | None:
        """How the training data's numbers were read."""
        return self.like.numeric if self.like else None

    @property
    def may_be_numbers(self) -> bool:
        """Whether cells and texts that hold numbers are taken for measurements."""
        if self.like:
            return bool(self.like.numeric and self.like.numeric.rows)
        options, inputs = self.options, self.wanted.inputs
        is_text = options.input_symbols or (options.verbatim and not options.rows)
        return inputs == "series" or (inputs == "sequence" and not is_text)

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.name}: {cause}")


@dataclass(frozen=True)
class DataFile(Reading):
    """A file or a folder. Nothing is read until a format asks."""

    path: Path
    beside: tuple[Path, ...] = ()  # files whose lines run parallel to its own

    @property
    def suffix(self) -> str:
        return plain_suffix(self.path)

    @property
    def is_json(self) -> bool:
        return self.suffix in (".jsonl", ".ndjson", ".json")

    @cached_property
    def entries(self) -> dict[str, Path]:
        """What a folder holds, by name; nothing for a file."""
        return {plain_file_name(path): path for path in visible(self.path)}

    @property
    def sample(self) -> list[str]:
        """The first lines."""
        return self._peeked[0]

    @property
    def lines(self) -> Iterator[str]:
        """All the lines, which can be read once."""
        return self._peeked[1]

    @cached_property
    def filled(self) -> list[str]:
        """The first lines, stripped, without the blank ones."""
        return list(filter(None, map(str.strip, self.sample)))

    def mostly_has(self, pattern: str) -> bool:
        return mostly(map(re.compile(pattern).search, self.filled))

    @cached_property
    def _peeked(self) -> tuple[list[str], Iterator[str]]:
        if self.path.is_dir():
            held = shorten(", ".join(self.entries), 150) or "nothing"
            raise self.error(
                f"this folder has no layout that --task {self.wanted.task} reads, such as seq.in "
                f"or a text file for each class. Name the data inside it; it holds {held}"
            )
        return peek(read_lines(self.path, self.options.encoding, self.is_json))


def visible(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name) if folder.is_dir() else []
    except OSError as error:
        raise UserError(f"{folder}: cannot be read: {error.strerror}") from error
    return [path for path in paths if not path.name.startswith(".")]
