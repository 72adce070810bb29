"""The predict.py of an exported folder: `bilstm-theano predict --jsonl`, on ONNX Runtime."""

import argparse
from pathlib import Path

from bilstm_theano.cli import predict
from bilstm_theano.cli.process import run_cleanly
from bilstm_theano.errors import UserError
from bilstm_theano.export.loading import load


def main(folder: Path) -> int:
    parser = argparse.ArgumentParser(description="Apply the exported model.", allow_abbrev=False)
    predict.add_answering(parser)
    text = "print what `bilstm-theano predict` does without --jsonl, such as a table for a table"
    parser.add_argument("--no-jsonl", dest="jsonl", action="store_false", help=text)
    parser.set_defaults(model=folder, jsonl=True, run=_run)
    return run_cleanly(parser.parse_intermixed_args)


def _run(args: argparse.Namespace) -> None:
    try:
        predict.answer_all(args, load(args.model), load(args.segmenter) if args.segmenter else None)
    except ModuleNotFoundError as error:
        raise UserError(f"this input needs: pip install {error.name}") from None
