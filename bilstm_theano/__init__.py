"""Recurrent networks on a CPU, written as Theano's scan and run as fused kernels."""

import lazy_loader

from bilstm_theano import aesara_setup

__version__ = "0.2.0"

aesara_setup.prepare()

# Importing Aesara takes a second, so each name in __init__.pyi loads when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
