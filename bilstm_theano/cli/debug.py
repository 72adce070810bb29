"""`bilstm-theano debug`."""

import argparse

from bilstm_theano.cli.inspecting import add_model_arguments, given_inputs, load_model
from bilstm_theano.terminal import note, printable

EXAMPLE = """\
bilstm-theano debug
bilstm-theano debug runs/tag --text "leave Taipei on Monday"
bilstm-theano debug runs/tag --text "leave Taipei" --names forward.f,logits --values"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, "a tiny padded batch goes through one layer")
    shown = parser.add_argument_group("what to show")
    shown.add_argument(
        "--names",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="only these variables: whole names, last parts such as h, or patterns with *",
    )
    shown.add_argument("--values", action="store_true", help="list the values too")
    shown.add_argument("--gradients", action="store_true", help="add the gradients of the loss")
    instead = shown.add_mutually_exclusive_group()
    instead.add_argument("--graph", action="store_true", help="print the symbolic graph instead")
    instead.add_argument("--kernels", action="store_true", help="print the kernels' source instead")


def run(args: argparse.Namespace) -> None:
    from bilstm_theano.analysis import walkthrough
    from bilstm_theano.analysis.probed_input import example_batch, random_inputs

    model = load_model(args)
    shown = {"names": args.names, "values": args.values, "gradients": args.gradients}
    if model is None:
        layer = walkthrough.tiny_layer(args.cell or "lstm")
        debug = layer.debug_function(batch_first=True, **shown)
    else:
        debug = model.debug_function(**shown).of_arrays

    if args.graph or args.kernels:
        print(printable(debug.graph_text() if args.graph else debug.kernel_source()))
    elif model is None:
        print(walkthrough.INTRODUCTION)
        values = debug(**walkthrough.tiny_batch())
        if not args.names and not args.values:
            print(f"\n{walkthrough.lessons(layer, values)}")
    else:
        if not (inputs := given_inputs(args)):
            note('these are random inputs; give your own with --text "..."')
        batch, records = example_batch(model.task, inputs or random_inputs(model.task))
        for row, record in enumerate(records):
            print(printable(f"row {row}: {record.as_text()}"))
        print("The loss takes these predictions as its targets.\n")
        debug(**batch)
