"""What a model keeps of how its numbers were read."""

from dataclasses import dataclass
from typing import Literal

BETWEEN_IDS = " | "  # where several columns name a series


@dataclass(frozen=True)
class Clock:
    """How a time column is written, and how far apart its rows are."""

    format: str  # for strptime; or "iso", "quarter" or "number"
    unit: Literal["seconds", "weekdays", "months", "numbers", "rows"]  # rows, if it is irregular
    step: float


@dataclass(frozen=True)
class NumericStyle:
    """So that any other file is read alike. Data without a header has no names."""

    inputs: tuple[str, ...] = ()  # in the order in which the model reads them
    targets: tuple[str, ...] = ()
    id: str | None = None
    time: tuple[str, ...] = ()  # several, as for a date beside a time of day
    clock: Clock | None = None
    rows: Literal["series", "frames"] | None = "series"  # what a table's row is; None for text
    each_position: bool = False  # has a target, rather than the whole sequence
    window: int = 0  # frames that are read at once; 0 is a whole sequence
    horizon: int = 0
    season: int = 1
    several: bool = False  # series were learnt from, not one
    blended: bool = False  # the network's forecast with a ridge regression's
    forecast: tuple[int, ...] = ()  # which of the inputs


def window_edges(length: int, window: int) -> list[int]:
    """Where a recording is cut. A remainder of less than half a window joins the last one."""
    return [*range(0, max(length - window // 2, 1), window), length]
