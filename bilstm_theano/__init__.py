"""Recurrent networks on a CPU, written as Theano's scan and run as fused kernels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bilstm_theano import aesara_setup

__version__ = "0.1.0"

aesara_setup.prepare()

if TYPE_CHECKING:
    from bilstm_theano.analysis.check import check
    from bilstm_theano.analysis.compare import compare
    from bilstm_theano.analysis.trace import trace
    from bilstm_theano.debug.function import debug_function
    from bilstm_theano.debug.naming import named, watch
    from bilstm_theano.errors import UserError
    from bilstm_theano.fusion.function import function
    from bilstm_theano.fusion.fuse import fuse, kernel_source, unfused
    from bilstm_theano.fusion.threads import set_threads
    from bilstm_theano.recurrent.cell import Cell
    from bilstm_theano.recurrent.gru import GRU, BiGRU
    from bilstm_theano.recurrent.layer import Recurrent
    from bilstm_theano.recurrent.lstm import LSTM, BiLSTM
    from bilstm_theano.recurrent.rnn import RNN, BiRNN
    from bilstm_theano.recurrent.stack import Stack
    from bilstm_theano.symbolic import grad, scan, shared, tensor
    from bilstm_theano.tasks.records import Classified, Generated, Segmented, Span, Tagged
    from bilstm_theano.training.api import train
    from bilstm_theano.training.model import Model, load

# Importing Aesara takes a second, so each name loads when it is first used.
_NAMES_BY_MODULE = {
    ".tasks.records": ["Classified", "Generated", "Segmented", "Span", "Tagged"],
    ".symbolic": ["grad", "scan", "shared", "tensor"],
    ".analysis.check": ["check"],
    ".analysis.compare": ["compare"],
    ".analysis.trace": ["trace"],
    ".debug.function": ["debug_function"],
    ".debug.naming": ["named", "watch"],
    ".errors": ["UserError"],
    ".fusion.function": ["function"],
    ".fusion.fuse": ["fuse", "kernel_source", "unfused"],
    ".fusion.threads": ["set_threads"],
    ".recurrent.cell": ["Cell"],
    ".recurrent.gru": ["GRU", "BiGRU"],
    ".recurrent.layer": ["Recurrent"],
    ".recurrent.lstm": ["LSTM", "BiLSTM"],
    ".recurrent.rnn": ["RNN", "BiRNN"],
    ".recurrent.stack": ["Stack"],
    ".training.api": ["train"],
    ".training.model": ["Model", "load"],
}

__all__ = [
    "GRU",
    "LSTM",
    "RNN",
    "BiGRU",
    "BiLSTM",
    "BiRNN",
    "Cell",
    "Classified",
    "Generated",
    "Model",
    "Recurrent",
    "Segmented",
    "Span",
    "Stack",
    "Tagged",
    "UserError",
    "check",
    "compare",
    "debug_function",
    "function",
    "fuse",
    "grad",
    "kernel_source",
    "load",
    "named",
    "scan",
    "set_threads",
    "shared",
    "tensor",
    "trace",
    "train",
    "unfused",
    "watch",
]


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
