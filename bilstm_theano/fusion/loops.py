"""Source for one vectorised pass along a row, in scans and around them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bilstm_theano.fusion.values import ELEMENTWISE, REDUCTIONS, Value, in_order

# What fills the lanes past a row's end, the running total's start, and how it takes in a vector.
_REDUCING = {
    "sum": ("constant(0.0)", "wide_zeros()", "add_wide"),
    "max": ("constant(-inf)", "constant(-inf)", "maximum"),
}


@dataclass(frozen=True)
class Place:
    """Where the current row of a value lies."""

    address: str
    is_padded: bool = False  # whole vectors may be read and written past the width
    accumulates: bool = False  # a store adds to what is there


def indented(lines: Sequence[str]) -> list[str]:
    return ["    " + line for line in lines]


def row_source(
    stores: Sequence[tuple[Value, Place]], place_of: Callable[[Value], Place | None], width: str
) -> list[str]:
    """Compute values and store them. `place_of` knows those that are read instead."""
    before: list[str] = []  # single numbers, in every lane
    along: list[str] = []
    after: list[str] = []
    names: dict[Value, str] = {}

    def is_read(value: Value) -> bool:
        return place_of(value) is not None

    def name_of(value: Value) -> str:
        if value not in names:
            place = place_of(value)
            assert place is not None
            define(value, _load(value, place))
        return names[value]

    def define(value: Value, expression: str) -> None:
        names[value] = f"v{len(names)}"
        (along if value.width else before).append(f"{names[value]} = {expression}")

    for value in in_order([value for value, _ in stores], is_read):
        args = [name_of(argument) for argument in value.args]
        if value.op == "constant":
            define(value, f"constant({value.data!r})")
        elif value.op in REDUCTIONS:
            neutral, start, combine = _REDUCING[value.op]
            names[value], total = f"v{len(names)}", f"total{len(names)}"
            before.append(f"{total} = {start}")
            along.append(
                f"{total} = {combine}({total}, keep_part({args[0]}, {width} - j, {neutral}))"
            )
            after.append(f"{names[value]} = {value.op}_of_lanes({total})")
        elif value.op in ELEMENTWISE:
            define(value, ELEMENTWISE[value.op][1].format(*args))
        else:  # spread or stop
            names[value] = args[0]

    # Every load comes before the first store, so a result may overwrite an input.
    for value, place, name in [(value, place, name_of(value)) for value, place in stores]:
        stored = f"{_load(value, place)} + {name}" if place.accumulates else name
        (along if value.width else after).append(_store(value, place, stored))
    along = [line.replace("{width}", width) for line in along]
    return [
        *before,
        *([f"for j in range(0, {width}, LANES):"] if along else []),
        *indented(along),
        *after,
    ]


def _load(value: Value, place: Place) -> str:
    if value.width is None:
        return f"load_one({place.address})"
    if place.is_padded:
        return f"load({place.address} + j)"
    return f"load_part({place.address} + j, {{width}} - j)"


def _store(value: Value, place: Place, name: str) -> str:
    if value.width is None:
        return f"store_one({place.address}, {name})"
    if place.is_padded:
        return f"store({place.address} + j, {name})"
    return f"store_part({place.address} + j, {name}, {{width}} - j)"
