import json

import pytest
from reading import read_corpus

import bilstm_theano as bt
from bilstm_theano.cli.main import main
from bilstm_theano.data.read_options import ReadOptions

COLUMNS = "Ann N B-PER\nleft V O\n\nNew N B-LOC\nYork N I-LOC\n"
CASES = [
    ("tag", COLUMNS, {}),
    ("tag", COLUMNS, {"feature_columns": "2"}),
    ("tag", "我 喜欢 图书馆\n他 来 了\n", {}),
    ("tag", "## intent:go\n- to [Oslo](city)'s port!\n- hi\n", {}),
    ("classify", "pos I don't mind it, really.\nneg It's far\x85too long!\n", {}),
    ("classify", "__label__a __label__b one two three\n__label__a four five six\n", {}),
    ("generate", "label,text\nelf,Aewen\ndwarf,Borin\n", {}),
    ("generate", "hex,name\n#0080ff,Sky (light)\n#ffffff,Snow\n", {}),
    ("seq2seq", "source\ttarget\nit is a cat.\tc'est un chat !\nit is a dog.\tun chien, oui\n", {}),
    ("seq2seq", "source\ttarget\ncat\tcat\ndgo\tdog\n", {}),
]


@pytest.mark.parametrize(("task", "text", "options"), CASES, ids=range(len(CASES)))
def test_the_output_is_the_same_corpus(read, tmp_path, capsys, task, text, options):
    original = read(text, task, **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert main(["convert", str(tmp_path / "data.txt"), "--task", task, *flags]) == 0
    lines = capsys.readouterr().out
    assert all(json.loads(line)["text"] for line in lines.splitlines())
    again = read(lines, task, "again.jsonl")
    assert again.digest() == original.digest()
    assert vars(again.style).items() - vars(original.style).items() <= {
        ("target_first", not original.style.target_first)
    }


def test_columns_keep_further_features(read, tmp_path, capsys):
    original = read(COLUMNS, "tag", feature_columns="2")
    assert list(original.take([1]).features[0]) == [["N", "N"]]
    assert original.digest() != read(COLUMNS, "tag").digest()
    main(["convert", str(tmp_path / "data.txt"), "--to", "conll", "--feature-columns", "2"])
    assert capsys.readouterr().out == COLUMNS.replace(" ", "\t") + "\n"


def test_a_run_keeps_its_files_and_how_to_read_them(tmp_path):
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    files[0].write_bytes(b"0::a fine film\n1::a dull film\n0::so very fine\n")
    files[1].write_bytes(b"1::so very dull\n0::fine and warm\n")
    out = ["--out", str(tmp_path / "run"), "--quiet"]
    given = [f"--train={files[0]}", f"--train={files[1]}", "--separator=::", "--tag-names=pos,neg"]
    assert main(["train", "--task=classify", "--epochs=1", "--hidden=4", *given, *out]) == 0
    assert main(["train", "--resume", "--epochs=2", *out]) == 0
    assert bt.load(tmp_path / "run").read(files[1]).labels.flat() == ["neg", "pos"]
    assert len(read_corpus(files, "classify", ReadOptions(separator="::"))) == 5
