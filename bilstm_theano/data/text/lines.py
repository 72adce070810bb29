"""The one place where bytes become text."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from bilstm_theano.data.limits import MAX_LINE_LENGTH
from bilstm_theano.errors import UserError

_BLOCK = 65_536


def read_lines(path: str | Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, or of standard input for "-", without line ends or byte order marks.

    Only LF, CRLF and CR end a line: U+0085 and U+2028 are text.
    """
    return chain.from_iterable(_read_blocks(path, encoding))


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """A file's bytes, through gzip if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield cast(BinaryIO, stream)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{path}: cannot be read: {cause}") from error


def plain_suffix(path: Path) -> str:
    """The suffix that tells the format: .csv for both a.CSV and a.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_blocks(path: str | Path, encoding: str | None) -> Iterator[list[str]]:
    if str(path) == "-":
        stream = _decoder(sys.stdin.buffer, encoding or "utf-8")
        try:
            # Line by line, so that each line is answered as it is typed.
            yield from _split_blocks(stream.readline, "standard input")
        finally:
            stream.detach()
        return

    with open_bytes(Path(path)) as file:
        source = file if file.seekable() else io.BytesIO(file.read())
        encoding = encoding or _detect_encoding(source.read(), path)
        source.seek(0)
        with _decoder(source, encoding) as stream:
            yield from _split_blocks(stream.read, str(path))


def _detect_encoding(data: bytes, path: str | Path) -> str:
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data))["encoding"] if data else "utf-8"
    if encoding is None:
        raise UserError(
            f"{path}: this is not text. Save a spreadsheet as CSV and unpack an archive; "
            "if it is text, give --encoding"
        )
    return encoding


def _decoder(stream: BinaryIO, encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(stream, encoding=encoding)
    except LookupError:
        raise UserError(f"--encoding {encoding} is unknown; try utf-8, gb18030 or big5") from None


def _split_blocks(read: Callable[[int], str], name: str) -> Iterator[list[str]]:
    done, rest = 0, ""
    try:
        while block := read(_BLOCK):
            lines = (rest + block.replace("\ufeff", "")).split("\n")
            if len(lines[0]) > MAX_LINE_LENGTH:
                raise UserError(
                    f"{name}, line {done + 1}: longer than the limit of "
                    f"{MAX_LINE_LENGTH:,} characters"
                )
            rest = lines.pop()
            done += len(lines)
            yield lines
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = done + before.count(b"\n") + 1
        raise UserError(
            f"{name}, line {line}: {error}; give the right encoding with --encoding"
        ) from None
    if rest:
        yield [rest]
