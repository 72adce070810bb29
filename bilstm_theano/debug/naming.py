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


def pass_name(old: TensorVariable, new: TensorVariable, name: str) -> None:
    """Show `new` in the place of `old`, which may be the same variable."""
    old.name = None
    new.name, new.tag.rank = name, rank(old)


def state_name(argument: str) -> str:
    """What a step's argument `h_` or `h_tm1` is the previous value of."""
    return argument.removesuffix("_tm1").rstrip("_")


def rank(variable: TensorVariable) -> int:
    """Sorts variables into the order of the code that made them. Aesara numbers each new one."""
    return getattr(variable.tag, "rank", int(variable.auto_name.removeprefix("auto_")))
