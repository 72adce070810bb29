"""`bilstm-theano train`"""

import argparse
from pathlib import Path

from bilstm_theano.cli.arguments import add_options, given_options
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.terminal import note, printable
from bilstm_theano.training.train_options import (
    OPTION_GROUPS,
    DataOptions,
    RunOptions,
    TrainOptions,
)

EXAMPLE = """\
bilstm-theano train                      # a demo; each --task has one
bilstm-theano train --task tag --train train.conll --dev dev.conll --out runs/ner
bilstm-theano train --task classify --train reviews.csv --out runs/reviews
bilstm-theano train --resume --out runs/ner"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--task TASK] [--train PATH] [--out DIR] [options]"
    add_experiment_options(parser)
    add_options(parser, "the run", RunOptions)


def add_experiment_options(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "task and data", DataOptions)
    add_options(parser, "reading the data (detected unless given)", ReadOptions)
    add_options(parser, "the network (suited to the data unless given)", ModelOptions)
    add_options(parser, "training (suited to the data unless given)", TrainOptions)


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.training.api import run_training

    options = given_options(args, *OPTION_GROUPS)
    if args.train or args.dataset:
        options.setdefault("out", Path("runs", args.dataset or args.task or "tag"))
    outcome = run_training(options)
    if not outcome.is_first_rank:
        return
    if outcome.test:
        print(printable(outcome.test.report), flush=True)
    if samples := outcome.splits.samples:
        for sample, record in zip(samples, outcome.model.predict(samples), strict=True):
            print(f"\n{sample}\n  {record.as_text()}", flush=True)
    if "out" not in options and not args.quiet:
        note("\nThat was a demo on synthetic data. --out DIR keeps its model; --train reads yours.")
