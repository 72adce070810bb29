"""The `bilstm-theano` command: choosing a verb, and ending cleanly whatever happens."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from bilstm_theano import __version__
from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note

# Each is a module here with EXAMPLE, add_arguments(parser) and run(args).
VERBS = {
    "train": "train a tagger, classifier, generator or sequence-to-sequence model",
    "predict": "apply a saved model to text, one result per line",
    "evaluate": "score a saved model on labelled data",
    "score": "score a file of gold and predicted tags, by span or by token",
    "convert": "write what train understands of a file, as JSON Lines or columns",
    "compare": "train a grid of options over seeds or folds, and print a results table",
    "debug": "print the shapes and values of every intermediate variable",
    "check": "test a cell's masking, gradients and fused kernels",
    "trace": "write a page that shows gates and states for a text",
    "gradients": "plot how gradients vanish or explode with distance",
}
EXAMPLE = """\
bilstm-theano train                      # the built-in demo
bilstm-theano train --task tag --train train.conll --out runs/mine
bilstm-theano predict runs/mine texts.txt"""


def main(argv: Sequence[str] | None = None) -> int:
    _write_utf8()
    _collect_garbage_rarely()
    args = _parse(list(sys.argv[1:] if argv is None else argv))
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C
    try:
        status = args.run(args)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except UserError as error:
        note(f"error: {error}")
        return 1
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except MemoryError:
        note("error: out of memory; try a smaller --batch-size, --hidden or --embedding")
        return 1
    except KeyboardInterrupt:
        note("interrupted")
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def _write_utf8() -> None:
    """Results are the same bytes in any locale."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _collect_garbage_rarely() -> None:
    """Importing Aesara and building graphs make many objects that live to the end."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _parse(argv: list[str]) -> argparse.Namespace:
    """Only the chosen verb's module is imported."""
    if argv and argv[0] in VERBS:
        verb = import_module(f"bilstm_theano.cli.{argv[0]}")
        parser = _parser(f"bilstm-theano {argv[0]}", VERBS[argv[0]], verb.EXAMPLE)
        verb.add_arguments(parser)
        parser.set_defaults(run=verb.run)
        return parser.parse_intermixed_args(argv[1:])
    parser = _parser("bilstm-theano", "recurrent networks on a CPU", EXAMPLE)
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in VERBS.items():
        verbs.add_parser(name, help=summary)
    parser.parse_args(argv)
    parser.print_help()
    parser.exit()


def _parser(command: str, summary: str, example: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=command,
        description=summary[0].upper() + summary[1:] + ".",
        epilog="examples:\n" + "\n".join(f"  {line.strip()}" for line in example.splitlines()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"bilstm-theano {__version__}")
    return parser
