import csv
import json

import numpy as np
import pytest
from tiny_runs import flags, tiny_options, train_tiny

from bilstm_theano.analysis.compare import compare
from bilstm_theano.analysis.compare_table import Comparison, Result, Row
from bilstm_theano.cli.main import main
from bilstm_theano.errors import UserError
from bilstm_theano.metrics.labels import score_labels


def without(*names):
    return {name: value for name, value in tiny_options().items() if name not in names}


def test_a_grid_is_trained_in_parallel_and_only_once(tmp_path, capsys):
    options = without("lr") | {"epochs": 3, "seeds": 2, "out": tmp_path, "table": "csv"}
    command = ["compare", "--grid", "lr=0,0.03", *flags(options)]
    assert main([*command, "--jobs", "2"]) == 0
    printed = capsys.readouterr().out
    frozen, trained = csv.DictReader(printed.splitlines())
    runs = sorted(tmp_path.glob("lr=0.0/seed-*/scores.json"))
    scores = [100 * json.loads(path.read_bytes())["test"]["f1"] for path in runs]
    assert float(frozen["f1"]) == pytest.approx(np.mean(scores), abs=0.006)
    assert float(frozen["deviation"]) == pytest.approx(np.std(scores, ddof=1), abs=0.006)
    assert float(trained["f1"]) > 90 and float(trained["p"]) < 0.01

    stamps = [path.stat().st_mtime_ns for path in runs]
    assert main(command) == 0
    assert capsys.readouterr().out == printed
    assert [path.stat().st_mtime_ns for path in runs] == stamps

    for changed in [{"hidden": 4}, {"hidden": None}]:
        with pytest.raises(UserError, match="--hidden"):
            compare({"lr": [0.0]}, out=tmp_path, jobs=1, epochs=3, **without("lr") | changed)


def test_folds_score_every_example_once(tmp_path):
    comparison = compare({}, out=tmp_path, folds=2, jobs=1, epochs=1, **without("dev", "test"))
    lines = [path.read_bytes().splitlines() for path in tmp_path.glob("*/*/test_predictions.jsonl")]
    first, second = ({json.loads(line)["input"] for line in fold} for fold in lines)
    assert sum(map(len, lines)) == 97 and not first & second
    assert "±" in str(comparison)


@pytest.mark.parametrize("task", ["tag", "classify", "generate", "seq2seq"])
def test_every_score_of_every_task_gets_a_p(task, tmp_path):
    pairs = [(f"a{i % 7} b{i % 5} c", f"x{i % 3}") for i in range(30)]
    data = {"tag": [(text.split(), ["B-a", "O", "O"], label) for text, label in pairs]}
    data["generate"] = [pair[::-1] for pair in pairs]
    options = {"task": task, "train": data.get(task, pairs), "hidden": 4, "epochs": 1}
    comparison = compare({"lr": [0.0, 0.1]}, out=tmp_path, seeds=1, jobs=1, **options)
    row = comparison.rows[1]
    assert all(0 < comparison.p_value(row, metric) <= 1 for metric in row.results[0].scores)


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("option", ["vectors", "init_from"])
def test_a_run_is_not_reused_once_its_file_has_changed(tmp_path, option, finished):
    def write(version):
        if option == "vectors":
            (tmp_path / option).write_text(f"leave {version}" + " 0.5" * 7, encoding="utf-8")
        else:
            train_tiny(tmp_path / option, epochs=1, seed=version, overwrite=True)

    options = tiny_options() | {option: tmp_path / option, "epochs": 1, "seeds": 1, "jobs": 1}
    write(1)
    first = compare({}, out=tmp_path / "out", **options)
    assert compare({}, out=tmp_path / "out", **options) == first
    if not finished:
        (tmp_path / "out/default/seed-0/compared.json").unlink()
    write(2)
    with pytest.raises(UserError, match=f"--{option.replace('_', '-')} has changed"):
        compare({}, out=tmp_path / "out", **options)


def p_value(gold, first_runs, other_runs, metric="accuracy"):
    def row(runs):
        scores = [score_labels(gold, predicted) for predicted in runs]
        return Row({}, [Result(x.values, x.resampled(400, seed=0), 0, 0) for x in scores])

    rows = [row(first_runs), row(other_runs)]
    return Comparison(rows, "test").p_value(rows[1], metric)


def test_the_bootstrap_finds_real_differences_and_seldom_others():
    rng, gold = np.random.default_rng(0), "a" * 100

    def runs(*accuracies):
        return [np.where(rng.random(100) < x, "a", "b").tolist() for x in accuracies]

    by_chance = [p_value(gold, runs(0.7), runs(0.7)) for _ in range(20)]
    assert sum(p < 0.05 for p in by_chance) <= 3 and 0.35 < np.mean(by_chance) < 0.65
    assert p_value(gold, runs(0.5, 0.5, 0.5), runs(0.8, 0.8, 0.8)) < 0.01
    assert p_value(gold, runs(1, 1), runs(1, 1)) == 1
    assert p_value(gold, runs(0.5, 0.5, 0.5), runs(1, 0.4, 0.4)) > 0.2  # one lucky seed


def test_p_is_of_the_true_macro_f1():
    """One model has the common class and the other the rare ones, with the same accuracy."""
    rare = [str(i % 10) for i in range(100)]
    gold, first, other = ["a"] * 100 + rare, ["a"] * 100 + ["x"] * 100, ["x"] * 100 + rare
    assert p_value(gold, [first], [other], "accuracy") == 1
    assert p_value(gold, [first], [other], "macro_f1") < 0.01


@pytest.mark.parametrize(
    ("style", "value", "expected"),
    [
        ("terminal", "=a|b_&", "=a|b_& 50.00 ± 14.14"),
        ("markdown", "=a|b_&", r"| =a\|b\_\& | 50.00 ± 14.14 |"),
        ("markdown", "007", "| 007 |"),
        ("latex", "=a|b_&", r"=a$|$b\_\& & 50.00 $\pm$ 14.14 &"),
        ("latex", "[a]", "{}[a] & 50.00"),
        ("latex", "*a", "{}*a & 50.00"),
        ("csv", "=a|b_&", "'=a|b_&,50.00,14.14,,1234,0.50"),
        ("csv", "\x1b[2J\t\n", r"\x1b[2J\t\n,50.00"),
    ],
)
def test_a_users_text_stays_text_in_every_style(style, value, expected):
    results = [Result({"f1": score}, {}, 1234, 0.5) for score in (0.4, 0.6)]
    table = Comparison([Row({"vectors": value}, results)], "test").table(style)
    assert expected in " ".join(table.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grid", "cel=gru"], "did you mean cell"),
        (["--grid", "cell=gru,lsmt"], "choose from lstm, gru, rnn"),
        (["--grid", "peephole=maybe"], "choose from yes, no"),
        (["--grid", "hidden=big"], "takes numbers"),
        (["--grid", "cell=gru", "--cell", "rnn"], "both given and in the grid"),
        (["--folds", "1"], "at least 2"),
    ],
)
def test_a_wrong_grid_is_refused_before_any_run(arguments, message, tmp_path, capsys):
    assert main(["compare", *arguments, "--out", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())
