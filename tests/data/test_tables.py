import json

import numpy as np
import pytest
from reading import read_corpus

from bilstm_theano.data.limits import MAX_LABELS, MAX_OUTPUT_LENGTH
from bilstm_theano.errors import UserError

ROWS = [
    ("a fine, warm film", "pos"),
    ("far too long for me", "neg"),
    ("I loved every minute", "pos"),
    ("it drags on and on", "neg"),
    ("go and see it", "pos"),
]


def lines(template, header="", end="\n"):
    return header + end.join(template.format(*row, n=n) for n, row in enumerate(ROWS))


CSV = lines('"{0}",{1}', "text,label\n")
RECORDS = [{"label": label, "text": text} for text, label in ROWS]
SPELLINGS = {
    "clean.csv": CSV,
    "no suffix": CSV,
    "label first.csv": lines('{1},"{0}"', " Label , TEXT\r\n", "\r\n"),
    "no header.csv": lines('"{0}",{1}'),
    "semicolons.csv": lines("{0};{1}", "sep=;\ntext;label\n"),
    "title.csv": "My reviews,\n,\nExported 2024\n" + CSV,
    "empty rows.csv": lines('"{0}",{1},', "text,label,\n", "\n,,\n\n"),
    "quoted newline.csv": CSV.replace("fine, warm", "fine,\nwarm"),
    "row numbers.csv": lines('{n},{1},"{0}"', ",class,review\n"),
    "unnamed row numbers.tsv": lines("{n}\t{1}\t{0}"),
    "chinese header.csv": lines('{1},"{0}"', "标签,评论\n"),
    "joined.csv": CSV.replace('\n"I loved', '\n\ufefftext,label\n"I loved'),
    "clean.tsv": lines("{1}\t{0}", "label\ttext_a\n"),
    "odd spaces.tsv": lines("{0}\t{1}").replace(" for ", "\xa0for\u2028").replace(" it", "\x85it"),
    "all quoted.tsv": lines('"{0}"\t"{1}"', '"text"\t"label"\n'),
    "quoted newline.tsv": lines("{1}\t{0}").replace("go and see it", '"go and\nsee it"'),
    "fasttext.txt": lines("__label__{1} {0}"),
    "label then text.txt": lines("{1}  {0} "),
    "bars.txt": lines("{1} ||| {0}"),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "list.json": json.dumps(RECORDS, indent=2),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_clean_corpus(read, name):
    corpus = read(SPELLINGS[name], "classify", name)
    assert corpus.tokens[0] == ["a", "fine", ",", "warm", "film"]
    assert corpus.digest() == read_corpus(ROWS, "classify").digest()


def test_a_quote_in_tsv_is_text(read):
    corpus = read('1\t"so good and so new\n0\t"bad"\n1\t"fine" is the word\n', "classify")
    assert [row[0] for row in corpus.tokens] == ['"'] * 3


def test_unknown_column_names_are_told_from_data(read):
    corpus = read("Bewertung,Sterne\n" + "gut gemacht,1\nnicht so gut,0\n" * 2, "classify", "a.csv")
    assert corpus.labels.flat() == ["1", "0", "1", "0"]
    pairs = "english\tfrench\ncat\tchat\n"
    assert [len(read(pairs, "seq2seq", header=header)) for header in (False, True)] == [2, 1]


def test_a_header_is_told_from_a_rare_label(read):
    rows = "".join(f"{label},{text.replace(',', '')}\n" for text, label in ROWS * 6)
    assert len(read(f"v1,v2\n{rows}odd,the only one", "classify", "a.csv")) == 31
    assert len(read(f"My Class,My Text\n{rows}", "classify", "a.csv")) == 30
    assert len(read(f"odd,the only one\n{rows}", "classify", "a.csv")) == 31


def test_a_texts_first_word_is_not_taken_for_its_label(read):
    starts = ["i"] * 20 + ["so", "we", "do", "it", "all", "now"]
    rows = [(f"{word} so we do it all now", "ab"[n % 2]) for n, word in enumerate(starts)]
    clean = read_corpus(rows, "classify").digest()
    assert read("\n".join(map(";".join, rows)), "classify").digest() == clean
    assert read("\n".join(f"{label}, {text}" for text, label in rows), "classify").digest() == clean
    label_last = "\n".join(map(" ".join, rows))
    with pytest.raises(UserError, match="--target-column 2"):
        read(label_last, "classify")
    assert read(label_last, "classify", target_column="2").digest() == clean


def test_data_with_nothing_to_learn_is_reported(read, capsys):
    read("text,label\nfine,a\ndull,a\n", "classify", "a.csv")
    assert "every target is 'a'" in capsys.readouterr().err
    read("label\ttext\npos\t很好\nneg\t不好\n", "tag")
    assert "all one sentence" in capsys.readouterr().err


@pytest.mark.parametrize("gap", [", ", " "])
def test_printed_lists_are_lists(read, gap):
    corpus = read(f"tokens,tags\n\"['to'{gap}'Rome']\",\"['O'{gap}'B-to']\"\n", "tag", "a.csv")
    assert (corpus.tokens[0], corpus.tags[0]) == (["to", "Rome"], ["O", "B-to"])


def test_decimal_commas_go_with_semicolons(read):
    corpus = read("condition;name\n0,5;small\n-1,25;less\n", "generate", "a.csv")
    assert corpus.vectors.tolist() == [[0.5], [-1.25]]


def test_columns_are_asked_for_when_unclear(read):
    text = "left,right,kind\nthe first text,some more words,a\nthe other text,yet more words,b\n"
    with pytest.raises(UserError, match=r"3: kind.*--input-column and --target-column"):
        read(text, "classify", "a.csv")
    corpus = read(text, "classify", "a.csv", input_column="Right", target_column="3")
    assert (corpus.tokens[0], corpus.labels.flat()) == (["some", "more", "words"], ["a", "b"])
    assert "not used: 'left'" in corpus.description


def test_label_parts(read):
    text = "LOC:city Where is it ?\nHUM:ind Who is it ?\n"
    assert read(text, "classify", label_part=1).labels.flat() == ["LOC", "HUM"]
    with pytest.raises(UserError, match="line 1: the label LOC:city has no part 3"):
        read(text, "classify", label_part=3)


def test_whatever_is_skipped_is_reported(read, capsys):
    corpus = read("Title\n" + CSV + "\n,pos\nnot read yet,\nnor this,", "classify", "a.csv")
    assert len(corpus) == 5
    notes = capsys.readouterr().err
    assert "title above the header (line 1)" in notes
    assert "empty input (line 8)" in notes
    assert "no label (line 9, 10), 2 in all" in notes


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", CSV + "\nwell, maybe,pos", "line 7: other rows have 2 columns and this has 3"),
        ("a.csv", CSV + '\n"never closed,pos\nmore,neg', "line 7: broken CSV quoting"),
        ("a.csv", "text,label\n", "no examples"),
        ("a.csv", "id,text,label\n1,,a\n2,,b\n", "no examples"),
        ("a.csv", "id,label\n1,a\n2,b\n3,a\n4,b\n", "cannot tell"),
        ("a.tsv", "1\tcut in\ntwo\n0\twhole text\n", "line 2: .*line break"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": ', "line 2: broken JSON"),
        ("a.jsonl", '{"text": "\\ud83d", "label": 1}', "line 1: broken JSON"),
        ("a.txt", "".join(f"w{i} starts a text\n" for i in range(40)), "hardly the label column"),
    ],
    ids=range(9),
)
def test_broken_files_name_line_and_cause(read, name, text, message):
    with pytest.raises(UserError, match=message):
        read(text, "classify", name)


