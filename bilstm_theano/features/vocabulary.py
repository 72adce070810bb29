"""Numbers for strings."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import repeat

import numpy as np

from bilstm_theano.data.corpus import Sequences

# Reserved ids have no spelling, so a real token "<unk>" is a word like any other.
PAD, UNKNOWN, START, END = range(4)


class Vocabulary:
    """Symbols numbered after `reserved` ids: 2 for inputs, 4 for outputs, 0 for tags and labels."""

    def __init__(self, symbols: Iterable[str], reserved: int = 2) -> None:
        self.symbols = list(dict.fromkeys(symbols))
        self.reserved = reserved
        self._ids = {symbol: i for i, symbol in enumerate(self.symbols, reserved)}

    def encode(self, symbols: Iterable[str]) -> np.ndarray:
        """Ids as int32. A new symbol is UNKNOWN, or -1 where no id is reserved for that."""
        unknown = UNKNOWN if self.reserved > UNKNOWN else -1
        return np.fromiter(map(self._ids.get, symbols, repeat(unknown)), np.int32)

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The symbols of the ids that are not reserved."""
        return [self.symbols[i - self.reserved] for i in ids if i >= self.reserved]

    @cached_property
    def has_both_cases(self) -> bool:
        return any(map(str.isupper, self.symbols)) and any(map(str.islower, self.symbols))

    def __contains__(self, symbol: str) -> bool:
        return symbol in self._ids

    def __len__(self) -> int:
        """The number of ids, reserved ones included."""
        return self.reserved + len(self.symbols)


def count_symbols(
    sequences: Sequences, normalize: Callable[[str], str] | None = None
) -> Counter[str]:
    """How often each symbol occurs, after normalising it (with `str.lower`, say)."""
    counts: Counter[str] = Counter()
    for symbol, count in zip(sequences.symbols, sequences.counts().tolist(), strict=True):
        counts[normalize(symbol) if normalize else symbol] += count
    return counts


def commonest_first(counts: Counter[str], min_count: int = 1) -> list[str]:
    """The symbols seen often enough."""
    ranked = sorted(counts, key=lambda symbol: (-counts[symbol], symbol))
    return [symbol for symbol in ranked if counts[symbol] >= min_count]
