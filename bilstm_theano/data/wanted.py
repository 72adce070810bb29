"""What a task asks of a reader."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Wanted:
    """The kinds of an example's two sides. Readers decide by these, and never by the name."""

    task: str  # for messages
    # A sequence is text or frames of numbers; a condition is one label or one vector.
    # Running text is one long input, which is its own target.
    inputs: Literal["sequence", "text", "condition", "running"]
    target: Literal["tags", "labels", "outputs"]  # the part of the corpus that it fills

    @property
    def sides(self) -> tuple[str, str]:
        """What users call an example's input and its target."""
        if self.target == "outputs":
            return ("condition", "text") if self.inputs == "condition" else ("source", "target")
        return ("tokens", "tags") if self.target == "tags" else ("text", "label")

    @property
    def label_side(self) -> int | None:
        """Where a label goes in (input, target), if one side is a label and the other a text."""
        return 0 if self.inputs == "condition" else 1 if self.target == "labels" else None
