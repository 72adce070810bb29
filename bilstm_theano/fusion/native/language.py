"""Every name that a generated kernel may use."""

import math
from typing import Any

from bilstm_theano.fusion.native import formulas, machine, products, rows, vector
from bilstm_theano.fusion.target import LANES

_FORMULAS = """exp sigmoid tanh log log1p softplus sqrt absolute sign maximum minimum switch clip
    lt le gt ge eq neq max_of_lanes"""
_BORROWED = {
    math: "inf nan",
    machine: "integers keep_denormals",
    vector: """load load_part load_one store store_part store_one keep_part constant
        wide_zeros add_wide sum_of_lanes""",
    products: "pack multiply_packed multiply",
    rows: "lay_out clear read_states add_to_states sum_rows",
}

NAMES: dict[str, Any] = {
    "LANES": LANES,
    **{name: vector.vectorised(getattr(formulas, name)) for name in _FORMULAS.split()},
    **{name: getattr(module, name) for module in _BORROWED for name in _BORROWED[module].split()},
}
