"""What a model shares with its export: answering. It needs NumPy alone."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.heads.decode_options import USUAL, DecodeOptions
from bilstm_theano.inputs.dictionary import Dictionary, Entries
from bilstm_theano.inputs.input import Cutting, as_list
from bilstm_theano.model.stream import Stream
from bilstm_theano.options import build
from bilstm_theano.tasks.task import Task


class Predictor:
    def __init__(self, task: Task, reading: ReadOptions):
        self.task, self.reading = task, reading

    def predict(
        self,
        inputs: Any,
        *,
        pretokenized: bool = False,
        segmenter: "Predictor | Callable[[str], Iterable[str]] | None" = None,
        dictionary: Dictionary | Entries | None = None,
        lengths: Sequence[int] | None = None,
        top: int | None = None,
        beam: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        max_length: int | None = None,
    ) -> list[Any]:
        """One record for each text, token list, feature array or condition.

        pretokenized: split texts at spaces only.
        segmenter: a segmentation model, or a function from a text to its words.
        dictionary: words or entities that must come out as listed.
        lengths: the real length of each row of a padded (B, T, n_in) array.
        top: how many of the best labels or outputs each record lists.
        beam, temperature, seed, max_length: how a decoder chooses its output.
        """
        chosen = {"beam": beam, "temperature": temperature, "seed": seed, "max_length": max_length}
        is_usual = top is beam is temperature is seed is max_length is None
        decoding = USUAL if is_usual else build(DecodeOptions, chosen | {"top": top})
        if dictionary is not None and not isinstance(dictionary, Dictionary):
            dictionary = Dictionary(dictionary)
        items, cutting = as_list(inputs, lengths), Cutting(pretokenized, segmenter, dictionary)
        return self.task.predict(items, cutting, decoding)

    def stream(self) -> Stream:
        """For a one-directional model: its `step` answers each frame or symbol as it comes."""
        return Stream(self.task, self.task.run.bound)  # type: ignore[attr-defined]
