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


@pytest.mark.parametrize(
    ("task", "text", "options"),
    [
        ("tag", COLUMNS, {"feature_columns": "2", "format": "columns"}),
        ("tag", "Ann 1\nleft 0\n\nBob 1\nran 0\n", {"verbatim": True}),
        ("classify", "t,a,b\nso it is,1,1\nor not,0,1\n", {"target_column": "2-3", "header": True}),
        ("classify", "text,label\nso it is,a:x\nor not,b:y\n", {"label_part": 2, "format": "csv"}),
        ("classify", "text,label\nso it is,0\nor not,1\n", {"tag_names": "1,2"}),
        ("classify", "text,label\nso it is,a#b\nor not,a\n", {"multi_label": False}),
        (
            "seq2seq",
            "source,target\nab,cd\n",
            {"input_column": "target", "target_column": "source"},
        ),
    ],
)
def test_the_output_needs_no_options_and_minds_none(read, tmp_path, capsys, task, text, options):
    original = read(text, task, **options)
    flags = [
        f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        + f"={value}" * (not isinstance(value, bool))
        for name, value in options.items()
    ]
    assert main(["convert", str(tmp_path / "data.txt"), "--task", task, *flags]) == 0
    lines = capsys.readouterr().out
    assert read(lines, task, "a.jsonl").digest() == original.digest()
    assert read(lines, task, "a.jsonl", original.style, **options).digest() == original.digest()


def test_a_models_columns_pass_by_a_file_that_names_its_parts(read):
    line = '{"text": "so it is", "label": "x", "probability": 0.5}'
    like = read(line, "classify", "a.jsonl").style
    corpus = read(line, "classify", "a.jsonl", like, target_column="3", label_part=2)
    assert corpus.labels.flat() == ["x"]


def test_predictions_keep_the_features_that_were_read(tmp_path):
    (tmp_path / "a.txt").write_bytes(COLUMNS.encode())
    data = dict.fromkeys(["train", "dev"], tmp_path / "a.txt")
    model = bt.train(task="tag", **data, feature_columns="2", epochs=1, hidden=4, quiet=True)
    (tmp_path / "b.jsonl").write_text(json.dumps(model.predict(["Ann|N left|V"])[0].as_dict()))
    assert list(model.read(tmp_path / "b.jsonl").features[0]) == [["N", "V"]]
    (tmp_path / "a.txt").write_bytes(b"Ann B-PER\nleft O\n")
    with pytest.raises(bt.UserError, match="The model keeps --feature-columns 2"):
        model.read(tmp_path / "a.txt")
