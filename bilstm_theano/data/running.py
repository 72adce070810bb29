"""Tagging data as running text, a sentence on each line."""

from collections.abc import Iterable, Iterator

from bilstm_theano.data.examples import Example, Source, fault, shorten, split_tokens
from bilstm_theano.data.text.cutting import normalized


def segmentation_tags(words: Iterable[str]) -> list[str]:
    """B, M and E for the characters of a longer word, and S for a word of one."""
    return list("".join("S" if len(w) == 1 else f"B{'M' * (len(w) - 2)}E" for w in words))


def read_segmented(name: str, lines: Iterable[str]) -> Source:
    composed = map(normalized, lines)
    # Any white space parts words here: some corpora use the ideographic space.
    examples = (
        Example(number, list("".join(words)), segmentation_tags(words))
        for number, words in enumerate(map(str.split, composed), 1)
        if words
    )
    return Source(name, "segmented text, with spaces between words", examples)


def read_slashed(name: str, lines: Iterable[str]) -> Source:
    def examples() -> Iterator[Example]:
        for number, line in enumerate(lines, 1):
            pairs = [item.rpartition("/") for item in split_tokens(line.strip())]
            for pair in pairs:
                if not all(pair):
                    raise fault(name, number, f"{shorten(''.join(pair))!r} is not token/TAG")
            if pairs:
                yield Example(number, [word for word, _, _ in pairs], [tag for _, _, tag in pairs])

    return Source(name, "token/TAG pairs, a sentence on each line", examples())
