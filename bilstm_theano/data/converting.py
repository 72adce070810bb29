"""What `convert` writes, and reading that back as the same corpus, whatever options are kept."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bilstm_theano.data.corpus import Corpus
from bilstm_theano.data.examples import Example, as_strings, as_text, is_list, peek
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.reading import Reading
from bilstm_theano.data.tables.table import Table
from bilstm_theano.data.text.cutting import token_offsets
from bilstm_theano.metrics.spans import detect_scheme, spans
from bilstm_theano.options import flag
from bilstm_theano.terminal import note

_KEY = "converted_with"
_COLUMNS = ("input_column", "target_column", "feature_columns")
_APPLIED_ONCE = {flag(name): name for name in (*_COLUMNS, "label_part", "tag_names")}
_LASTING = {"--verbatim": ("verbatim", True), "--no-multi-label": ("multi_label", False)}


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
    text = example.text or corpus.style.gap.join(tokens)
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


def mark_of(options: ReadOptions) -> dict[str, list[str]]:
    """The field in which `convert` notes the options that bear on reading its output."""
    flags = [each for each, name in _APPLIED_ONCE.items() if getattr(options, name)]
    flags += [each for each, (name, value) in _LASTING.items() if getattr(options, name) is value]
    return {_KEY: flags} if flags else {}


def settled(table: Table, reading: Reading, is_first: bool) -> tuple[Table, Reading]:
    """Without the options that are already applied, or are for another file's columns."""
    if table.layout != "JSON Lines":
        return table, reading
    first, rows = peek(table.rows, 1)
    record = dict(zip(table.names, first[0][1], strict=True)) if first else {}
    flags = record[_KEY] if isinstance(record.get(_KEY), list) else []
    unused = [name for each, name in _APPLIED_ONCE.items() if each in flags]
    if (reading.like or not is_first) and _names_its_parts(set(record) - {_KEY}):
        asked = {name: str(getattr(reading.options, name)).split(",") for name in _COLUMNS}
        unused += [name for name in _COLUMNS if not set(asked[name]) <= set(record)]
    unused = [name for name in dict.fromkeys(unused) if getattr(reading.options, name)]
    if unused:
        note(f"{reading.name}: it names its own parts, so needs no {', '.join(map(flag, unused))}")
    changes: dict[str, Any] = dict(value for each, value in _LASTING.items() if each in flags)
    if reading.options.multi_label:
        changes.pop("multi_label", None)
    changes.update(dict.fromkeys(unused))
    options = replace(reading.options, **changes)
    return table._replace(rows=rows), replace(reading, options=options)


def _names_its_parts(keys: set[str]) -> bool:
    answers = keys - {"text", "input", "probability", "probabilities", "top"}
    is_one = answers in ({"label"}, {"labels"}, {"value"})
    return is_one or keys >= {"tokens", "tags", "spans"} or keys >= {"text", "output"}
