"""What a debug function returns: arrays by name, which know their axes and real positions."""

import numpy as np

from bilstm_theano import notebook, terminal

_NOT_FINITE: dict[str, np.ufunc] = {"NaN": np.isnan, "inf": np.isinf}


class Values(dict[str, np.ndarray]):
    def __init__(self) -> None:
        super().__init__()
        self.axes: dict[str, tuple[str, ...]] = {}  # "" where an axis has no name
        self.masks: dict[str, np.ndarray] = {}  # over the leading axes; True where real

    def __repr__(self) -> str:
        return f"<arrays by name: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        return notebook.block(notebook.table(*self._table()))

    def add(
        self, name: str, array: np.ndarray, axes: tuple[str, ...], mask: np.ndarray | None
    ) -> None:
        self[name] = array
        self.axes[name] = (*axes, *[""] * array.ndim)[: array.ndim]
        # A mask inferred from a hand-written scan is only a guess until its values are seen.
        fits = mask is not None and mask.shape == array.shape[: mask.ndim]
        if mask is not None and fits and np.isin(mask, (0, 1)).all():
            self.masks[name] = mask.astype(bool)

    def real(self, name: str) -> np.ndarray:
        """The array without its padding. The masked axes become one."""
        return self[name][self.masks[name]] if name in self.masks else self[name]

    def of_row(self, name: str, row: int) -> np.ndarray:
        """One sentence of the batch, without its padding."""
        axis = self.axes[name].index("B")
        array, mask = self[name].take(row, axis), self.masks.get(name)
        if mask is None:
            return array
        return array[mask.take(row, axis) if axis < mask.ndim else mask]

    def table(self) -> str:
        """One line a variable, with statistics over its real positions."""
        return terminal.table(*self._table())

    def _table(self) -> terminal.ReportTable:
        rows = [
            [name, self._shape(name), array.dtype, *self._statistics(name), self._flags(name)]
            for name, array in self.items()
        ]
        flagged = any(row[-1] for row in rows)
        header = ["name", "shape", "dtype", "min", "mean", "max", "not finite" if flagged else ""]
        return terminal.ReportTable(header, rows, left_columns=3)

    def listing(self, name: str) -> str:
        """The values themselves. A sequence is listed sentence by sentence, a line a step."""
        array, axes = self[name], self.axes[name]
        title = terminal.printable(f"{name}  {self._shape(name)}")
        if array.ndim != 3 or "B" not in axes[:2]:
            return f"{title}\n{_numbers(array)}"
        mask = self.masks.get(name)
        real = mask if mask is not None and mask.ndim == 2 else np.ones(array.shape[:2], bool)
        if axes[0] != "B":
            array, real = array.swapaxes(0, 1), real.T  # (B, T, n), (B, T)
        rows = [
            ["" if t else row, t, _numbers(array[row, t]), "" if real[row, t] else "padding"]
            for row, t in np.ndindex(real.shape)
        ]
        return f"{title}\n{terminal.table(['row', 't', 'values', ''], rows, left_columns=4)}"

    def _shape(self, name: str) -> str:
        sizes = zip(self.axes[name], self[name].shape, strict=True)
        return (
            "(" + ", ".join(f"{axis}={size}" if axis else str(size) for axis, size in sizes) + ")"
        )

    def _statistics(self, name: str) -> list[str]:
        real = self.real(name)
        finite = real[np.isfinite(real)].astype(np.float64)
        if not finite.size:
            return ["-"] * 3
        extremes = finite.min(), finite.max()
        low, high = (_number(x) if real.dtype.kind == "f" else f"{x:.0f}" for x in extremes)
        return [low, _number(finite.mean()), high]

    def _flags(self, name: str) -> str:
        flags = []
        for word, is_bad in _NOT_FINITE.items():
            if count := np.count_nonzero(is_bad(self.real(name))):
                flags.append(f"{count} {word}")
            elif count := np.count_nonzero(is_bad(self[name])):  # 0 * NaN is NaN: it still spreads
                flags.append(f"{count} {word} in padding")
        return ", ".join(flags)


def _number(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e4 else f"{value:.1e}"


def _numbers(array: np.ndarray) -> str:
    """NumPy's own form, in columns of one width, and with the middle of long axes left out."""
    fits = 1e-2 <= np.abs(array).max(initial=0) < 100 or not array.any()
    return np.array2string(
        array,
        formatter={"float_kind": ("{:7.4f}" if fits else "{:9.2e}").format},
        max_line_width=120,
        threshold=8 if array.ndim == 1 and array.dtype.kind == "f" else 200,
        edgeitems=4,
    )
