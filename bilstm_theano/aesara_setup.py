"""What must happen before `import aesara` for it to work on a current Python."""

import logging
import os
import sys
from types import ModuleType

# blas__ldflags: detecting BLAS needs distutils, which is gone.
# cxx: nothing here needs a C compiler, and Aesara warns where it finds none.
# floatX: otherwise `x * 0.1` in a step turns a float32 state into float64.
# traceback__limit: recording where each variable was made is a third of building a graph.
_FLAGS = "blas__ldflags=,cxx=,floatX=float32,traceback__limit=0"


def prepare() -> None:
    """Set Aesara's flags. The user's own AESARA_FLAGS come last, and so win."""
    own_flags = os.environ.get("AESARA_FLAGS", "")
    if not own_flags.startswith(_FLAGS):  # a child process inherits them
        os.environ["AESARA_FLAGS"] = f"{_FLAGS},{own_flags}"
    logging.getLogger("aesara.tensor.blas").setLevel(logging.ERROR)
    # Scan's Cython loop does not build on 3.12; without the module, scan uses its Python loop.
    sys.modules.setdefault("aesara.scan.scan_perform_ext", None)  # type: ignore[arg-type]
    # This module of message-passing Ops would start MPI in every process where mpi4py is installed.
    sys.modules.setdefault("aesara.tensor.io", ModuleType("aesara.tensor.io"))
