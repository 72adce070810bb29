"""Marking the variables that debug functions show."""

from aesara.tensor import TensorVariable


def watch(**variables: TensorVariable) -> None:
    """Name intermediates, inside a step or outside: `watch(i=i, f=f)`."""
    for name, variable in variables.items():
        variable.name = name


def named(
    variable: TensorVariable, name: str, axes: str, mask: TensorVariable | None = None
) -> TensorVariable:
    """Name a variable and its axes ("T B n_h"). `mask` marks the real part of its leading axes."""
    variable.name = name
    variable.tag.axes = tuple(axes.split())
    variable.tag.mask = mask
    return variable
