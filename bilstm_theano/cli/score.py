"""`bilstm-theano score`"""

import argparse
import json
from dataclasses import replace
from typing import TYPE_CHECKING

from bilstm_theano.cli.arguments import add_options
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.terminal import printable

if TYPE_CHECKING:
    from bilstm_theano.metrics.scores import Scores

EXAMPLE = """\
bilstm-theano score output.conll
bilstm-theano score output.conll --json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a token on each line, ending in its gold and predicted tags; - is standard input",
    )
    add_score_flags(parser)
    add_options(parser, "input", ReadOptions, only=["encoding"])


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.data.tagging.conlleval import read_predictions
    from bilstm_theano.data.text.decoding import read_lines
    from bilstm_theano.metrics.tags import score_tags

    name = "standard input" if args.file == "-" else args.file
    scores = score_tags(
        *read_predictions(name, read_lines(args.file, args.encoding)), strict=args.strict
    )
    if args.json:  # the same keys for any tags: where each token is scored alone, all four agree
        values = dict.fromkeys(["accuracy", "precision", "recall", "f1"], scores.main)
        scores = replace(scores, values=values | scores.values)
    print_scores(scores, args.json)


def add_score_flags(parser: argparse.ArgumentParser) -> None:
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="the scores as JSON, in fractions")
    output.add_argument(
        "--strict", action="store_true", help="leave out the spans of ill-formed tag sequences"
    )


def print_scores(scores: "Scores", as_json: bool) -> None:
    print(json.dumps(scores.values) if as_json else printable(scores.report))
