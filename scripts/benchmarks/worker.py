"""One side of the benchmarks. Each line `["module.function", arguments]` gets a time in reply."""

import json
import sys
from importlib import import_module

if sys.argv[1] == "peer":
    import torch

    torch.set_flush_denormal(True)

for line in sys.stdin:
    name, arguments = json.loads(line)
    module, function = name.split(".")
    print(json.dumps(getattr(import_module(module), function)(**arguments)), flush=True)
