"""`bilstm-theano export`"""

import argparse
from pathlib import Path

from bilstm_theano.cli.arguments import add_own_cell
from bilstm_theano.terminal import note

EXAMPLE = """\
bilstm-theano export runs/ner --out ner-onnx
python ner-onnx/predict.py < texts.txt"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="DIR", help="a model's folder")
    add_own_cell(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="a new folder")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export")


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.export.writing import export
    from bilstm_theano.model.model import load

    model = load(args.model, args.cell, precision="float32")  # as ONNX Runtime computes
    n_checked = export(model, args.out, args.overwrite)
    note(f"wrote {args.out}, whose predict.py agrees with the model on {n_checked} random inputs")
