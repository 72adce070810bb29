"""`bilstm-theano gradients`."""

import argparse
import math
from pathlib import Path

from bilstm_theano.cli.inspecting import add_model_arguments, load_model, one_input
from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note

EXAMPLE = """\
bilstm-theano gradients
bilstm-theano gradients --scales 0.9 1.1 --gate-bias 0 --length 100
bilstm-theano gradients runs/tag --text "leave Taipei on Monday" --at 1"""
_LONGEST = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, "an untrained RNN, GRU and LSTM are compared")
    plot = parser.add_argument_group("the plot")
    plot.add_argument(
        "--scales",
        type=float,
        nargs="+",
        metavar="X",
        help="scales of the recurrent weights, a curve each (default: 0.5 1 2 4; a model: 0.5 1 2)",
    )
    plot.add_argument(
        "--out", type=Path, default="gradients.png", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument_group("with a model").add_argument(
        "--at",
        type=int,
        metavar="STEP",
        help="the tag or output symbol whose loss to follow, from 0 "
        "(default: the middle tag, or the last symbol)",
    )
    cells = parser.add_argument_group("without a model")
    cells.add_argument("--length", type=int, default=60, metavar="N", help="default: %(default)s")
    cells.add_argument(
        "--gate-bias",
        type=float,
        default=2.0,
        metavar="X",
        help="how far the gates lean towards keeping the state (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"--out must end in .png, .pdf or .svg, not {args.out.name}")
    if not 1 <= args.length <= _LONGEST:
        raise UserError(f"--length must be from 1 to {_LONGEST:,}, not {args.length}")
    if not all(map(math.isfinite, [args.gate_bias, *(args.scales or [])])):
        raise UserError("--scales and --gate-bias must be finite")
    if args.at is not None and args.folder is None:
        raise UserError("--at needs the folder of a saved model")
    from bilstm_theano.analysis import gradient_flow

    if (model := load_model(args)) is None:
        flows = gradient_flow.flow_in_cells(args.scales, args.length, args.gate_bias, args.cell)
    else:
        flows = gradient_flow.flow_in_model(model, one_input(args), args.scales, args.at)
    print("The norm of dLoss/dh at each step, by the scale of the recurrent weights U.\n")
    print(gradient_flow.flow_table(flows))
    gradient_flow.plot_flows(flows, args.out)
    note(f"wrote {args.out}")
