"""From a kernel's Python source to machine code that runs without Numba."""

from typing import Any

import llvmlite.binding as llvm
import numba

from bilstm_theano.fusion.native.language import NAMES


def object_code(source: str, symbol: str, machine: Any) -> bytes:
    """Compile the function `kernel` that `source` defines, which takes only integers."""
    namespace = {**NAMES, "__name__": __name__}
    exec(source, namespace)
    function = getattr(namespace["kernel"], "definition", namespace["kernel"])
    signature = (numba.int64,) * function.__code__.co_argcount
    compiled = numba.njit(
        signature, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
    )(function)

    module = llvm.parse_assembly(compiled.inspect_llvm(signature))
    entry = compiled.overloads[signature].fndesc.mangled_name
    for definition in [*module.functions, *module.global_variables]:
        if definition.name == entry:
            definition.name = symbol
        elif not definition.is_declaration:
            definition.linkage = "internal"  # Numba's names are unique within one process only
    code: bytes = machine.emit_object(module)
    return code
