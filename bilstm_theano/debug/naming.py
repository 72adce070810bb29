"""Marking the variables that debug functions show."""

from aesara.tensor import TensorVariable


def watch(**variables: TensorVariable) -> None:
    """Name intermediates, inside a step or outside: `watch(i=i, f=f)`."""
    for name, variable in variables.items():
        variable.name = name
        variable.tag.rank = rank(variable)  # scan copies a step's variables, tags included


def named(
    variable: TensorVariable, name: str, axes: str, mask: TensorVariable | None = None
) -> TensorVariable:
    """Name a variable and its axes ("T B n_h"). `mask` marks the real part of its leading axes."""
    watch(**{name: variable})
    variable.tag.axes = tuple(axes.split())
    variable.tag.mask = mask
    return variable


def pass_name(old: TensorVariable, new: TensorVariable) -> TensorVariable:
    """Show `new` in the place of `old`."""
    new.name, old.name = old.name, None
    new.tag.rank = rank(old)
    return new


def rank(variable: TensorVariable) -> int:
    """Sorts variables into the order of the code that made them. Aesara numbers each new one."""
    return getattr(variable.tag, "rank", int(variable.auto_name.removeprefix("auto_")))
