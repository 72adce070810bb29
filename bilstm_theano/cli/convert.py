"""`bilstm-theano convert`"""

import argparse
import json
import re
import sys
from pathlib import Path

from bilstm_theano.cli.arguments import add_options, given_options
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.errors import UserError
from bilstm_theano.options import build
from bilstm_theano.terminal import note, printable
from bilstm_theano.training.train_options import DataOptions

EXAMPLE = """\
bilstm-theano convert doccano.jsonl --task tag > train.jsonl
bilstm-theano convert brat-folder --task tag --to conll > train.conll"""

# JSON allows these as they are, but terminals obey some and editors end a line at others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [--task TASK] [options]"
    parser.add_argument("files", metavar="FILE", nargs="+", help="data that train reads")
    parser.add_argument(
        "--to", choices=("jsonl", "conll"), default="jsonl", help="what to write (default: jsonl)"
    )
    add_options(parser, "task", DataOptions, only=["task"])
    add_options(parser, "reading the data (detected unless given)", ReadOptions)


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.data import converting
    from bilstm_theano.data.building.builder import build_corpus
    from bilstm_theano.data.examples import Example
    from bilstm_theano.data.read import open_inputs
    from bilstm_theano.tasks.registry import TASKS

    options = build(ReadOptions, given_options(args, ReadOptions))
    written: list[Example] = []
    wanted = TASKS[args.task or "tag"].wanted
    if wanted.inputs in ("running", "series"):
        raise UserError(f"--task {wanted.task} has no separate targets, so nothing to convert")
    inputs = open_inputs(list(map(Path, args.files)), wanted, options)
    corpus = build_corpus(inputs, written)
    note(corpus.description)
    if args.to == "jsonl":
        mark = converting.mark_of(inputs[0][0].options)
        lines = map(_as_json, (record | mark for record in converting.records(corpus, written)))
    elif corpus.tags is None or corpus.tokens is None:
        raise UserError("--to conll writes tokens and their tags, so it needs --task tag and text")
    else:
        if corpus.labels is not None:
            note("Columns have no place for the intents, which are left out.")
        lines = map(printable if sys.stdout.isatty() else str, converting.conll_lines(corpus))
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _as_json(record: object) -> str:
    return _UNSAFE.sub(lambda m: f"\\u{ord(m[0]):04x}", json.dumps(record, ensure_ascii=False))
