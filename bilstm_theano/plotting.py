"""Pictures, drawn without pyplot so that they work in any thread and leave a notebook alone."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from bilstm_theano.terminal import note

# The usual Chinese fonts of Linux, macOS and Windows.
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",  # the name under which older Matplotlib lists the whole collection
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "SimHei",
)
_drawing = Lock()  # Matplotlib's settings are global


@contextmanager
def picture(path: str | Path, width: float, height: float) -> Iterator[Figure]:
    """A figure, in inches, that is saved to `path` when the block ends."""
    installed = set(get_font_names())
    settings = {
        "font.family": ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed)],
        "text.parse_math": False,  # "$5 to $10" is text
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with _drawing, rc_context(settings):  # type: ignore[arg-type]
        figure = Figure(figsize=(width, height), dpi=120, layout="constrained")
        yield figure
        with warnings.catch_warnings(record=True) as caught:
            figure.savefig(path)
    no_font = f"{path} shows boxes for some characters: install a font such as {_CJK_FONTS[0]}"
    messages = (str(warning.message) for warning in caught)
    for message in dict.fromkeys(no_font if "Glyph" in each else each for each in messages):
        note(f"warning: {message}")
