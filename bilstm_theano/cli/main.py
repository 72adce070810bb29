"""The `bilstm-theano` command: choosing a verb."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from bilstm_theano import __version__
from bilstm_theano.cli.process import run_cleanly

# Each is a module here with EXAMPLE, add_arguments(parser) and run(args).
VERBS = {
    "train": "train a tagger, classifier, generator or sequence-to-sequence model",
    "predict": "apply a saved model to text, one result per line",
    "evaluate": "score a saved model on labelled data",
    "export": "write a saved model as ONNX, with a predict.py that needs only ONNX Runtime",
    "score": "score a file of gold and predicted tags, by span or by token",
    "convert": "write what train understands of a file, as JSON Lines or columns",
    "compare": "train a grid of options over seeds or folds, and print a results table",
    "debug": "print the shapes and values of every intermediate variable",
    "check": "test a cell's masking, gradients and fused kernels",
    "trace": "write a page that shows gates and states for a text",
    "gradients": "plot how gradients vanish or explode with distance",
}
EXAMPLE = """\
bilstm-theano train                      # the built-in demo
bilstm-theano train --task tag --train train.conll --out runs/mine
bilstm-theano predict runs/mine texts.txt"""


def main(argv: Sequence[str] | None = None) -> int:
    return run_cleanly(lambda: _parse(list(sys.argv[1:] if argv is None else argv)))


def _parse(argv: list[str]) -> argparse.Namespace:
    """Only the chosen verb's module is imported."""
    if argv and argv[0] in VERBS:
        verb = import_module(f"bilstm_theano.cli.{argv[0]}")
        parser = _parser(f"bilstm-theano {argv[0]}", VERBS[argv[0]], verb.EXAMPLE)
        verb.add_arguments(parser)
        parser.set_defaults(run=verb.run)
        return parser.parse_intermixed_args(argv[1:])
    parser = _parser("bilstm-theano", "recurrent networks on a CPU", EXAMPLE)
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in VERBS.items():
        verbs.add_parser(name, help=summary)
    parser.parse_args(argv)
    parser.print_help()
    parser.exit()


def _parser(command: str, summary: str, example: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=command,
        description=summary[0].upper() + summary[1:] + ".",
        epilog="examples:\n" + "\n".join(f"  {line.strip()}" for line in example.splitlines()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"bilstm-theano {__version__}")
    return parser