def test_limits():
    with pytest.raises(UserError, match="limit of 20,000 different labels"):
        read_corpus([("a", i) for i in range(MAX_LABELS + 1)], "classify")
    with pytest.raises(UserError, match="example 1: the output has 5,001 symbols"):
        read_corpus([("a", "b" * (MAX_OUTPUT_LENGTH + 1))], "seq2seq")


def test_a_file_or_folder_for_each_class(tmp_path):
    (tmp_path / "Dutch.txt").write_text("de Wit \n\nSmit\n", encoding="utf-8")
    (tmp_path / "Irish").mkdir()
    (tmp_path / "Irish" / "1.txt").write_text("Mac\nAn\n", encoding="utf-8")
    (tmp_path / "README.md").write_text("about", encoding="utf-8")
    classes, names = read_corpus(tmp_path, "classify"), read_corpus(tmp_path, "generate")
    assert classes.labels.flat() == names.labels.flat() == ["Dutch", "Dutch", "Irish"]
    assert list(map("".join, classes.tokens)) == ["de Wit", "Smit", "Mac An"]
    assert list(map("".join, names.outputs)) == ["de Wit", "Smit", "Mac\nAn"]

    (tmp_path / "train.tsv").touch()
    with pytest.raises(UserError, match="Name the data inside it"):
        read_corpus(tmp_path, "classify")


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        (
            "license_plate.txt taxi.txt taxi.txt~ train_ticket.txt",
            "license_plate taxi train_ticket",
        ),
        ("neg/1.txt pos/1.txt urls.txt", "neg pos"),
        ("LICENSE names.csv", None),
        ("classes.txt dev.txt stop.txt train.txt words.txt", None),
    ],
)
def test_which_files_are_classes(tmp_path, files, labels):
    for name in files.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"some text")
    if labels:
        assert read_corpus(tmp_path, "classify").labels.flat() == labels.split()
    else:
        with pytest.raises(UserError, match="Name the data inside it"):
            read_corpus(tmp_path, "classify")


