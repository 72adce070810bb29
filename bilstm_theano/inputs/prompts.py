"""Running text, of which a prompt is the beginning."""

from typing import TYPE_CHECKING, Any

from bilstm_theano.data.corpus import Corpus, Sequences
from bilstm_theano.data.text.cutting import TextStyle
from bilstm_theano.inputs.input import Cutting, Given
from bilstm_theano.inputs.text import Text

if TYPE_CHECKING:
    from bilstm_theano.networks.encoder import Channel
    from bilstm_theano.networks.weights import Weights

_GAIN = 4  # The symbol just read says most about the next, and the far wider state would drown it.


class RunningText(Text):
    lead_in = ("\n",)

    def channels(self, weights: "Weights") -> list["Channel"]:
        from bilstm_theano.networks.encoder import Embedding

        size = len(self.schema["words"]), self.options.embedding
        return [Embedding(weights, "words", *size, _GAIN)]

    def read(self, items: list[Any], cutting: Cutting) -> Given:
        """As in training, each is read as if a line had just ended."""
        style = TextStyle(outputs="whitespace") if cutting.pretokenized else self.style
        rows = [style.split_output(item) if isinstance(item, str) else item for item in items]
        rows = super().read(rows, Cutting(pretokenized=True)).tokens or []  # which checks them
        rows = [[*self.lead_in, *row] for row in rows]
        return Given(Corpus(tokens=Sequences.of(rows), style=self.style), tokens=rows)

    def _one_token(self, item: Any) -> Corpus:
        return super().read([[item]], Cutting(pretokenized=True)).corpus
