"""Whatever is written in a format is read back; whatever else is read fails politely."""

import contextlib
import csv
import io
import json
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bilstm_theano.errors import UserError

# Each example overwrites the same file.
reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

words = st.text("ab#\"',;|/\\{}<=_é好😀", min_size=1, max_size=5)
tags = st.sampled_from(["B-PER", "I-PER", "B-creative-work", "B-PER.NOM"])
sentences = st.lists(
    st.lists(st.tuples(words, tags), min_size=1, max_size=5), min_size=1, max_size=5
)
labelled = st.lists(
    st.tuples(st.lists(words, min_size=1, max_size=5), st.sampled_from(["pos", "neg", "正"])),
    min_size=1,
    max_size=6,
)
line_ends = st.sampled_from(["\n", "\r\n", "\r"])


@reusing_the_folder
@given(sentences, st.sampled_from([" ", "\t", "  "]), line_ends, st.sampled_from(["", " ", "\t"]))
def test_columns(read, data, gap, end, blank):
    text = f"{end}{blank}{end}".join(end.join(map(gap.join, pairs)) for pairs in data)
    corpus = read(text, "tag", format="columns", encoding="utf-8")
    assert [
        list(zip(*rows, strict=True)) for rows in zip(corpus.tokens, corpus.tags, strict=True)
    ] == data


@reusing_the_folder
@given(sentences)
def test_conllu(read, data):
    text = "\n".join(
        "".join(
            f"{i}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n" for i, (word, tag) in enumerate(pairs, 1)
        )
        for pairs in data
    )
    corpus = read(text, "tag", encoding="utf-8")
    assert list(corpus.tokens) == [[word for word, _ in pairs] for pairs in data]


def as_csv(data, delimiter):
    file = io.StringIO()
    rows = [("\n".join(tokens), label) for tokens, label in data]
    csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *rows])
    return file.getvalue()


WRITERS = {
    "commas.csv": lambda data: as_csv(data, ","),
    "semicolons.csv": lambda data: as_csv(data, ";"),
    "a.tsv": lambda data: "label\ttext\n" + "".join(f"{y}\t{' '.join(x)}\n" for x, y in data),
    "a.jsonl": lambda data: "\n".join(json.dumps({"text": " ".join(x), "y": y}) for x, y in data),
    "a.txt": lambda data: "\n".join(f"__label__{y} {' '.join(x)}" for x, y in data),
}


@pytest.mark.parametrize("name", WRITERS)
@reusing_the_folder
@given(data=labelled, form=st.sampled_from(["NFC", "NFD"]))
def test_labelled_texts(read, name, data, form):
    text = unicodedata.normalize(form, WRITERS[name](data))
    corpus = read(text, "classify", name, encoding="utf-8", input_symbols="whitespace")
    if name.endswith(".csv") or '""' not in text:  # Doubled quotes make a TSV file a quoted one.
        assert list(zip(corpus.tokens, corpus.labels.flat(), strict=True)) == data


FRAGMENTS = [
    *' \t\n\n\n,;"#|/{}[]:\0\x85\u3000',
    "a",
    "好",
    "1",
    "0.5",
    "O",
    "B-X",
    "text",
    "label",
]
FRAGMENTS += ["__label__", "-DOCSTART-", '{"text":', '"label":', "null", "#fff", "|||", "\t_" * 9]
FRAGMENTS += [
    "nlu:\n",
    "- intent: ",
    "  examples: ",
    "## intent:a\n",
    "- ",
    "[a](b)",
    ";;;",
    "a(2) ",
    "_",
]


@settings(reusing_the_folder, max_examples=300)
@given(
    st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join),
    st.sampled_from(["tag", "classify", "generate", "seq2seq"]),
    st.sampled_from(["a.txt", "a.txt", "a.csv", "a.tsv", "a.jsonl", "a.conllu"]),
)
def test_junk_gives_a_corpus_or_a_message(read, text, task, name):
    with contextlib.suppress(UserError):
        corpus = read(text, task, name, encoding="utf-8")
        assert len(corpus) > 0
        for part in (corpus.tokens, corpus.tags, corpus.labels, corpus.outputs):
            assert part is None or (len(part) == len(corpus) and part.lengths.min() > 0)


KEYS = "text label labels spans entities start end type data annotations result value from_name "
KEYS += "tokens tags intent answer target token_features choices"
values = st.recursive(
    st.sampled_from([None, True, 0, 1, 3, -1, 0.5, "", "a b", "O", "accept", "[0, 1]", "好"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)
TASKS = st.sampled_from(["tag", "tag", "classify", "generate", "seq2seq"])


@settings(reusing_the_folder, max_examples=200)
@given(
    st.lists(st.tuples(values, values), min_size=1, max_size=2),
    st.sampled_from(KEYS.split()),
    TASKS,
)
def test_junk_records_give_a_corpus_or_a_message(read, rows, key, task):
    records = [{"text": "a b", key: one, "label": other} for one, other in rows]
    with contextlib.suppress(UserError):
        assert len(read("\n".join(map(json.dumps, records)), task, "a.jsonl")) > 0
