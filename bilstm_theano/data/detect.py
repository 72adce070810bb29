"""Telling a file's format from its first lines and its name."""

import re
from collections.abc import Sequence

from bilstm_theano.data.choose import is_header, starts_with_prose
from bilstm_theano.data.examples import commonest, mostly, split_tokens
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.tables import best_delimiter
from bilstm_theano.data.text.cutting import is_unspaced

_BY_SUFFIX = {".conllu": "conllu", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_CONLLU_LINE = re.compile(r"[\d.-]+(\t[^\t]+){9}\s*")
_FIRST_CELL = re.compile(r"[\w:-]+[,;]")  # of a table whose texts hold its delimiter unquoted
_SLASHED = re.compile(r".+/[^/\d]+")
_TAG = re.compile(r"[A-Z][!-~]*|[BIMES][-_].+|[a-z]{1,3}")


def detect_format(sample: Sequence[str], suffix: str, task: str) -> str:
    lines = [line.strip() for line in sample if line.strip()]
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if mostly(re.match(r'\[?\{\s*"', line) for line in lines):
        return "jsonl"
    if mostly("__label__" in line for line in lines):
        return "fasttext"
    if mostly(_CONLLU_LINE.fullmatch(line) for line in lines if not line.startswith("#")):
        return "conllu"
    if mostly("\t" in line for line in lines):
        return "columns" if task == "tag" and not _is_tag_table(lines) else "tsv"
    if suffix == ".csv" or (suffix == ".tsv" and task != "tag"):
        return "csv"
    if _is_csv(lines) or (task != "tag" and mostly(map(_FIRST_CELL.match, lines))):
        return "csv"
    return _tagging_format(sample) if task == "tag" else "lines"


def _is_csv(lines: Sequence[str]) -> bool:
    delimiter, agreement = best_delimiter(lines)
    # In running text a comma or a semicolon has a space after it.
    tight = delimiter != "|" and mostly(re.search(f"{delimiter}[^ ]", line) for line in lines)
    return agreement >= 0.8 and tight and not _starts_with_label(lines)


def _starts_with_label(lines: Sequence[str]) -> bool:
    """Whether a few words, each followed by a space, start all the lines."""
    starts = {line.split()[0] for line in lines}
    few = 2 * len(starts) <= len(lines) and all(re.fullmatch(r"[\w:-]+", word) for word in starts)
    return few and not starts_with_prose(lines)


def _is_tag_table(lines: Sequence[str]) -> bool:
    """Whether tab-separated lines have a header, or a whole sentence and its tags each."""
    rows = [line.split("\t") for line in lines]
    sentences = mostly(sum(" " in cell.strip() for cell in row) >= 2 for row in rows)
    return sentences or bool(is_header(rows[0], [], "tag", ReadOptions()))


def _tagging_format(sample: Sequence[str]) -> str:
    rows = [split_tokens(line) for line in sample if line.strip() and not line.startswith("#")]
    if mostly(_SLASHED.fullmatch(cell) for row in rows for cell in row):
        return "slashed"
    width = commonest(map(len, rows))
    in_step = sum(len(row) == width for row in rows) >= 0.95 * len(rows) and len(rows) >= 20
    tagged = any(mostly(_TAG.fullmatch(row[end]) for row in rows) for end in (0, -1))
    spaced = any(len(line.split()) > 1 for line in sample)
    if spaced and not tagged and not (in_step and width > 1) and is_unspaced("".join(sample)):
        return "segmented"
    return "columns"
