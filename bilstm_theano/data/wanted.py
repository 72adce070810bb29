"""What a task asks of a reader."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Wanted:
    """The kinds of an example's two sides. Readers decide by these, and never by the name."""

    task: str  # for messages
    # A sequence is text or frames of numbers; a condition is one label or one vector.
    # Running text is one long input, which is its own target. So are series of numbers.
    inputs: Literal["sequence", "text", "condition", "running", "series"]
    target: Literal["tags", "labels", "outputs", "numbers", "future"]  # its part of the corpus

    @property
    def sides(self) -> tuple[str, str]:
        """What users call an example's input and its target."""
        if self.target == "outputs":
            return ("condition", "text") if self.inputs == "condition" else ("source", "target")
        if self.target in ("numbers", "future"):
            return ("text", "value") if self.target == "numbers" else ("time", "numbers")
        return ("tokens", "tags") if self.target == "tags" else ("text", "label")

    @property
    def label_side(self) -> int | None:
        """Where a label goes in (input, target), if the other side is a text. A number is one."""
        if self.inputs == "condition":
            return 0
        return 1 if self.target in ("labels", "numbers") else None
