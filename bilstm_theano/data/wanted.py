"""What a task asks of a reader."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Wanted:
    """The kinds of an example's two sides. Readers decide by these, and never by the name."""

    task: str  # for messages
    # A sequence is text or frames of numbers; a condition is one label or one vector.
    inputs: Literal["sequence", "text", "condition"]
    target: Literal["tags", "labels", "outputs"]  # the part of the corpus that it fills
