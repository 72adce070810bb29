"""What a user hands to `predict`, checked and turned into a corpus."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from bilstm_theano.data.corpus import Frames, Sequences, offsets_of
from bilstm_theano.data.examples import shorten
from bilstm_theano.data.numbers import parse_frames, parse_vector, unpad
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.errors import UserError
from bilstm_theano.features.vocabulary import Vocabulary
from bilstm_theano.heads.records import Segmented

_LABELS_LISTED = 30


class Written(NamedTuple):
    """Texts and their tokens as the user spelled them. A corpus composes their accents."""

    texts: list[str]
    tokens: list[list[str]]


def as_list(inputs: Any, lengths: Sequence[int] | None) -> list[Any]:
    """One item per input. Padded features come as an array, or as the arrays of a .npz file."""
    if lengths is not None:
        inputs = {"x": inputs, "lengths": lengths}
    if isinstance(inputs, Mapping):
        return unpad(inputs, "x", "inputs")
    if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
        raise UserError(f"give a list of inputs, even for one: [{shorten(repr(inputs))}]")
    return list(inputs)


def is_blank(item: Any) -> bool:
    return not item.strip() if isinstance(item, str) else isinstance(item, Sized) and not len(item)


def cut_texts(items: list[Any], style: TextStyle, pretokenized: bool, segmenter: Any) -> Written:
    """Tokens, and the texts that they lie in. A list of strings is tokens already."""
    if segmenter is not None:
        texts = [item for item in items if isinstance(item, str)]
        split: Callable[[str], list[str]] = _segment(texts, segmenter).__getitem__
    else:
        split = (TextStyle("whitespace") if pretokenized else style).split
    rows = [split(item) if isinstance(item, str) else _as_tokens(item) for item in items]
    gap = "" if style.inputs == "characters" else " "
    texts = [i if isinstance(i, str) else gap.join(row) for i, row in zip(items, rows, strict=True)]
    return Written(texts, rows)


def read_frames(items: list[Any], width: int) -> Frames:
    if any(isinstance(item, str) for item in items):
        raise UserError(f"the model reads arrays of shape (T, {width}), not text")
    rows = [_of_width(parse_frames(item), width) for item in items]
    return Frames(np.concatenate(rows), offsets_of(list(map(len, rows))))


def read_conditions(items: list[Any], width: int) -> np.ndarray:
    return np.stack([_of_width(parse_vector(item), width) for item in items])


def read_labels(items: list[Any], known: Vocabulary) -> Sequences:
    labels = Sequences.of([str(item).strip()] for item in items)
    for label in labels.symbols:
        if label not in known:
            listed = ", ".join(sorted(known.symbols[:_LABELS_LISTED]))
            more = ", ..." if len(known) > _LABELS_LISTED else ""
            raise UserError(f"the model has no condition {shorten(label)}; it has {listed}{more}")
    return labels


def _of_width(numbers: np.ndarray, width: int) -> np.ndarray:
    if numbers.shape[-1] != width:
        raise UserError(f"the model reads vectors of {width} numbers, not {numbers.shape[-1]}")
    return numbers


def _as_tokens(item: Any) -> list[str]:
    if not isinstance(item, Iterable) or not all(isinstance(token, str) for token in item):
        raise UserError(f"the model reads a text or a list of tokens, not {shorten(repr(item))}")
    return list(item)


def _segment(texts: list[str], segmenter: Any) -> dict[str, list[str]]:
    """Each text's words, by a segmentation model or by a function from a text to its words."""
    if callable(segmenter):
        rows = [" ".join(segmenter(text)).split() for text in texts]
    else:
        if not hasattr(segmenter, "predict"):
            raise UserError("segmenter must be a loaded model, or a function from a text to words")
        records = segmenter.predict(texts)
        if not all(isinstance(record, Segmented) for record in records):
            raise UserError("--segmenter needs a model that was trained on segmented text")
        rows = [record.words for record in records]
    for text, words in zip(texts, rows, strict=True):
        if "".join(words) != "".join(text.split()):
            raise UserError(f"the segmenter changed the characters of {shorten(text)}")
    return dict(zip(texts, rows, strict=True))
