"""From a corpus to the arrays of a batch.

Strings are looked up once per distinct symbol; a batch is then made by indexing alone.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bilstm_theano.data.corpus import Corpus, Frames, Sequences, offsets_of
from bilstm_theano.features.batches import pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.schema import Schema
from bilstm_theano.features.symbols import bigrams_of, normal_form, spelling
from bilstm_theano.features.vocabulary import END, START, UNKNOWN, Vocabulary

Batch = dict[str, np.ndarray]
Random = np.random.Generator | None  # given in training only
Part = Callable[[np.ndarray, Random], Batch]  # some arrays of the batch with these examples

# In some examples some copied symbols are read as unknown, so that new ones can be copied too.
_EXAMPLES_THAT_HIDE, _SYMBOLS_HIDDEN = 0.25, 0.4


@dataclass(frozen=True, eq=False)
class Encoded:
    lengths: np.ndarray  # (N,): of each example, for batching like with like
    parts: list[Part]


def encode(corpus: Corpus, options: ModelOptions, schema: Schema) -> Encoded:
    """Whatever the corpus has that the model reads. Targets may be absent."""
    parts: list[Part] = []
    lengths = np.zeros(len(corpus), np.int64)
    if (tokens := corpus.tokens) is not None:
        lengths += tokens.lengths
        parts.append(_words("words", tokens, options, schema))
        if options.bigrams:
            parts.append(_words("bigrams", bigrams_of(tokens), options, schema))
        if options.chars:
            parts.append(_spellings(tokens, schema["characters"]))
    if corpus.frames is not None:
        lengths += corpus.frames.lengths
        parts.append(_features(corpus.frames, schema))
    if (vectors := corpus.vectors) is not None:
        parts.append(lambda indices, _: {"vectors": schema.standardize(vectors[indices])})
    if corpus.labels is not None and "labels" in schema.vocabularies:
        labels = _classes(corpus.labels, schema["labels"])
        parts.append(lambda indices, _: {"labels": labels[indices]})
    if corpus.tags is not None:
        tags, offsets = _classes(corpus.tags, schema["tags"]), corpus.tags.offsets
        parts.append(lambda indices, _: {"tags": pad(tags, offsets, indices)[0]})
    if corpus.outputs is not None:
        lengths += corpus.outputs.lengths + 1
        parts.append(_outputs(corpus.outputs, schema["outputs"]))
        if options.copy and tokens is not None:
            parts = [_copies(parts, tokens, corpus.outputs, bool(options.word_dropout))]
    return Encoded(lengths, parts)


def assemble(parts: list[Part], indices: np.ndarray, rng: Random) -> Batch:
    return {name: array for part in parts for name, array in part(indices, rng).items()}


def _words(name: str, tokens: Sequences, options: ModelOptions, schema: Schema) -> Part:
    forms = map(normal_form, tokens.symbols) if options.normalize else tokens.symbols
    known = schema[name].encode(forms)
    ids = known[tokens.ids]
    strength, counts = options.word_dropout, None

    def part(indices: np.ndarray, rng: Random) -> Batch:
        nonlocal counts
        words, mask = pad(ids, tokens.offsets, indices)  # (B, T)
        if rng is not None and strength:
            # Rare words are the most like unknown ones, so they train the unknown word's vector.
            counts = np.bincount(known, tokens.counts(), minlength=1) if counts is None else counts
            words[rng.random(words.shape) * (strength + counts[words]) < strength * mask] = UNKNOWN
        return {name: words, "mask": mask}

    return part


def _spellings(tokens: Sequences, alphabet: Vocabulary) -> Part:
    spelled = list(map(spelling, tokens.symbols)) or [""]
    characters, offsets = alphabet.encode("".join(spelled)), offsets_of(list(map(len, spelled)))

    def part(indices: np.ndarray, rng: Random) -> Batch:
        words, _ = pad(tokens.ids, tokens.offsets, indices)  # (B, T)
        distinct, places = np.unique(words, return_inverse=True)
        ids, mask = pad(characters, offsets, distinct)  # (W, L)
        places = places.reshape(words.shape).astype(np.int32)
        return {"characters": ids, "character_mask": mask, "spellings": places}

    return part


def _features(frames: Frames, schema: Schema) -> Part:
    def part(indices: np.ndarray, rng: Random) -> Batch:
        values, mask = pad(frames.values, frames.offsets, indices)  # (B, T, n_in)
        return {"features": schema.standardize(values) * mask[:, :, None], "mask": mask}

    return part


def _classes(targets: Sequences, known: Vocabulary) -> np.ndarray:
    # One that training lacks has no output, so any id will do: scores compare the strings.
    return np.maximum(known.encode(targets.symbols), 0)[targets.ids]


def _outputs(outputs: Sequences, known: Vocabulary) -> Part:
    """The decoder reads START and the symbols, and should write the symbols and END."""
    targets = np.insert(known.encode(outputs.symbols)[outputs.ids], outputs.offsets[1:], END)
    offsets = offsets_of(outputs.lengths + 1)

    def part(indices: np.ndarray, rng: Random) -> Batch:
        ids, mask = pad(targets, offsets, indices)  # (B, U)
        previous = np.roll(ids, 1, axis=1)
        previous[:, 0] = START
        return {"previous": previous, "targets": ids, "target_mask": mask}

    return part


def _copies(parts: list[Part], tokens: Sequences, outputs: Sequences, hides: bool) -> Part:
    """The batch of `parts`, and where in the input each target and previous symbol lies."""
    as_tokens = Vocabulary(tokens.symbols, reserved=0).encode(outputs.symbols)[outputs.ids]
    as_tokens = np.insert(as_tokens, outputs.offsets[1:], -1)  # END is never copied
    offsets = offsets_of(outputs.lengths + 1)

    def part(indices: np.ndarray, rng: Random) -> Batch:
        batch = assemble(parts, indices, rng)
        read, mask = pad(tokens.ids, tokens.offsets, indices)  # (B, T)
        written, written_mask = pad(as_tokens, offsets, indices)  # (B, U)
        read[mask == 0], written[written_mask == 0] = -2, -1
        places = written[:, :, None] == read[:, None, :]  # (B, U, T)
        before = np.pad(places[:, :-1], [(0, 0), (1, 0), (0, 0)])
        batch["target_places"], batch["previous_places"] = np.array([places, before], np.float32)
        batch["targets"][places.any(axis=2)] = UNKNOWN
        if rng is not None and hides:
            shares = _SYMBOLS_HIDDEN * (rng.random((len(read), 1)) < _EXAMPLES_THAT_HIDE)
            batch["words"][places.any(axis=1) & (rng.random(read.shape) < shares)] = UNKNOWN
            # A word that is new to the encoder will be new to the decoder too.
            is_new = (before & (batch["words"] == UNKNOWN)[:, None, :]).any(axis=2)
            batch["previous"][is_new] = UNKNOWN
        return batch

    return part
