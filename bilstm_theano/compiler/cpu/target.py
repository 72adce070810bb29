"""The processor's vector width, and the register tile of a product that suits it."""

import os
import platform
from typing import NamedTuple

import llvmlite.binding as llvm


class Tile(NamedTuple):
    lanes: int  # floats in a vector register
    rows: int
    vectors: int  # rows * vectors accumulators, with a few registers to spare


CPU = llvm.get_host_cpu_name()
FEATURES = llvm.get_host_cpu_features().flatten()
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")

TILES = {
    "avx512": Tile(lanes=16, rows=6, vectors=4),
    "avx2": Tile(lanes=8, rows=6, vectors=2),
    "neon": Tile(lanes=4, rows=6, vectors=4),
    "sse": Tile(lanes=4, rows=4, vectors=2),
}


def _host_tile() -> str:
    features = FEATURES.split(",")
    if not IS_X86:
        return "neon"
    return "avx512" if "+avx512f" in features else "avx2" if "+avx" in features else "sse"


# Any tile runs on any processor, as LLVM splits vectors that are too wide. Tests rely on that.
TILE = TILES[os.environ.get("BILSTM_THEANO_TILE") or _host_tile()]
LANES = TILE.lanes
TILE_ROWS = TILE.rows
PANEL = TILE.lanes * TILE.vectors  # columns of a tile
# Elsewhere int16 saves too little to repay the rounding, or has never been timed.
FASTEST_PRECISION = "int16" if "+avx2" in FEATURES.split(",") else "float32"
MASKS_ARE_FREE = TILES["avx512"] == TILE  # whether part of a vector moves as fast as a whole one
