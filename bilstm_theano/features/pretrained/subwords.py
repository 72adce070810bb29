"""Between our tokens and a pretrained model's pieces of words."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bilstm_theano.data.corpus import offsets_of
from bilstm_theano.errors import UserError, needing_extra


class Subwords(NamedTuple):
    ids: np.ndarray  # (P,)
    starts: np.ndarray  # (T,): each token's first piece
    counts: np.ndarray  # (T,): how many it has; neighbours may share one

    def average(self, values: np.ndarray) -> np.ndarray:
        """From a vector for each piece (P, n) to one for each token (T, n)."""
        if not len(values):
            return np.zeros((len(self.starts), values.shape[1]), np.float32)
        bounds = np.column_stack([self.starts, self.starts + self.counts]).ravel()
        ended = np.concatenate([values, values[:1]])  # `reduceat` needs a row at every bound
        sums = np.add.reduceat(ended, bounds, dtype=np.float32)[::2]
        return sums / self.counts[:, None].astype(np.float32)


class Splitter:
    """Cuts tokens into pieces by the rules in a tokenizer.json."""

    def __init__(self, rules: str):
        with needing_extra("vectors", "A pretrained model's tokenizer"):
            from tokenizers import Tokenizer
        try:
            self.tokenizer = Tokenizer.from_str(rules)
        except Exception as error:  # the only class that it raises
            raise UserError(f"the pretrained tokenizer is damaged: {error}") from None
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # a user's "[SEP]" is text
        self._unknown = getattr(self.tokenizer.model, "unk_token", None)
        self._readable = lru_cache(100_000)(self._readable_form)

    def __call__(self, tokens: Sequence[str], gap: str) -> Subwords:
        """The model reads the tokens as running text, with `gap` between them."""
        forms = list(map(self._readable, tokens))
        found = self.tokenizer.encode(gap + gap.join(forms), add_special_tokens=False)
        spans = np.array(found.offsets, np.int64).reshape(-1, 2)  # (P, 2), in characters
        bounds = offsets_of([len(gap) + len(form) for form in forms])
        starts = spans[:, 1].searchsorted(bounds[:-1] + len(gap), "right")
        counts = spans[:, 0].searchsorted(bounds[1:]) - starts
        # A token that the tokenizer drops, such as a space, borrows a neighbour's piece.
        starts, counts = starts.clip(max=len(spans) - 1), counts.clip(min=1)
        return Subwords(np.array(found.ids, np.int64), starts, counts)

    def _readable_form(self, token: str) -> str:
        """Chinese BERT, for one, has no capitals, and its tokenizer does not lower them."""
        token = token.encode("utf-8", "replace").decode()  # a lone surrogate
        lower = token.lower()
        return lower if lower != token and self._is_unknown(token) else token

    def _is_unknown(self, token: str) -> bool:
        return self._unknown in self.tokenizer.encode(token, add_special_tokens=False).tokens
