"""The arguments that debug, check, trace and gradients share."""

import argparse
from pathlib import Path
from typing import Any

from bilstm_theano.cell_names import CHOICES
from bilstm_theano.cli.arguments import add_own_cell
from bilstm_theano.errors import UserError


def add_model_arguments(parser: argparse.ArgumentParser, without_one: str | None) -> None:
    """`without_one` says what the command does if it is given no model. If None, it needs one."""
    group = parser.add_argument_group("model and input")
    if without_one is None:
        group.add_argument("folder", metavar="DIR", help="a saved model")
        add_own_cell(parser)
    else:
        help = f"a saved model; without one, {without_one}"
        group.add_argument("folder", metavar="DIR", nargs="?", help=help)
        group.add_argument("--cell", help=f"{CHOICES}, which a model trained with it needs again")
    group.add_argument(
        "--text", action="append", default=[], help="an input: a text, or a condition for generate"
    )
    group.add_argument(
        "--array",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="an input as a .npy file: features (T, n_in), or a condition vector",
    )


def load_model(args: argparse.Namespace) -> Any:
    """The model, or None if none was named."""
    if args.folder is None:
        if args.text or args.array:
            raise UserError("--text and --array need the folder of a saved model")
        return None
    from bilstm_theano.model.model import load

    return load(args.folder, args.cell)


def given_inputs(args: argparse.Namespace) -> list[Any]:
    from bilstm_theano.data.number_arrays import load_arrays

    arrays = [load_arrays(path) for path in args.array]
    for path, array in zip(args.array, arrays, strict=True):
        if isinstance(array, dict) or not array.ndim:
            raise UserError(f"{path}: --array takes one input, saved with numpy.save")
    return [*args.text, *arrays]


def one_input(args: argparse.Namespace) -> Any:
    inputs = given_inputs(args)
    if len(inputs) != 1:
        raise UserError('give one input, with --text "..." or --array FILE')
    return inputs[0]
