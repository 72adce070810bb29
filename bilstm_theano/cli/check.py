"""`bilstm-theano check`."""

import argparse

from bilstm_theano.cli.inspecting import add_model_arguments, given_inputs, load_model
from bilstm_theano.errors import UserError

EXAMPLE = """\
bilstm-theano check
bilstm-theano check --cell gru
bilstm-theano check runs/tag"""
_CELLS = ("lstm", "gru", "rnn")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, "the built-in cells are checked")
    parser.add_argument("--cell", choices=_CELLS, help="check only this built-in cell")


def run(args: argparse.Namespace) -> int:
    from bilstm_theano.analysis.check import Report, check
    from bilstm_theano.analysis.walkthrough import LAYERS

    if (model := load_model(args)) is not None:
        if args.cell:
            raise UserError("--cell picks a built-in cell; a saved model has its own")
        return 0 if check(model, inputs=given_inputs(args) or None) else 1
    reports: list[Report] = []
    for cell in [args.cell] if args.cell else _CELLS:
        print(f"\n{LAYERS[cell].__name__}" if reports else LAYERS[cell].__name__)
        reports.append(check(LAYERS[cell](n_in=5, n_h=7, initialize_range=0.5)))
    return 0 if all(reports) else 1
