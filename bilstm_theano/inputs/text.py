"""Text, as a sequence of words or characters."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.examples import shorten
from bilstm_theano.data.limits import check_length
from bilstm_theano.data.text.cutting import TextStyle, is_unspaced
from bilstm_theano.data.text.sentences import sentence_offsets
from bilstm_theano.errors import UserError
from bilstm_theano.features.batches import Batch, Encoded
from bilstm_theano.features.marks import is_mark, learn_marks, unseen_marks
from bilstm_theano.features.model_options import ModelOptions
from bilstm_theano.features.respelling import Respelling, alphabet_of, without_shouting
from bilstm_theano.features.vocabulary import commonest_first, count_symbols
from bilstm_theano.features.words import (
    LONGEST_SPELLING,
    bigrams_of,
    normal_form,
    spellings_part,
    words_part,
)
from bilstm_theano.inputs.input import SAMPLE_LENGTHS, Cutting, Given, Input
from bilstm_theano.inputs.pieces import Pieces
from bilstm_theano.inputs.typed_words import TypedWords
from bilstm_theano.terminal import note

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Channel, Encoder
    from bilstm_theano.networks.weights import Weights

_BIGRAM_EMBEDDING, _BIGRAM_MIN_COUNT = 64, 2
_COMMON_WORDS, _SYMBOLS_REMEMBERED = 200, 4096

# Most texts have no stop or line break before their end, and looking for sentences takes time.
_MAY_GO_ON = re.compile(
    r"[.?!。？！…।؟\n\r\v\f\x85\u2028\u2029](?!(?<=\.)[0-9a-z])\s*[^\s.?!。？！]"
)
_AT_SPACES = TextStyle("whitespace")
# An unknown run of this many characters is taken for several words: alone on its line, or not.
_RUN_ALONE, _RUN_AMONG_OTHERS = 3, 10


class Text(Input):
    part = "tokens"
    _asked_for_segmenter = False

    @classmethod
    def learn(cls, options: ModelOptions, train: Corpus) -> dict[str, Any]:
        assert train.tokens is not None
        tokens, form = train.tokens, normal_form if options.normalize else str
        if options.normalize:
            characters = alphabet_of(tokens)
            tokens = Respelling(characters).of(tokens)
        else:
            characters = commonest_first(Counter("".join(tokens.symbols)))
        learnt = {"words": commonest_first(count_symbols(tokens, form)), "characters": characters}
        learnt |= learn_marks(tokens)
        if options.bigrams:
            counts = count_symbols(bigrams_of(tokens), form)
            learnt["bigrams"] = commonest_first(counts, _BIGRAM_MIN_COUNT)
        return learnt

    def network(self, weights: "Weights") -> "Encoder":
        from bilstm_theano.networks.encoder import Encoder

        sizes = self.options.hidden, self.options.layers, self.options.bidirectional
        return Encoder(weights, self.channels(weights), *sizes)

    def channels(self, weights: "Weights") -> list["Channel"]:
        from bilstm_theano.networks.encoder import Embedding, Features, Spelling

        options, schema = self.options, self.schema
        channels: list[Channel] = [
            Embedding(weights, "words", len(schema["words"]), options.embedding)
        ]
        if options.bigrams:
            channels += [Embedding(weights, "bigrams", len(schema["bigrams"]), _BIGRAM_EMBEDDING)]
        if options.chars:
            channels += [Spelling(weights, len(schema["characters"]))]
        return channels + [Features(each.source.size, each.name) for each in self.pretrained]

    def read(self, items: list[Any], cutting: Cutting) -> Given:
        """A list of strings is tokens already."""
        cut = {item: _sentences(item, cutting) for item in items if isinstance(item, str)}
        split = _AT_SPACES.split if cutting.pretokenized else self._split
        if cutting.segmenter is not None:
            split = _segment([*chain(*cut.values())], cutting).__getitem__
        parts = [[*map(split, cut[i])] if isinstance(i, str) else [_as_tokens(i)] for i in items]
        rows = [each[0] if len(each) == 1 else [*chain(*each)] for each in parts]
        check_length(max(map(len, chain(*parts))))
        gap = self.style.gap
        texts = [i if isinstance(i, str) else gap.join(r) for i, r in zip(items, rows, strict=True)]
        tokens = Sequences.of(rows)
        if self.style.needs_segmenter and not cutting.pretokenized and cutting.segmenter is None:
            self._ask_for_segmenter(tokens)
        sentences = [[*map(len, each)] for each in parts] if max(map(len, parts)) > 1 else None
        listed = [*map(cutting.dictionary.find, texts, rows)] if cutting.dictionary else None
        return Given(Corpus(tokens=tokens, style=self.style), texts, rows, sentences, listed)

    def pieces(self, given: Given, hides_marks: bool) -> Pieces | None:
        tokens, hidden = given.corpus.tokens, None
        if hides_marks and tokens is not None:
            hidden = unseen_marks(self.schema.respelled(tokens), *self._marks)
        if hidden is None and given.sentences is None:
            return None
        return Pieces.of(given.corpus, given.sentences, hidden)

    def encode(self, corpus: Corpus) -> Encoded:
        assert corpus.tokens is not None
        tokens, options, schema = corpus.tokens, self.options, self.schema
        if options.normalize and schema["characters"].has_both_cases and self._reads_words:
            tokens = without_shouting(tokens)
        tokens = schema.respelled(tokens)
        parts = [words_part("words", tokens, schema["words"], options)]
        if options.bigrams:
            parts.append(words_part("bigrams", bigrams_of(tokens), schema["bigrams"], options))
        if options.chars:
            parts.append(spellings_part(tokens, schema["characters"], options))
        is_data_set = bool(corpus.description)  # and not the texts given to `predict`
        parts += [each.part(tokens, is_read_again=is_data_set) for each in self.pretrained]
        return Encoded(tokens.lengths, parts)

    def samples(self, rng: np.random.Generator) -> list[Any]:
        common = self.schema["words"].symbols[:_COMMON_WORDS]
        return [[common[i] for i in rng.integers(len(common), size=n)] for n in SAMPLE_LENGTHS]

    def positions(self, given: Given, row: int) -> list[str]:
        assert given.corpus.tokens is not None
        return (given.tokens or given.corpus.tokens)[row]

    def stream_reader(self, hides_marks: bool) -> Callable[[Any], Batch | None]:
        @lru_cache(_SYMBOLS_REMEMBERED)
        def arrays(item: str) -> Batch | None:
            corpus = self._one_token(item)
            assert corpus.tokens is not None
            (symbol,) = self.schema.respelled(corpus.tokens)[0]
            if symbol not in self.schema["words"] and not self._is_one_symbol(symbol):
                raise refusal(item)
            if hides_marks and is_mark(symbol) and symbol not in self._marks[0]:
                return None
            batch = self.encode(corpus).batch(np.zeros(1, int))
            for name in batch.keys() & {"characters", "character_mask"}:  # (1, L)
                spare = LONGEST_SPELLING - batch[name].shape[1]
                batch[name] = np.pad(batch[name], [(0, 0), (0, spare)])
            return batch

        def refusal(item: Any) -> UserError:
            kind = "word" if self._reads_words else "character"
            return UserError(f"a stream takes one {kind} at a time, not {shorten(repr(item))}")

        def read(item: Any) -> Batch | None:
            if not isinstance(item, str | tuple):  # which has further columns
                raise refusal(item)
            return arrays(item)

        return read

    def _one_token(self, item: str) -> Corpus:
        return self.read([[item]], Cutting(pretokenized=True)).corpus

    def _is_one_symbol(self, text: str) -> bool:
        if text.isspace():
            return len(text) == 1 and self.style.keep_spaces
        return len(text.split() if self._reads_words else self.style.split(text)) == 1

    @property
    def _reads_words(self) -> bool:
        return self.style.inputs != "characters"

    @cached_property
    def _split(self) -> Callable[[str], list[str]]:
        if self.style.inputs == "words":
            return TypedWords(self.style, self.schema["characters"]).split
        return self.style.split

    @cached_property
    def _marks(self) -> list[set[str]]:
        return [set(self.schema[name].symbols) for name in ("marks", "final_marks")]

    def _ask_for_segmenter(self, tokens: Sequences) -> None:
        """Say so, once, if a model of Chinese words has been given running text."""
        if self._asked_for_segmenter:
            return
        words = self.schema["words"]
        sizes = [len(word) * (word not in words and is_unspaced(word)) for word in tokens.symbols]
        alone = np.repeat(tokens.lengths == 1, tokens.lengths)
        if (np.take(sizes, tokens.ids) >= np.where(alone, _RUN_ALONE, _RUN_AMONG_OTHERS)).any():
            self._asked_for_segmenter = True
            note(
                "This model reads words, and the text looks unsegmented: put spaces between its "
                "words, or give a segmentation model as --segmenter DIR."
            )


def _sentences(text: str, cutting: Cutting) -> list[str]:
    if not cutting.into_sentences or not _MAY_GO_ON.search(text):
        return [text]
    if cutting.pretokenized:
        return re.split("[\r\n]", text)
    return [text[start:stop] for start, stop in sentence_offsets(text)] or [text]


def _as_tokens(item: Any) -> list[str]:
    if not isinstance(item, Iterable) or not all(isinstance(token, str) for token in item):
        raise UserError(f"the model reads a text or a list of tokens, not {shorten(repr(item))}")
    return list(item)


def _segment(texts: list[str], cutting: Cutting) -> dict[str, list[str]]:
    """Each text's words, by a segmentation model or by a function from a text to its words."""
    if callable(segmenter := cutting.segmenter):
        rows = [" ".join(segmenter(text)).split() for text in texts]
    else:
        if not hasattr(segmenter, "predict"):
            raise UserError("segmenter must be a loaded model, or a function from a text to words")
        records = segmenter.predict(texts, dictionary=cutting.dictionary)
        if not all(hasattr(record, "words") for record in records):
            raise UserError("--segmenter needs a model that was trained on segmented text")
        rows = [record.words for record in records]
    for text, words in zip(texts, rows, strict=True):
        if "".join(words) != "".join(text.split()):
            raise UserError(f"the segmenter changed the characters of {shorten(text)}")
    return dict(zip(texts, rows, strict=True))
