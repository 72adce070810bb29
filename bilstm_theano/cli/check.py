"""`bilstm-theano check`."""

import argparse

from bilstm_theano.cell_names import BUILT_IN
from bilstm_theano.cli.inspecting import add_model_arguments, given_inputs, load_model

EXAMPLE = """\
bilstm-theano check
bilstm-theano check --cell cells.py:mingru
bilstm-theano check runs/tag"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, "the built-in cells are checked")


def run(args: argparse.Namespace) -> int:
    from bilstm_theano.analysis.check import Report, check
    from bilstm_theano.recurrent.finding import built_in_cell, own_cell
    from bilstm_theano.recurrent.layer import Recurrent

    if (model := load_model(args)) is not None:
        return 0 if check(model, inputs=given_inputs(args) or None) else 1
    if own := own_cell(args.cell):
        return 0 if check(own) else 1
    reports: list[Report] = []
    for name in [args.cell] if args.cell else BUILT_IN:
        print("\n" * bool(reports) + f"Bi{name.upper()}")
        layer = Recurrent(built_in_cell(name), 5, 7, bidirectional=True, initialize_range=0.5)
        reports.append(check(layer))
    return 0 if all(reports) else 1
