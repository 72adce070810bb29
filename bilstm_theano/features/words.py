"""What a model looks up for a token: its normal form, its spelling and its bigram."""

from functools import cache

import numpy as np

from bilstm_theano.data.corpus import Sequences, offsets_of
from bilstm_theano.data.text.cutting import changed
from bilstm_theano.features.batches import Batch, Part, Random, pad
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.vocabulary import UNKNOWN, Vocabulary

_DIGITS_TO_ZERO = str.maketrans("123456789０１２３４５６７８９", "0" * 19)
# Of a longer word only the two ends are read, which is where its affixes are.
LONGEST_SPELLING = 20
_LOWERED = 0.04  # of the training sentences, since many people type no capitals


def normal_form(word: str) -> str:
    return word.lower().translate(_DIGITS_TO_ZERO)


def spelling(word: str) -> str:
    half = LONGEST_SPELLING // 2
    return word if len(word) <= LONGEST_SPELLING else word[:half] + word[-half:]


def bigrams_of(tokens: Sequences) -> Sequences:
    """Each token joined to the next by a space. Nothing follows a sentence's last."""
    symbols = [*tokens.symbols, ""]
    following = np.roll(tokens.ids, -1)
    following[tokens.offsets[1:][tokens.lengths > 0] - 1] = len(symbols) - 1
    pairs, ids = np.unique(
        tokens.ids.astype(np.int64) * len(symbols) + following, return_inverse=True
    )
    firsts, seconds = (half.tolist() for half in np.divmod(pairs, len(symbols)))
    joined = [f"{symbols[a]} {symbols[b]}" for a, b in zip(firsts, seconds, strict=True)]
    return Sequences(ids.astype(np.int32), tokens.offsets, joined)


def words_part(name: str, tokens: Sequences, vocabulary: Vocabulary, options: ModelOptions) -> Part:
    forms = changed(normal_form, tokens.symbols) if options.normalize else tokens.symbols
    known = vocabulary.encode(forms)
    ids = known[tokens.ids]
    strength, counts = options.word_dropout, None

    def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
        nonlocal counts
        words, mask = pad(ids, tokens.offsets, rows)  # (B, T)
        if rng is not None and strength:
            # Rare words are the most like unknown ones, so they train the unknown word's vector.
            counts = np.bincount(known, tokens.counts(), minlength=1) if counts is None else counts
            words[rng.random(words.shape) * (strength + counts[words]) < strength * mask] = UNKNOWN
        batch[name], batch["mask"] = words, mask

    return part


def spellings_part(tokens: Sequences, alphabet: Vocabulary, options: ModelOptions) -> Part:
    lowers_some = options.normalize and alphabet.has_both_cases

    @cache
    def spelled(with_lower_case: bool) -> tuple[np.ndarray, np.ndarray]:
        symbols = [*tokens.symbols, *map(str.lower, tokens.symbols if with_lower_case else [])]
        words = list(map(spelling, symbols)) or [""]
        return alphabet.encode("".join(words)), offsets_of(list(map(len, words)))

    def part(batch: Batch, rows: np.ndarray, rng: Random) -> None:
        words, _ = pad(tokens.ids, tokens.offsets, rows)  # (B, T)
        characters, offsets = spelled(rng is not None and lowers_some)
        if rng is not None and lowers_some:
            words[rng.random(len(rows)) < _LOWERED] += len(tokens.symbols)
        distinct, places = np.unique(words, return_inverse=True)
        ids, mask = pad(characters, offsets, distinct)  # (W, L)
        places = places.reshape(words.shape).astype(np.int32)
        batch.update(characters=ids, character_mask=mask, spellings=places)

    return part
