"""Writing what a reader understood, in forms that are read back as the same corpus."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.entity_tags import token_offsets
from bilstm_theano.data.examples import Example, as_strings, as_text, is_list
from bilstm_theano.metrics.spans import detect_scheme, spans


def records(corpus: Corpus, written: Sequence[Example]) -> Iterator[dict[str, Any]]:
    """`text`, and the fields of `predict --jsonl`."""
    scheme = detect_scheme(list(corpus.tags)) if corpus.tags else "plain"
    for row, example in enumerate(written):
        record: dict[str, Any] = {}
        if corpus.frames is not None:
            record["input"] = corpus.frames[row].tolist()
        elif corpus.tokens is None:
            vector = None if corpus.vectors is None else corpus.vectors[row].tolist()
            record["condition"] = corpus.labels[row][0] if corpus.labels else vector
        elif corpus.tags is not None:
            record = _tagged(corpus, row, example, scheme)
        elif is_list(example.input):
            record["input"] = corpus.tokens[row]
        else:
            record["text"] = as_text(example.input)

        if corpus.tags is not None:
            record["tags"] = corpus.tags[row]
        if corpus.outputs is not None and corpus.references is not None:
            if "condition" in record:
                record["text"] = corpus.references[row][0]
            elif "text" in record:
                record["source"] = record["text"]
            record["output"] = corpus.outputs[row]
            # Symbols alone would lose how the text was spaced.
            record["target"] = (
                record["output"] if is_list(example.target) else as_text(example.target)
            )
        elif corpus.labels is not None:
            labels = corpus.labels[row]
            record |= {"labels": labels} if corpus.multi_label else {"label": labels[0]}
        elif corpus.numbers is not None:
            is_each = corpus.style.numeric and corpus.style.numeric.each_position
            values = corpus.numbers[row] if is_each else corpus.numbers[row][0]
            record["value"] = (values.T[0] if values.shape[-1] == 1 else values).tolist()
        yield record


def conll_lines(corpus: Corpus) -> Iterator[str]:
    """A token, its further features and its tag on each line, and a blank line after a sentence."""
    assert corpus.tokens is not None and corpus.tags is not None
    for columns in zip(corpus.tokens, *corpus.features, corpus.tags, strict=True):
        for cells in zip(*columns, strict=True):
            yield "\t".join(re.sub("[\t\r\n]", " ", cell) or "_" for cell in cells)
        yield ""


def _tagged(corpus: Corpus, row: int, example: Example, scheme: str) -> dict[str, Any]:
    assert corpus.tags is not None
    tokens, tags = as_strings(example.input), corpus.tags[row]
    text = example.text or ("" if corpus.style.inputs == "characters" else " ").join(tokens)
    places, found = token_offsets(text, tokens), []
    for kind, first, stop in spans(tags, scheme):
        start, end = places[first][0], places[stop - 1][1]
        span = {"type": kind, "text": text[start:end], "start": start, "end": end}
        found.append(span | {"token_start": first, "token_end": stop})
    record: dict[str, Any] = {"text": text, "tokens": list(tokens), "tags": tags, "spans": found}
    if corpus.style.segmentation:
        record["words"] = [span["text"] for span in found]
    if corpus.features:
        record["token_features"] = [column[row] for column in corpus.features]
    return record
