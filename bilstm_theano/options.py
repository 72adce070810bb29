"""Options are dataclass fields, so that the command line and Python share one definition."""

import math
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import Field, field, fields
from difflib import get_close_matches
from functools import cache
from numbers import Integral, Real
from typing import Any, TypeVar, get_args, get_type_hints

from bilstm_theano.errors import UserError

Options = TypeVar("Options")

_KINDS: dict[type, tuple[Any, str]] = {
    bool: (bool, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: ((str, os.PathLike), "text"),
}


def option(
    default: Any,
    help: str,
    *,
    choices: Sequence[str] | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    metavar: str | None = None,
    needs: str | None = None,  # what a task must have for the option to mean anything
) -> Any:
    """A field that is also the flag `--its-name`. A default of None is settled from the data."""
    rules = {"choices": choices, "minimum": minimum, "maximum": maximum, "needs": needs}
    return field(default=default, metadata={"help": help, "metavar": metavar, **rules})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option_names(*groups: Any) -> list[str]:
    return [item.name for group in groups for item in fields(group)]


@cache
def option_types(group: Any) -> dict[str, type]:
    """Each option's type, `int | None` counting as int."""
    hints = get_type_hints(group)
    return {
        item.name: (get_args(hints[item.name]) or [hints[item.name]])[0] for item in fields(group)
    }


def build(group: type[Options], values: Mapping[str, Any]) -> Options:
    """A group of options from those of `values` that belong to it, each one checked."""
    types = option_types(group)  # type: ignore[arg-type]
    checked = {
        item.name: _checked(item, types[item.name], values[item.name])
        for item in fields(group)  # type: ignore[arg-type]
        if values.get(item.name) is not None
    }
    return group(**checked)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise UserError(f"{flag(name)} cannot be {value!r}: choose from {', '.join(choices)}")


def check_names(names: Collection[str], known: Collection[str]) -> None:
    """Refuse a misspelt option, suggesting the nearest one."""
    for name in names:
        if name not in known:
            nearest = get_close_matches(name, known, n=1)
            advice = f"did you mean {nearest[0]}?" if nearest else f"there are {', '.join(known)}"
            raise UserError(f"there is no option {name!r}; {advice}")


def _checked(item: Field, kind: type, value: Any) -> Any:
    name, rules = flag(item.name), item.metadata
    if rules["choices"]:
        check_choice(item.name, value, rules["choices"])
    accepted, wording = _KINDS[kind]
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise UserError(f"{name} must be {wording}, not {value!r}")
    value = kind(value)  # NumPy scalars and paths become what JSON can hold
    if kind is float and not math.isfinite(value):
        raise UserError(f"{name} must be finite, not {value}")
    if rules["minimum"] is not None and value < rules["minimum"]:
        raise UserError(f"{name} must be at least {rules['minimum']}, not {value}")
    if rules["maximum"] is not None and value > rules["maximum"]:
        raise UserError(f"{name} must be at most {rules['maximum']}, not {value}")
    return value
