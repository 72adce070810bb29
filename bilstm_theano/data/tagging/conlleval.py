"""Files of gold and predicted tags, as conlleval takes them."""

from collections.abc import Iterable
from itertools import chain

from bilstm_theano.data.examples import peek
from bilstm_theano.data.formats.columns import Grid
from bilstm_theano.errors import UserError
from bilstm_theano.metrics.spans import detect_scheme


def read_predictions(name: str, lines: Iterable[str]) -> tuple[list[list[str]], list[list[str]]]:
    """Gold and predicted tags from the last two columns of a conlleval file."""
    # conlleval's other way to end a sentence.
    sample, lines = peek("" if line.startswith(("-X- ", "-X-\t")) else line for line in lines)
    grid = Grid.of(name, sample)
    if grid.width < 2:
        raise UserError(f"{name}: each line must end in a gold tag and a predicted tag")
    gold, predicted = [], []
    for _, rows in grid.sentences(lines):
        gold.append([row[-2] for row in rows])
        predicted.append([row[-1] for row in rows])
    shares_a_tag = not set(chain(*gold)).isdisjoint(chain(*predicted))
    if not shares_a_tag and detect_scheme(gold) == "plain":
        raise UserError(
            f"{name}: the last two columns share no tag; they must be gold and predicted tags"
        )
    return gold, predicted
