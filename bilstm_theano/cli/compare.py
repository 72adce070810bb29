"""`bilstm-theano compare`"""

import argparse
from typing import Any

from bilstm_theano.cli.arguments import add_options, given_options
from bilstm_theano.cli.train import add_experiment_options
from bilstm_theano.errors import UserError
from bilstm_theano.options import check_choice, check_names, option_types
from bilstm_theano.terminal import note
from bilstm_theano.training.train_options import OPTION_GROUPS, VARIABLE_OPTIONS, RunOptions

EXAMPLE = """\
bilstm-theano compare --grid cell=lstm,gru,rnn --epochs 2     # on the demo's data
bilstm-theano compare --train train.conll --test test.conll --grid peephole=yes,no hidden=64,128
bilstm-theano compare --task classify --train a.csv --grid pooling=max,last --folds 5"""

_TRUTHS = {"yes": True, "no": False, "true": True, "false": False, "on": True, "off": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --grid NAME=A,B [NAME=A,B ...] [--train PATH] [options]"
    group = parser.add_argument_group("the comparison")
    group.add_argument(
        "--grid",
        metavar="NAME=A,B",
        nargs="+",
        action="extend",
        default=[],
        help="an option below and its values; every combination is a row",
    )
    group.add_argument("--seeds", type=int, metavar="N", help="runs for each row (default: 3)")
    group.add_argument("--folds", type=int, metavar="K", help="cross-validate on --train instead")
    group.add_argument("--jobs", type=int, metavar="N", help="runs at once (default: one a core)")
    group.add_argument(
        "--out", metavar="DIR", default="runs/compare", help="for the runs (default: %(default)s)"
    )
    group.add_argument("--metric", metavar="NAME", help="the score to show, such as macro_f1")
    group.add_argument(
        "--table",
        choices=("terminal", "markdown", "csv", "latex"),
        default="terminal",
        help="the style of the table (default: %(default)s)",
    )
    add_experiment_options(parser)
    add_options(parser, "each run", RunOptions, only=["threads", "fuse"])


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.analysis.compare import compare

    grid = dict(map(_axis, args.grid))
    if len(grid) < len(args.grid):
        raise UserError("--grid names an option twice; list its values together, as cell=lstm,gru")
    options = given_options(args, *OPTION_GROUPS)
    comparison = compare(grid, seeds=args.seeds, folds=args.folds, jobs=args.jobs, **options)
    print(comparison.table(args.table, args.metric), flush=True)
    note(comparison.caption())


def _axis(text: str) -> tuple[str, list[Any]]:
    name, _, values = text.partition("=")
    if not values:
        raise UserError(f"--grid takes an option and its values, as cell=lstm,gru, not {text!r}")
    name = name.replace("-", "_")
    check_names([name], VARIABLE_OPTIONS)
    return name, [_value(name, value) for value in values.split(",")]


def _value(name: str, text: str) -> Any:
    kind = next(types[name] for types in map(option_types, OPTION_GROUPS) if name in types)
    if text == "default":
        return None
    if kind is bool:
        check_choice(name, text.lower(), _TRUTHS)
        return _TRUTHS[text.lower()]
    try:
        return kind(text)
    except ValueError:
        raise UserError(f"--grid {name} cannot be {text!r}: it takes numbers") from None
