import csv
import io
import json

import openpyxl
import pytest
from tiny_runs import finished_run
from tiny_tasks import tiny

import bilstm_theano as bt
from bilstm_theano.data.read_options import ReadOptions
from bilstm_theano.features.vocabulary import END


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    examples = {"classify": [("a good film", "=1+1"), ("dull", '@bad, "very"')]}
    for name in ("classify", "seq2seq", "generate"):
        task, _ = tiny(name, examples.get(name))
        if "symbol.b" in task.params:  # so that no output is empty
            task.params["symbol.b"].get_value(borrow=True)[END] = -9
        bt.Model(task, ReadOptions()).save(folder / name)
    return folder


@pytest.fixture
def answer(call, tmp_path):
    def answer(name, content, *options, model=None, status=0):
        (tmp_path / name).write_bytes(content.encode())
        printed = call("predict", model or finished_run(), tmp_path / name, *options, status=status)
        return printed.err if status else printed.out

    return answer


@pytest.mark.parametrize("mark", [",", ";"])
def test_every_row_stays_as_it_was_written(answer, mark):
    rows = [
        "\ufeffid,note,spans",
        '007,"we leave Oslo",=1+1',
        '"08", "arrive,\nLima" ,1.10',
        "",
        "9",
    ]
    rows = [row.replace(",", mark) for row in rows]
    rows[2] = rows[2].replace('" ', '"')
    printed = answer("a.csv", "\r\n".join(rows), "--input-column", "note")
    assert printed.startswith(f"{rows[0]}{mark}predicted_spans\n{rows[1]}{mark}from: Oslo (")
    assert f"\n{rows[2]}{mark}" in printed
    assert printed.endswith(f"\n{mark * 3}\n9{mark * 3}\n")


def test_a_usual_name_is_found_below_a_title_and_a_quote_in_tsv_is_text(answer):
    printed = answer("a.tsv", 'My trips\t\nid\tText\n1\t"we leave Oslo\n2\twe leave Lima\n')
    title, header, *rows = (line.split("\t") for line in printed.splitlines())
    assert (title[0], header) == ("My trips", ["id", "Text", "spans"])
    assert rows[0][1] == '"we leave Oslo' and "Lima" in rows[1][2]


def test_a_table_is_never_tagged_whole(answer):
    table = "id,remark\n1,we leave Oslo\n2,arrive Lima\n3,arrive Oslo\n"
    assert "give --input-column" in answer("a.csv", table, status=1)
    assert "id, remark" in answer("a.csv", table, "--input-column", "text", status=1)
    assert answer("a.csv", table, "--input-column", "2").startswith("id,remark,spans\n")
    assert answer("a.csv", f"a,b\n{table}", "--input-column", "remark").startswith(
        "a,b\nid,remark,spans\n"
    )
    assert "line 5" in answer("a.csv", table + "4,a,b", "--input-column", "remark", status=1)
    assert answer("a.csv", "1,we leave Oslo", "--input-column", "2").count("from: Oslo") == 1
    assert answer("a.tsv", "we leave Oslo\nwell, arrive Lima\n").startswith("we/O leave/O")


def test_what_is_added_is_no_formula(answer, models):
    printed = answer("a.csv", "text,label\ngood,x\n", "--top", 2, model=models / "classify")
    header, row = csv.reader(io.StringIO(printed))
    assert header == ["text", "label", "predicted_label", "probability", "top"]
    assert row[2] in ("'=1+1", '\'@bad, "very"') and row[4].startswith("'") and float(row[3]) >= 0.5


def test_json_lines_keep_their_keys_and_numbers(call):
    line = '{"id": 1.10, "tags": ["mine"], "a": {"b": "we leave Oslo"}}'
    printed = call(
        "predict", finished_run(), "--input-column", "a.b", stdin=f'{line}\n{{"id": 2}}'
    ).out
    assert printed.startswith(line[:-1])
    first, second = map(json.loads, printed.splitlines())
    assert (first["tags"], first["predicted_tags"][2], second["predicted_tags"]) == (
        ["mine"],
        "B-from",
        [],
    )


def test_other_tables_come_out_as_csv_or_json_lines(call, answer, tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "text"], ["007", "we leave Oslo"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert (
        "\n007,we leave Oslo,from: Oslo" in call("predict", finished_run(), tmp_path / "a.xlsx").out
    )
    listed = answer("a.json", '[{"id": "007",\n"text": "we leave Oslo"}]')
    assert listed == answer("a.csv", "id,text\n007,we leave Oslo", "--jsonl")
    assert list(json.loads(listed))[:3] == ["id", "text", "tokens"]


def test_the_least_sure_come_first_with_their_inputs(call, models):
    lines = ["a good film", "", "dull", "good", "film dull a"]
    command, stdin = ["predict", models / "classify"], "\n".join(lines)
    every = list(map(json.loads, call(*command, "--jsonl", stdin=stdin).out.splitlines()))
    expected = sorted((x for x in every if x["text"]), key=lambda x: x["probability"])
    ranked = call(*command, "--jsonl", "--least-sure", stdin=stdin).out.splitlines()
    assert [lines[json.loads(x)["line"] - 1] for x in ranked] == [x["text"] for x in expected]
    two = call(*command, "--least-sure", 2, stdin=stdin).out.splitlines()
    assert [line.split("\t")[1] for line in two] == [x["text"] for x in expected[:2]]


@pytest.mark.parametrize(
    ("task", "inputs"),
    [
        ("tag", ["we leave Oslo", "arrive Lima"]),
        ("classify", ["a good film", "dull"]),
        ("seq2seq", ["cats", "tack"]),
        ("generate", ["elf", "dwarf"]),
    ],
)
def test_json_lines_are_a_training_file(call, models, tmp_path, task, inputs):
    folder = finished_run() if task == "tag" else models / task
    options = {"temperature": 0.5, "seed": 3} if task in ("seq2seq", "generate") else {}
    flags = [x for name, value in options.items() for x in (f"--{name}", value)]
    printed = call("predict", folder, "--jsonl", *flags, stdin="\n".join(inputs)).out
    (tmp_path / "a.jsonl").write_text(printed, encoding="utf-8")
    model = bt.load(folder)
    corpus, head = model.read(tmp_path / "a.jsonl"), model.task.head
    assert list(getattr(corpus, head.part)) == list(
        head.as_targets(model.predict(inputs, **options))
    )
    read = map("".join, getattr(corpus, model.task.input.part))
    assert [x.replace(" ", "") for x in read] == [x.replace(" ", "") for x in inputs]
