import gzip
import io
import sys

import pytest

from bilstm_theano.data.limits import MAX_LINE_LENGTH
from bilstm_theano.data.text.decoding import read_lines
from bilstm_theano.errors import UserError

SIMPLIFIED = ["这家酒店的房间很干净，服务也不错。", "我们明天从北京出发，晚上到上海。"]
TRADITIONAL = ["這家酒店的房間很乾淨，服務也不錯。", "我們明天從台北出發，晚上到高雄。"]
FRENCH = ["Le café était très bon, mais la crème brûlée était sèche.", "Où est l’hôtel ?"]


def lines_of(tmp_path, data, name="a.txt", encoding=None):
    (tmp_path / name).write_bytes(data)
    return list(read_lines(tmp_path / name, encoding))


@pytest.mark.parametrize(
    ("lines", "encoding"),
    [
        (SIMPLIFIED, "utf-8"),
        (SIMPLIFIED, "utf-8-sig"),
        (SIMPLIFIED, "utf-16"),
        (SIMPLIFIED, "gbk"),
        (TRADITIONAL, "big5"),
        (FRENCH, "cp1252"),
    ],
)
def test_every_encoding_gives_the_same_text(tmp_path, lines, encoding):
    assert lines_of(tmp_path, "\r\n".join(lines).encode(encoding)) == lines


@pytest.mark.parametrize("good", ["café", "it’s — naïve"])
@pytest.mark.parametrize("damage", [b"\xe9", b"\x92", "’".encode()[:2]])
def test_a_damaged_byte_in_english_utf8_is_named(tmp_path, good, damage):
    with pytest.raises(UserError, match="line 3: this is damaged"):
        lines_of(tmp_path, f"a fine film\nthe {good} plot\nwe did".encode() + damage + b"t go\n")


def test_the_only_accent_may_come_late(tmp_path):
    assert lines_of(tmp_path, ("plain\n" * 60_000 + "café").encode())[-1] == "café"


def test_marks_of_joined_files_vanish_and_only_real_line_ends_count(tmp_path):
    text = "\ufeffa\x85b\u2028c\r\n\ufeffd\u3000e\rf\n\n"
    assert lines_of(tmp_path, text.encode()) == ["a\x85b\u2028c", "d\u3000e", "f", ""]


def test_gzip(tmp_path):
    packed = gzip.compress(b"one\ntwo\n")
    assert lines_of(tmp_path, packed, "a.txt.gz") == ["one", "two"]
    with pytest.raises(UserError, match="cannot be read"):
        lines_of(tmp_path, packed[:-12], "a.txt.gz")


def test_a_wrong_encoding_is_reported_with_its_line(tmp_path):
    with pytest.raises(UserError, match=r"a\.txt, line 30001: .*--encoding"):
        lines_of(tmp_path, b"fine\n" * 30_000 + b"caf\xe9 noir\n", encoding="utf-8")
    with pytest.raises(UserError, match="--encoding klingon is unknown"):
        lines_of(tmp_path, b"a", encoding="klingon")


def test_missing_binary_and_endless_files_are_refused(tmp_path):
    with pytest.raises(UserError, match="cannot be read"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(UserError, match="not text"):
        lines_of(tmp_path, b"PK\x03\x04" + bytes(range(256)) * 4)
    with pytest.raises(UserError, match="line 2: longer than the limit"):
        lines_of(tmp_path, b"a\n" + b"b" * (MAX_LINE_LENGTH + 1))


@pytest.mark.parametrize("encoding", [None, "gbk"])
def test_standard_input_is_utf8_unless_told_otherwise(monkeypatch, encoding):
    data = io.BytesIO("你好\n\n再见".encode(encoding or "utf-8"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data, encoding="ascii"))
    assert list(read_lines("-", encoding)) == ["你好", "", "再见"]
    assert not data.closed


@pytest.mark.parametrize("line", [1, 7, 40])
def test_a_damaged_byte_is_named_by_its_line(tmp_path, line):
    lines = [text.encode() for text in SIMPLIFIED * 20]
    lines[line - 1] = lines[line - 1][:-1]
    with pytest.raises(UserError, match=f"line {line}: .*--encoding"):
        lines_of(tmp_path, b"\n".join(lines))


def test_gbk_after_a_long_english_part_is_read_and_reported(tmp_path, capsys):
    lines = ["a fine and warm film"] * 20_000 + SIMPLIFIED
    assert lines_of(tmp_path, "\n".join(lines).encode()) == lines
    assert not capsys.readouterr().err
    assert lines_of(tmp_path, "\n".join(lines).encode("gbk")) == lines
    assert "read as GB18030, since line 20001" in capsys.readouterr().err
