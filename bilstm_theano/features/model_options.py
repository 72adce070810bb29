"""What a user may choose about a model."""

from dataclasses import dataclass

from bilstm_theano.cell_names import CHOICES, names_a_file
from bilstm_theano.options import option

_TEXT = "text as input"
PRETRAINED = ("vectors", "encoder")  # options that name a path or a model, and may stay None


@dataclass(frozen=True)
class ModelOptions:
    """The network. The types are those after `settle`, which fills in whatever is None."""

    cell: str = option("lstm", f"the recurrent cell: {CHOICES}")
    hidden: int = option(None, "units per direction", minimum=1, maximum=4096)
    embedding: int = option(None, "size of a symbol's vector", minimum=1, maximum=4096)
    layers: int = option(None, "stacked recurrent layers", minimum=1, maximum=16)
    bidirectional: bool = option(None, "read the input in both directions, where the task can")
    peephole: bool = option(None, "let the LSTM's output gate see the new cell state")
    dropout: float = option(
        None, "share of inputs and outputs dropped in training", minimum=0, maximum=0.95
    )
    word_dropout: float = option(
        None, "a word seen n times is read as unknown with chance X / (X + n)", minimum=0
    )
    label_smoothing: float = option(
        None, "share of each target spread over all classes", minimum=0, maximum=0.95
    )
    vectors: str | None = option(
        None,
        "pretrained word vectors: a model's name on the Hugging Face hub or its folder, or a "
        "GloVe, word2vec or fastText file",
        metavar="NAME",
        needs=_TEXT,
    )
    encoder: str | None = option(
        None,
        "also read a frozen transformer's states: its name on the Hugging Face hub, or its folder",
        metavar="NAME",
        needs=_TEXT,
    )
    normalize: bool = option(
        None, "look words up in lower case, with every digit as 0", needs=_TEXT
    )
    chars: bool = option(None, "also read each word's spelling", needs=_TEXT)
    bigrams: bool = option(
        None, "also read each token paired with the next, as for Chinese", needs=_TEXT
    )
    crf: bool = option(
        None, "tag: score whole tag sequences, and yield only valid spans", needs="--task tag"
    )
    intent: bool = option(
        None,
        "tag: also predict the sentence's label, if the data has one",
        needs="--task tag and a label for each sentence",
    )
    pooling: str = option(
        None,
        "how a text's states become one vector for its label",
        choices=("max", "mean", "last", "attention"),
    )
    ngrams: bool = option(
        None,
        "add a bag of word and character n-grams to a label's score",
        needs="text with a label",
    )
    copy: bool = option(
        None,
        "seq2seq: copy symbols from the input, new ones too; language: from the text so far",
        needs="--task seq2seq or language",
    )

    def __post_init__(self) -> None:
        names_a_file(self.cell)  # refuses a misspelt one
