"""`bilstm-theano trace`."""

import argparse
from pathlib import Path

from bilstm_theano.cli.inspecting import add_model_arguments, load_model, one_input
from bilstm_theano.terminal import note

EXAMPLE = """\
bilstm-theano trace runs/tag --text "leave Taipei on Monday"
bilstm-theano trace runs/seq2seq --text 2048 --out 2048.html"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, None)
    parser.add_argument(
        "--out", type=Path, default="trace.html", metavar="FILE", help="default: %(default)s"
    )


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.analysis.trace import trace

    given = one_input(args)
    trace(load_model(args), given).save(args.out)
    note(f"wrote {args.out}; open it in a browser")
