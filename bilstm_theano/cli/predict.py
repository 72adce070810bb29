"""`bilstm-theano predict`"""

import argparse
import sys
from dataclasses import replace
from functools import partial
from heapq import nsmallest
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bilstm_theano.cli.arguments import add_options, add_own_cell, given_options
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.heads.decode_options import DecodeOptions
from bilstm_theano.options import build
from bilstm_theano.terminal import note, printable
from bilstm_theano.training.train_options import RunOptions, TrainOptions

if TYPE_CHECKING:
    from bilstm_theano.model.predictor import Predictor

EXAMPLE = """\
bilstm-theano predict runs/ner texts.txt --jsonl
bilstm-theano predict runs/reviews rows.csv --input-column text > answered.csv
echo "leave Taipei on Monday" | bilstm-theano predict runs/ner --dictionary cities.txt
echo Russian | bilstm-theano predict runs/names --temperature 0.8 --seed 1"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR [FILE] [options]"
    parser.add_argument("model", metavar="DIR", help="a model's folder")
    add_own_cell(parser)
    add_answering(parser)
    add_options(parser, "arithmetic", TrainOptions, only=["precision"])


def add_answering(parser: argparse.ArgumentParser) -> None:
    """The arguments that an exported folder takes too."""
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        default="-",
        help="one input on each line, a table, or a .npz or .npy file (default: standard input)",
    )
    inputs = parser.add_argument_group("input")
    inputs.add_argument("--pretokenized", action="store_true", help="split lines at spaces only")
    inputs.add_argument("--segmenter", metavar="DIR", help="cut Chinese into words by this model")
    inputs.add_argument(
        "--dictionary", metavar="FILE", help="words or entities that must come out as listed"
    )
    add_options(parser, "reading", ReadOptions, only=["encoding", "input_column", "header"])
    outputs = parser.add_argument_group("output")
    outputs.add_argument("--jsonl", action="store_true", help="a JSON object on each line")
    outputs.add_argument(
        "--least-sure",
        type=int,
        nargs="?",
        const=sys.maxsize,
        metavar="N",
        help="list the least sure answers first, and only N of them if given",
    )
    outputs.add_argument(
        "--line-buffered",
        action="store_true",
        help="answer each line before reading the next, as at a terminal",
    )
    add_options(parser, "choosing the answer", DecodeOptions)
    add_options(parser, "speed", RunOptions, only=["threads"])


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.model.model import load
    from bilstm_theano.model.saving import has_own_cell

    cell, segmenter = args.cell, None
    if args.segmenter and has_own_cell(Path(args.segmenter)):  # --cell is for whichever has one
        segmenter = load(args.segmenter, cell)
        cell = cell if has_own_cell(Path(args.model)) else None
    elif args.segmenter:
        segmenter = load(args.segmenter)
    answer_all(args, load(args.model, cell, precision=args.precision), segmenter)


def answer_all(args: argparse.Namespace, model: "Predictor", segmenter: "Predictor | None") -> None:
    from bilstm_theano.cli.predicting.printing import Printer
    from bilstm_theano.cli.predicting.table_reading import read_table
    from bilstm_theano.compiler.runtime.threads import set_threads
    from bilstm_theano.compiler.runtime.together import map_together
    from bilstm_theano.data.number_arrays import load_arrays
    from bilstm_theano.data.reading import DataFile
    from bilstm_theano.data.text.decoding import read_lines
    from bilstm_theano.inputs.dictionary import Dictionary
    from bilstm_theano.inputs.input import Cutting, as_list
    from bilstm_theano.model import answering

    if args.least_sure is not None and args.least_sure < 1:
        raise UserError(f"--least-sure must be at least 1, not {args.least_sure}")
    set_threads(args.threads)
    cutting = Cutting(
        args.pretokenized, segmenter, Dictionary(args.dictionary) if args.dictionary else None
    )
    task, decoding = model.task, build(DecodeOptions, given_options(args, DecodeOptions))
    task.predict([], cutting, decoding)  # a wrong option is not the fault of line 1

    is_typed = args.file == "-" and sys.stdin.isatty()
    if is_typed:
        note("Type one input on each line; end with Ctrl-D (Ctrl-Z on Windows).")
    size = 1 if is_typed or args.line_buffered else answering.CHUNK_INPUTS
    name = "standard input" if args.file == "-" else args.file
    reading = build(ReadOptions, given_options(args, ReadOptions))
    file, table = DataFile(name, task.wanted, reading, task.style, Path(args.file)), None
    numeric = task.style.numeric
    if numeric and numeric.rows and file.suffix not in (".npy", ".npz"):
        from bilstm_theano.cli.predicting.series import answer_numbers

        if args.least_sure:
            raise UserError("--least-sure needs text, or arrays in a .npz file")
        predict = partial(task.predict, cutting=cutting, decoding=decoding)
        lines = answer_numbers(task, replace(file, is_labelled=False), predict, args.jsonl)
        _write("".join(f"{line}\n" for line in lines))
        return
    if file.suffix in (".npy", ".npz"):
        entries = answering.numbered(as_list(load_arrays(file.path)))
    elif table := read_table(file, model.reading.input_column, size):
        table = table.as_objects() if args.jsonl else table
        entries = table.entries
    else:
        entries = answering.numbered(read_lines(args.file, args.encoding))
    answerer = answering.Answerer(task, name, cutting, decoding)
    printer = Printer(answerer, table, args.jsonl, is_ranked=bool(args.least_sure))

    def answer(chunk: list[answering.Entry]) -> list[tuple[answering.Entry, Any]]:
        try:
            return list(zip(chunk, answerer(chunk), strict=True))
        except UserError as error:
            if not is_typed:
                raise
            note(f"error: {error}")
            return []

    chunks, run_all = answering.chunks(entries, size), map if size == 1 else map_together
    _write(printer.heading())
    if args.least_sure:
        answers = chain.from_iterable(run_all(answer, chunks))
        filled = (pair for pair in answers if pair[1].sureness() is not None)
        _write(printer.lines(nsmallest(args.least_sure, filled, key=lambda x: x[1].sureness())))
    else:
        for text in run_all(lambda chunk: printer.lines(answer(chunk)), chunks):
            _write(text)


def _write(text: str) -> None:
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()
