"""Spreadsheets, Parquet, frames, packed files, odd separators and nested records."""

import bz2
import contextlib
import io
import json
import lzma
import random
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import read_corpus

from bilstm_theano.errors import UserError

FRAME = pd.DataFrame({"text": ["so fine", "not read", "007", "dull"], "label": [1, None, 0, 0]})
CLEAN = read_corpus([("so fine", 1), ("007", 0), ("dull", 0)], "classify").digest()


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "a.xlsx": saved(lambda file: FRAME.to_excel(file, startrow=2, startcol=1)),
    "a.parquet": saved(FRAME.to_parquet),
    "a.csv.bz2": bz2.compress(FRAME.to_csv().encode()),
    "a.jsonl.xz": lzma.compress(FRAME.to_json(orient="records", lines=True).encode()),
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_pandas_saves_them(read, name):
    assert read(FILES[name], "classify", name).digest() == CLEAN


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_corpus_or_a_message(read, name):
    chance = random.Random(0)
    with pytest.raises(UserError, match=name):
        read(FILES[name][:-30], "classify", name)
    for _ in range(60):
        data = bytearray(FILES[name])
        data[chance.randrange(len(data))] = chance.randrange(256)
        with contextlib.suppress(UserError):
            assert len(read(bytes(data), "classify", name)) <= 4


def test_a_cover_sheet_is_passed_over(read, capsys):
    with pd.ExcelWriter(file := io.BytesIO(), engine="openpyxl") as book:
        FRAME[:1].to_excel(book, sheet_name="cover")
        FRAME.to_excel(book, sheet_name="all")
    assert read(file.getvalue(), "classify", "a.xlsx").digest() == CLEAN
    assert "only 'all' is read" in capsys.readouterr().err


def test_frames_and_dictionaries_of_columns():
    for data in (FRAME, FRAME.convert_dtypes(), FRAME.to_dict("list")):
        assert read_corpus(data, "classify").digest() == CLEAN


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(UserError, match=r'pip install "bilstm-theano\[excel\]"'):
        read(FILES["a.xlsx"], "classify", "a.xlsx")


def test_hugging_face_names_its_numbers(read):
    features = {"ner_tags": {"feature": {"names": ["O", "B-LOC"], "_type": "ClassLabel"}}}
    table = pa.table(
        {"tokens": [["to", "Oslo"], ["hi"]], "pos_tags": [[4, 5], [3]], "ner_tags": [[0, 1], [-1]]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    corpus = read(saved(lambda file: pq.write_table(table, file)), "tag", "a.parquet")
    assert list(corpus.tags) == [["O", "B-LOC"]]


@pytest.mark.parametrize("separator", ["_!_", "^", "\\t"])
def test_a_separator_of_ones_own(read, separator):
    text = "1 _ so fine\n0 _ 007\n0 _ dull\n".replace(" _ ", separator.replace("\\t", "\t"))
    assert read(text, "classify", separator=separator).digest() == CLEAN


def test_paths_into_nested_records(read):
    text = '{"pair": {"en": "cat", "de": ["Katze"]}}\n' * 2
    with pytest.raises(UserError, match=r"as a\.b"):
        read(text, "seq2seq")
    corpus = read(text, "seq2seq", input_column="pair.en", target_column="pair.de.0")
    assert (corpus.tokens[0], corpus.references[0]) == (list("cat"), ["Katze"])


def test_a_pronouncing_dictionary(read):
    corpus = read(";;; about\nread  R EH D\nread(2)  R IY D # now\n#HASH  HH AE SH\n", "seq2seq")
    assert list(map("".join, corpus.tokens)) == ["read", "read", "#HASH"]
    assert corpus.references.flat() == ["R EH D", "R IY D", "HH AE SH"]
