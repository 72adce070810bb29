"""Layers on top of one another."""

from itertools import pairwise

from aesara.tensor import TensorVariable

from bilstm_theano.errors import UserError
from bilstm_theano.recurrent.debuggable import Debuggable
from bilstm_theano.recurrent.layer import Recurrent


class Stack(Debuggable):
    """Each layer reads the output of the one before, with both directions in the input's order."""

    def __init__(self, *layers: Recurrent):
        if not layers:
            raise UserError("a Stack needs at least one layer")
        for lower, upper in pairwise(layers):
            if upper.n_in != lower.n_out:
                raise UserError(f"a layer with n_in={upper.n_in} follows one of {lower.n_out}")
        self.layers = layers
        self.n_in, self.n_out, self.dtype = layers[0].n_in, layers[-1].n_out, layers[0].dtype
        self.params = [param for layer in layers for param in layer.params]

    def __call__(self, seq_x: TensorVariable, mask: TensorVariable | None = None) -> TensorVariable:
        for layer in self.layers:
            seq_x = layer(seq_x, mask)
        return seq_x
