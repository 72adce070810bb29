"""`bilstm-theano evaluate`"""

import argparse

from bilstm_theano.cli.arguments import add_options, add_own_cell, given_options
from bilstm_theano.cli.score import add_score_flags, print_scores
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.options import option_names
from bilstm_theano.terminal import note
from bilstm_theano.training.train_options import RunOptions, TrainOptions

EXAMPLE = """\
bilstm-theano evaluate runs/ner test.conll
bilstm-theano evaluate runs/reviews test.csv --json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR FILE [options]"
    parser.add_argument("model", metavar="DIR", help="a model's folder")
    add_own_cell(parser)
    parser.add_argument(
        "file", metavar="FILE", help="labelled data, in any format that train reads"
    )
    add_score_flags(parser)
    names = [name for name in option_names(ReadOptions) if not name.endswith("_symbols")]
    add_options(parser, "reading the data (as in training unless given)", ReadOptions, only=names)
    add_options(parser, "speed", RunOptions, only=["threads"])
    add_options(parser, "arithmetic", TrainOptions, only=["precision"])


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.compiler.runtime.threads import set_threads
    from bilstm_theano.model.model import load

    set_threads(args.threads)
    model = load(args.model, args.cell, precision=args.precision)
    corpus = model.read(args.file, **given_options(args, ReadOptions))
    note(corpus.description)
    print_scores(model.task.evaluate(corpus, strict=args.strict), args.json)
