"""Options are dataclass fields, so that the command line and Python share one definition."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any


def option(
    default: Any,
    help: str,
    *,
    choices: Sequence[str] | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    metavar: str | None = None,
) -> Any:
    """A field that is also the flag `--its-name`. A default of None is settled from the data."""
    rules = {"choices": choices, "minimum": minimum, "maximum": maximum}
    return field(default=default, metadata={"help": help, "metavar": metavar, **rules})
