"""What a user may choose about a model and about its predictions."""

from dataclasses import asdict, dataclass
from typing import Any

from bilstm_theano.data.limits import MAX_OUTPUT_LENGTH
from bilstm_theano.errors import UserError
from bilstm_theano.options import build, check_names, option

TASK_NAMES = ("tag", "classify", "generate", "seq2seq")


@dataclass(frozen=True)
class ModelOptions:
    """The network. Whatever is None is settled from the task and the training data."""

    cell: str = option("lstm", "the recurrent cell", choices=("lstm", "gru", "rnn"))
    hidden: int | None = option(None, "units per direction", minimum=1, maximum=4096)
    embedding: int | None = option(None, "size of a symbol's vector", minimum=1, maximum=4096)
    layers: int | None = option(None, "stacked recurrent layers", minimum=1, maximum=16)
    bidirectional: bool = option(True, "read the input in both directions")
    peephole: bool = option(True, "let the LSTM's output gate see the new cell state")
    dropout: float | None = option(
        None, "share of inputs and outputs dropped in training", minimum=0, maximum=0.95
    )
    word_dropout: float | None = option(
        None, "a word seen n times is read as unknown with chance X / (X + n)", minimum=0
    )
    label_smoothing: float | None = option(
        None, "share of each target spread over all classes", minimum=0, maximum=0.95
    )
    vectors: str | None = option(
        None, "pretrained word vectors: a GloVe, word2vec or fastText file", metavar="PATH"
    )
    normalize: bool | None = option(None, "look words up in lower case, with every digit as 0")
    chars: bool | None = option(None, "also read each word's spelling")
    bigrams: bool | None = option(None, "also read each token paired with the next, as for Chinese")
    crf: bool | None = option(None, "tag: score whole tag sequences, and yield only valid spans")
    intent: bool | None = option(
        None, "tag: also predict the sentence's label, if the data has one"
    )
    pooling: str | None = option(
        None,
        "how a text's states become one vector for its label",
        choices=("max", "mean", "last", "attention"),
    )
    ngrams: bool | None = option(None, "add a bag of word and character n-grams to a label's score")
    copy: bool | None = option(None, "seq2seq: copy symbols from the input, new ones too")

    @classmethod
    def from_json(cls, saved: Any) -> "ModelOptions":
        """Check and rebuild a saved model's options, of which none is left open."""
        if not isinstance(saved, dict):
            raise UserError("the model's description has no options")
        check_names(saved, cls.__annotations__)
        options = build(cls, saved)
        for name, value in asdict(options).items():
            if value is None and name != "vectors":
                raise UserError(f"the model's description has no value for {name}")
        return options


@dataclass(frozen=True)
class DecodeOptions:
    """How generate and seq2seq choose an output: the keywords of their `predict`."""

    beam: int | None = option(
        None, "hypotheses kept at each step; 1 is greedy (default: 5)", minimum=1, maximum=1000
    )
    temperature: float | None = option(
        None, "sample instead of searching: below 1 is safer, above 1 bolder", minimum=0.001
    )
    seed: int = option(0, "seed for sampling", minimum=0)
    max_length: int | None = option(
        None,
        "most symbols in an output (default: from the data)",
        minimum=1,
        maximum=MAX_OUTPUT_LENGTH,
    )
