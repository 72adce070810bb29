"""The .ts files of the UCR and UEA archives: channels between colons, and then the target."""

import re
from collections.abc import Iterator

import numpy as np

from bilstm_theano.data.examples import Example, Source, fault
from bilstm_theano.data.reading import DataFile
from bilstm_theano.data.series.number_cells import as_numbers

_STAMPED = re.compile(r"\([^()]*,([^(),]*)\)")  # (time,value)


def recognises(file: DataFile) -> bool:
    return file.suffix == ".ts"


def read(file: DataFile) -> Source:
    header = [line.lower().split() for line in file.filled if line.startswith("@")]
    if ["@data"] not in header:
        raise file.error("a .ts file has a line @data above its series, and this has none")
    has_target = any(line[0].endswith("label") and line[1:2] == ["true"] for line in header)
    if file.is_labelled and not has_target:
        raise file.error("its header has neither @classLabel true nor @targetLabel true")

    def examples() -> Iterator[Example]:
        for number, line in enumerate(map(str.strip, file.lines), 1):
            if not line or line[0] in "#%@":
                continue
            fields = _STAMPED.sub(r"\1", line).split(":")
            target = fields.pop().strip() if has_target else None
            channels = [as_numbers(field.split(",")) for field in fields]
            if not channels or any(np.isinf(channel).any() for channel in channels):
                raise fault(file.name, number, "expected numbers, as in 1.5,2,?:4,5,6:label")
            frames = np.full((max(map(len, channels)), len(channels)), np.nan)
            for column, channel in zip(frames.T, channels, strict=True):
                column[: len(channel)] = channel
            yield Example(number, frames, target)

    return Source("series of the UCR archive", examples())