def test_conditions_from_colours_and_numeric_columns(read):
    colours = read("name,hex,good\nSky,#0080ff,x\nSnow,#FFF,\n", "generate", "a.csv")
    np.testing.assert_allclose(colours.vectors, [[0, 128 / 255, 1], [1, 1, 1]], rtol=1e-6)
    assert colours.references.flat() == ["Sky", "Snow"]

    text = "id,w,h,caption\n1,0.5,2,wide\n2,3,4e1,tall\n3,1,1,square\n"
    for columns in (None, "w,h", "2-3"):
        corpus = read(text, "generate", "a.csv", input_column=columns)
        assert corpus.vectors.tolist() == [[0.5, 2], [3, 40], [1, 1]]
    with pytest.raises(UserError, match="line 3: expected numbers"):
        read(text.replace("4e1", "n/a"), "generate", "a.csv")


def test_parallel_files_with_several_references(tmp_path):
    for name, text in {"in": "ab\ncd\n", "one": "A B\nC D\n", "two": "\nK D\n"}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    paths = tuple(tmp_path / name for name in ("in", "one", "two"))
    for source in (paths, ",".join(map(str, paths))):
        corpus = read_corpus(source, "seq2seq")
        assert list(corpus.outputs) == [["A", "B"], ["C", "D"], ["K", "D"]]
        assert corpus.input_groups() == [[0], [1, 2]]


def test_several_references_in_a_row(read):
    listed = read('{"source": "ab", "references": ["A B", "E B"]}', "seq2seq")
    columns = read("ab\tA B\tE B\n", "seq2seq", input_column="1", target_column="2,3")
    assert listed.references.flat() == columns.references.flat() == ["A B", "E B"]


def test_plain_sentences_are_not_taken_for_pairs(read):
    with pytest.raises(UserError, match="do not look like pairs"):
        read("the cat sat\nthe dog ran\nthe end came\n", "seq2seq")


def test_condition_columns_are_matched_by_name(tmp_path):
    def read(header, like=None):
        rows = [f"{n},{n + 20},{n + 50},name{n}" for n in (3, 9, 4, 7)]
        (tmp_path / "colours.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return read_corpus(tmp_path / "colours.csv", "generate", like=like)

    style = read("red,green,blue,text").style
    assert read("Blue,red,green,text", style).vectors[0].tolist() == [23, 53, 3]
    with pytest.raises(UserError, match="training's were red, green, blue"):
        read("hue,light,blue,text", style)


@pytest.mark.parametrize(
    ("task", "header", "rows"),
    [
        ("seq2seq", "spelling\tsounds", "cat\tK AE T\na\tAH\ndog\tD AO G"),
        ("seq2seq", "英文\t中文", "cat\t猫\ndog\t狗\nfish\t鱼"),
        ("seq2seq", "English\tFrench", "a cat\tun chat\nthe dog\tle chien\nmy fish\tmon poisson"),
        ("classify", "remark\tverdict", lines("{0}\t{1}")),
    ],
)
def test_a_row_that_may_be_a_header_is_asked_about(read, task, header, rows):
    with pytest.raises(UserError, match=r"line 1.*--header or --no-header"):
        read(f"{header}\n{rows}", task, "data.tsv")
    told = read(f"{header}\n{rows}", task, "data.tsv", header=True)
    assert told.digest() == read(rows, task, "data.tsv").digest()


@pytest.mark.parametrize(
    ("task", "rows"),
    [
        ("seq2seq", "hello\tbonjour\ngood night\tbonne nuit\nthank you\tmerci\nsee you\tsalut"),
        ("classify", "Khoury\tArabic\nNovak\tCzech\nCerny\tCzech\nWang\tChinese\nLi\tChinese"),
    ],
)
def test_a_short_first_example_is_no_header(read, task, rows):
    assert len(read(rows, task, "data.tsv", input_column="1")) == rows.count("\n") + 1
