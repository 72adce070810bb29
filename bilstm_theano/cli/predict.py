"""`bilstm-theano predict`"""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bilstm_theano.cli.arguments import add_options, add_own_cell, given_options
from bilstm_theano.errors import UserError
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.terminal import note, printable
from bilstm_theano.training.train_options import RunOptions

if TYPE_CHECKING:
    from bilstm_theano.heads.head import Record
    from bilstm_theano.model.model import Model

EXAMPLE = """\
bilstm-theano predict runs/ner texts.txt --jsonl
echo "leave Taipei on Monday" | bilstm-theano predict runs/ner
echo Russian | bilstm-theano predict runs/names --temperature 0.8 --seed 1"""

# Enough lines to fill batches of like length, and few enough to keep memory flat.
_CHUNK_LINES, _CHUNK_CHARACTERS = 1024, 250_000
_LABELLED_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".conll", ".conllu")
_LINE_BREAKS = "\n\r\x85\u2028\u2029"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR [FILE] [options]"
    parser.add_argument("model", metavar="DIR", help="a model's folder")
    add_own_cell(parser)
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        default="-",
        help="one input on each line, or arrays in a .npz or .npy file (default: standard input)",
    )
    inputs = parser.add_argument_group("input")
    inputs.add_argument("--pretokenized", action="store_true", help="split lines at spaces only")
    inputs.add_argument("--segmenter", metavar="DIR", help="cut Chinese into words by this model")
    inputs.add_argument("--encoding", metavar="NAME", help="the text encoding, such as gbk")
    outputs = parser.add_argument_group("output")
    outputs.add_argument("--jsonl", action="store_true", help="a JSON object on each line")
    outputs.add_argument(
        "--line-buffered",
        action="store_true",
        help="answer each line before reading the next, as at a terminal",
    )
    add_options(parser, "choosing the answer", DecodeOptions)
    add_options(parser, "speed", RunOptions, only=["threads"])


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.data.numbers import load_arrays
    from bilstm_theano.data.text.lines import plain_suffix, read_lines
    from bilstm_theano.fusion.threads import set_threads
    from bilstm_theano.fusion.together import map_together
    from bilstm_theano.model.model import load

    set_threads(args.threads)
    model = load(args.model, args.cell)
    options = given_options(args, DecodeOptions)
    options["pretokenized"] = args.pretokenized
    options["segmenter"] = load(args.segmenter) if args.segmenter else None
    model.predict([], **options)  # a wrong option is not the fault of line 1

    suffix = plain_suffix(Path(args.file))
    if suffix in (".npy", ".npz"):
        _write(_as_lines(model.predict(load_arrays(Path(args.file)), **options), args.jsonl))
        return
    if suffix in _LABELLED_SUFFIXES:
        note(
            f"{args.file}: predict takes each whole line as one input, any header and labels "
            "included; evaluate reads labelled data"
        )
    is_typed = args.file == "-" and sys.stdin.isatty()
    if is_typed:
        note("Type one input on each line; end with Ctrl-D (Ctrl-Z on Windows).")
    is_one_by_one = is_typed or args.line_buffered
    chunks = _chunks(read_lines(args.file, args.encoding), 1 if is_one_by_one else _CHUNK_LINES)

    def answer(chunk: tuple[int, list[str]]) -> str:
        done, lines = chunk
        # Each chunk samples afresh, or equal conditions would get equal outputs.
        seeded: dict[str, Any] = options | {"seed": (args.seed or 0) + (done << 32)}
        try:
            return _as_lines(model.predict(lines, **seeded), args.jsonl)
        except UserError as error:
            if not is_typed:
                name = "standard input" if args.file == "-" else args.file
                number = done + 1 + _first_refused(model, lines, seeded)
                raise UserError(f"{name}, line {number}: {error}") from None
            note(f"error: {error}")
            return ""

    for text in map(answer, chunks) if is_one_by_one else map_together(answer, chunks):
        _write(text)


def _chunks(lines: Iterable[str], size: int) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of lines before it."""
    done, chunk, characters = 0, [], 0
    for line in lines:
        chunk.append(line)
        characters += len(line)
        if len(chunk) == size or characters >= _CHUNK_CHARACTERS:
            yield done, chunk
            done, chunk, characters = done + len(chunk), [], 0
    if chunk:
        yield done, chunk


def _first_refused(model: "Model", lines: list[str], options: dict[str, Any]) -> int:
    """The index of the line that made `predict` refuse these lines, by halving."""
    if len(lines) == 1:
        return 0
    half = len(lines) // 2
    try:
        model.predict(lines[:half], **options)
    except UserError:
        return _first_refused(model, lines[:half], options)
    return half + _first_refused(model, lines[half:], options)


def _as_lines(records: Sequence["Record"], as_json: bool) -> str:
    """Exactly one line for each record, whatever its text holds."""
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    lines = [encode(record.as_dict()) if as_json else record.as_text() for record in records]
    everything = "".join(lines)
    for character in _LINE_BREAKS:
        if character in everything:
            harmless = f"\\u{ord(character):04x}" if as_json else " "
            lines = [line.replace(character, harmless) for line in lines]
    return "\n".join([*lines, ""])


def _write(text: str) -> None:
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()
