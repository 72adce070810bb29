import numpy as np
import pandas as pd
import pytest
from reading import read_corpus

from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.data.split import split_dev
from bilstm_theano.errors import UserError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(12, 6, 2)).round(3)  # (N, T, n)
LABELS = ["up", "down"] * 6


@pytest.fixture
def read(tmp_path):
    def read(name, text, task="classify", like=None, **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_corpus(tmp_path / name, task, ReadOptions(**options), like)

    return read


def lines(rows, mark=","):
    return "".join(mark.join(map(str, row)) + "\n" for row in rows)


def assert_frames(corpus, expected):
    assert len(corpus) == len(expected)
    for row, frames in enumerate(expected):
        np.testing.assert_allclose(corpus.frames[row], frames, rtol=1e-6)


ONE = [[label, *x[:, 0]] for label, x in zip(LABELS, X, strict=True)]
LONG = [[f"s{i}", t, *X[i, t], LABELS[i]] for i in range(12) for t in range(6)]
NAMES = [["id", "time", "x", "y", "label"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", lines([["label", *(f"t{t}" for t in range(6))], *ONE])),
        ("a.csv", lines([["class", *range(6)], *ONE])),
        ("a.csv", lines([*row[1:], row[0]] for row in ONE)),
        ("a.csv", lines([["id", "label", *"abcdef"], *([i, *x] for i, x in enumerate(ONE))])),
        ("a.csv", lines(ONE, ";").replace(".", ",")),
        ("a.tsv", lines(ONE, "\t")),
        ("a.txt", lines(([*row[1:], row[0]] for row in ONE), "  ")),
        (
            "a.csv",
            lines([["label", "series"], *([x[0], f'"{[*map(float, x[1:])]}"'] for x in ONE)]),
        ),
    ],
    ids=range(8),
)
def test_a_row_for_each_series(read, name, text):
    corpus = read(name, text)
    assert_frames(corpus, X[:, :, :1])
    assert corpus.labels.flat() == LABELS


def test_numbered_classes_come_first_as_in_the_archive(read):
    corpus = read("a.tsv", lines(([1 + i % 2, *x[:, 0]] for i, x in enumerate(X)), "\t"))
    assert_frames(corpus, X[:, :, :1])
    assert corpus.labels.flat() == ["1", "2"] * 6


def test_columns_with_two_stems_are_two_channels_and_empty_ends_are_cut(read):
    names = ["label", *(f"{axis}_{t}" for axis in "xy" for t in range(6))]
    rows = [[label, *x.T.ravel()] for label, x in zip(LABELS, X, strict=True)]
    rows[0][6] = rows[0][12] = ""
    assert_frames(read("a.csv", lines([names, *rows])), [X[0, :5], *X[1:]])


def test_a_row_for_each_frame_in_any_order(read, capsys):
    shuffled = [LONG[i] for i in np.arange(72).reshape(12, 6)[:, ::-1].T.ravel()]
    corpus = read("a.csv", lines(NAMES + shuffled))
    assert_frames(corpus, X)
    assert corpus.labels.flat() == LABELS
    assert "out of order" in capsys.readouterr().err
    assert read("a.tsv", lines(NAMES + LONG, "\t"), "tag").tags[1] == ["down"] * 6


def test_an_id_is_known_by_where_the_time_starts_again(read):
    assert_frames(read("a.csv", lines([["clip", *NAMES[0][1:]], *LONG])), X)
    with pytest.raises(UserError, match="--id-column"):
        read("a.csv", lines(row[1:] for row in NAMES + LONG))


def test_a_number_for_each_token(read):
    corpus = read("a.tsv", "a\t1.5\nb\t2\nc\t3\n\nd\t1\ne\t2\n\nb\t1\na\t3\n", "regress")
    assert (corpus.tokens[1], corpus.numbers[1].tolist()) == (["d", "e"], [[1], [2]])


def test_other_files_are_read_by_the_names_of_training(read):
    style = read("a.csv", lines(NAMES + LONG)).style
    assert_frames(read("b.csv", lines(row[::-1] for row in NAMES + LONG), like=style), X)
    with pytest.raises(UserError, match="lacks the column 'y'"):
        read("b.csv", lines(row[:3] + row[4:] for row in NAMES + LONG), like=style)


def test_a_frame_of_pandas_reads_as_its_file():
    assert_frames(read_corpus(pd.DataFrame(LONG, columns=NAMES[0]), "classify"), X)
    assert_frames(read_corpus((X[:, :, 0], LABELS), "classify"), X[:, :, :1])


def test_the_ts_format(read):
    text = "# about\n@problemName a\n@classLabel true a b\n@data\n1,2,?:4,5,6:a\n(0,1.5):(0,2):b\n"
    corpus = read("a.ts", text)
    assert_frames(corpus, [[[1, 4], [2, 5], [np.nan, 6]], [[1.5, 2]]])
    assert corpus.labels.flat() == ["a", "b"]
    with pytest.raises(UserError, match="line 5: expected numbers"):
        read("a.ts", text.replace("?", "two"))


def test_missing_numbers_are_reported_and_words_are_refused(read, capsys):
    rows = [list(row) for row in LONG]
    rows[1][2], rows[8][3] = "", "NA"
    assert np.isnan(read("a.csv", lines(NAMES + rows)).frames.values).sum() == 2
    assert "missing (line 3, 10)" in capsys.readouterr().err
    rows[9][2] = "broken"
    with pytest.raises(UserError, match=r"line 11: expected a number in column 3.*'broken'"):
        read("a.csv", lines(NAMES + rows))


def test_rows_that_could_be_either_are_asked_about(read):
    text = lines(row[2:] for row in NAMES + LONG)
    with pytest.raises(UserError, match="--rows frames"):
        read("a.csv", text)
    assert_frames(read("a.csv", text, rows="frames"), X)


def test_a_text_beside_numbers_is_still_the_input(read):
    rows = [
        ["review", "price", "weight", "label"],
        *([f"text {i}", *X[i, 0], i % 2] for i in range(12)),
    ]
    assert read("a.csv", lines(rows)).frames is None


@pytest.mark.parametrize(
    "rows",
    [
        [["text", "label"], ["good", 4.5], ["bad", 1.25]],
        [["label", "a1", "a2", "a3", "a4"], *X[:, :5, 0]],
    ],
)
def test_fractional_targets_are_for_regress(read, rows):
    with pytest.raises(UserError, match="--task regress"):
        read("a.csv", lines(rows))
    assert read("a.csv", lines(rows), "regress").numbers.values[:, 0].tolist() == [
        row[rows[0].index("label")] for row in rows[1:]
    ]


@pytest.mark.parametrize("task", ["tag", "classify", "regress"])
def test_a_long_recording_is_windowed_and_its_dev_part_is_later(read, task):
    rows = [[t, t + 0.5, t // 1000 % 2] for t in range(4000)]
    corpus = read("a.csv", lines([["time", "clock", "target"], *rows]), task)
    train, dev = split_dev(corpus, seed=0)
    assert corpus.frames.lengths.max() < 64
    assert sorted([*train.frames.values[:, 0], *dev.frames.values[:, 0]]) == [r[1] for r in rows]
    for label in "01" if task == "classify" else [None]:
        times = [
            [
                part.frames[i][0, 0]
                for i in range(len(part))
                if not label or part.labels[i] == [label]
            ]
            for part in (train, dev)
        ]
        assert max(times[0]) < min(times[1])


def test_a_recording_in_memory_may_pass_the_limit_of_a_sentence():
    frames = RNG.normal(size=(60_000, 2))
    for data in ([(frames, frames[:, 0] > 0)], (frames, frames[:, 0] > 0)):
        assert read_corpus(data, "tag").frames.lengths.max() == 128


@pytest.mark.parametrize(
    ("y", "shape", "each"),
    [
        (X[:, 0, 0], (1, 1), False),
        (X[:, 0], (1, 2), False),
        (X[..., 0], (6, 1), True),
        (X, (6, 2), True),
    ],
)
def test_the_shapes_of_numbers_to_regress(y, shape, each):
    for data in ((X, y), list(zip(X, y, strict=True))):
        corpus = read_corpus(data, "regress")
        assert (corpus.numbers[0].shape, corpus.style.numeric.each_position) == (shape, each)
        np.testing.assert_array_equal(corpus.numbers.values.ravel(), y.ravel())
