import gzip

import numpy as np
import pytest

from bilstm_theano.errors import UserError
from bilstm_theano.features.vectors import read_vectors

VECTORS = {"new york": [9, 9], "the": [0.5, -1], "The": [2, 3], "1": [4, 5], "北京": [6, 7.25]}
TEXT = "".join(f"{word} {a} {b} \n" for word, (a, b) in VECTORS.items()).encode()
BINARY = b"5 2\n" + b"".join(
    word.replace(" ", "_").encode() + b" " + np.array(vector, "<f4").tobytes() + b"\n"
    for word, vector in VECTORS.items()
)
FILES = {
    "glove.txt": TEXT,
    "windows.txt": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
    "fasttext.vec": b"5 2\n" + TEXT,
    "fasttext.vec.gz": gzip.compress(b"5 2\n" + TEXT),
    "word2vec.bin": BINARY,
    "word2vec.bin.gz": gzip.compress(BINARY),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format(tmp_path, capsys, name):
    (tmp_path / name).write_bytes(FILES[name])
    words, values = read_vectors(tmp_path / name, ["北京", "The", "THE", "new", "1"])
    assert words == ["北京", "The", "THE", "1"]
    assert values.tolist() == [[6, 7.25], [2, 3], [0.5, -1], [4, 5]]
    assert "4 of 5 words (80.0%)" in capsys.readouterr().err


def test_a_word_with_spaces(tmp_path):
    (tmp_path / "v").write_bytes(TEXT)
    assert read_vectors(tmp_path / "v", ["new york"]).values.tolist() == [[9, 9]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "expected a word and then its numbers"),
        (BINARY[:-5], "cut off after 4 of its 5"),
        (TEXT + b"cut 1", "line 6: 1 numbers, not 2"),
        (b"a 1 2\nb 1 2\nthe nan 1\n", "vector 3: a number is missing, NaN"),
        (b"other 1 2\n", "no vector for any word"),
    ],
    ids=range(5),
)
def test_broken_files(tmp_path, data, message):
    (tmp_path / "v").write_bytes(data)
    with pytest.raises(UserError, match=message):
        read_vectors(tmp_path / "v", ["the"])
