"""Running a command, and ending cleanly whatever happens."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable

from bilstm_theano.errors import UserError
from bilstm_theano.terminal import note


def run_cleanly(parse: Callable[[], argparse.Namespace]) -> int:
    """Calls the arguments' `run`, and gives the exit status."""
    _write_utf8()
    _collect_garbage_rarely()
    args = parse()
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
