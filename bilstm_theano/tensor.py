"""Lets `import bilstm_theano.tensor as T` stand for `import theano.tensor as T`."""

import sys

from bilstm_theano.symbolic import tensor

sys.modules[__name__], sys.modules[f"{__name__}.nnet"] = tensor, tensor.nnet
