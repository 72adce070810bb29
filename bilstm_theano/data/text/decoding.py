"""The one place where bytes become text."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, cast

from bilstm_theano.data.limits import MAX_LINE_LENGTH
from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note

_BLOCK = 65_536
_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
# Many at a time, since each match costs `sub` some 100 bytes.
_PLAIN_LINES = re.compile(rb"^(?:[\t\r -~]*\n){1,1000}", re.MULTILINE)
_LEAST_CONFIDENCE = 0.025  # chardet gives damaged UTF-8 another alphabet at up to 0.02


def read_lines(
    path: str | Path, encoding: str | None = None, as_json: bool = False
) -> Iterator[str]:
    """The lines of a file, or of standard input for "-", without line ends or byte order marks.

    Only LF, CRLF and CR end a line: U+0085 and U+2028 are text. JSON may be all on one line,
    and its offsets may count a byte order mark, so `as_json` lifts the limit and keeps the marks.
    """
    return chain.from_iterable(_read_blocks(path, encoding, as_json))


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """A file's bytes, unpacked if its name ends in .gz, .bz2 or .xz."""
    try:
        unpack = _UNPACKERS.get(path.suffix.lower())
        with unpack(path) if unpack else path.open("rb") as stream:
            yield cast(BinaryIO, stream)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"{path}: cannot be read: {cause}") from error


def plain_file_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in _UNPACKERS else path.name


def plain_suffix(path: Path) -> str:
    """The suffix that tells the format: .csv for both a.CSV and a.csv.gz."""
    return Path(plain_file_name(path)).suffix.lower()


def _read_blocks(path: str | Path, encoding: str | None, as_json: bool) -> Iterator[list[str]]:
    if str(path) == "-":
        stream = _decoder(sys.stdin.buffer, encoding or "utf-8")
        try:
            # Line by line, so that each line is answered as it is typed.
            yield from _split_blocks(stream.readline, "standard input", as_json)
        finally:
            stream.detach()
        return

    with open_bytes(Path(path)) as file:
        source = file if file.seekable() else io.BytesIO(file.read())
        encoding = encoding or _detect_encoding(source.read(), path)
        source.seek(0)
        with _decoder(source, encoding) as stream:
            yield from _split_blocks(stream.read, str(path), as_json)


def _detect_encoding(data: bytes, path: str | Path) -> str:
    # Plain lines are alike in every encoding, and a long English part would outvote the rest.
    telling = _PLAIN_LINES.sub(b"", data)
    if _is_mostly_utf8(telling) or not find_spec("chardet"):  # an exported folder does without
        return "utf-8"
    import chardet

    answer = chardet.detect(telling)
    encoding = answer["encoding"]
    if encoding is None or encoding.lower() in ("ascii", "utf-8", "utf-8-sig"):
        return "utf-8"
    line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
    if answer["confidence"] < _LEAST_CONFIDENCE:
        raise UserError(
            f"{path}, line {line}: this is not UTF-8, and no other encoding fits the file. "
            "Mend the line, or give --encoding"
        )
    note(f"{path}: read as {encoding}, since line {line} is not UTF-8; --encoding chooses another")
    return encoding


def _is_mostly_utf8(data: bytes) -> bool:
    """Other encodings are seldom valid UTF-8, but chardet rules it out for one damaged byte."""
    runs = re.findall(rb"[\x80-\xff]+", data[:_BLOCK])
    n_valid = sum(run.decode(errors="ignore").encode() == run for run in runs)
    return 2 * n_valid >= max(len(runs), 1) and b"\0" not in data[:_BLOCK]  # as UTF-16 has


def _decoder(stream: BinaryIO, encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape")
    except LookupError:
        raise UserError(f"--encoding {encoding} is unknown; try utf-8, gb18030 or big5") from None


def _split_blocks(read: Callable[[int], str], name: str, as_json: bool) -> Iterator[list[str]]:
    done, rest = 0, ""
    try:
        while block := read(max(_BLOCK, len(rest))):
            block.encode()  # This fails just where a byte could not be decoded.
            lines = (rest + (block if as_json else block.replace("\ufeff", ""))).split("\n")
            if not as_json and len(lines[0]) > MAX_LINE_LENGTH:
                raise UserError(
                    f"{name}, line {done + 1}: longer than the limit of "
                    f"{MAX_LINE_LENGTH:,} characters"
                )
            rest = lines.pop()
            done += len(lines)
            yield lines
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeEncodeError) else ""
        line = done + before.count("\n") + 1
        raise UserError(
            f"{name}, line {line}: this is damaged or not text, or needs another --encoding"
        ) from None
    if rest:
        yield [rest]
