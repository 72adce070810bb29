import csv
import json

import numpy as np
import pytest
from tiny_runs import flags, tiny_options

from bilstm_theano.analysis.compare import compare
from bilstm_theano.analysis.compare_table import Comparison, Result, Row, paired_bootstrap
from bilstm_theano.cli.main import main
from bilstm_theano.errors import UserError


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


def test_the_bootstrap_finds_real_differences_and_seldom_others():
    rng = np.random.default_rng(0)
    by_chance = [paired_bootstrap(rng.normal(size=(1, 40))) for _ in range(40)]
    assert sum(p < 0.05 for p in by_chance) <= 5 and 0.35 < np.mean(by_chance) < 0.65
    assert paired_bootstrap(rng.normal(1, 1, size=(3, 40))) < 0.001
    assert paired_bootstrap(np.zeros((3, 40))) == 1
    one_lucky_seed = np.array([[1.0], [-0.2], [-0.2]]).repeat(40, axis=1)
    assert paired_bootstrap(one_lucky_seed) > 0.2


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("terminal", "=a|b_&   50.00 ± 14.14"),
        ("markdown", r"| =a\|b\_\& | 50.00 ± 14.14 |"),
        ("latex", r"=a$|$b\_\& & 50.00 $\pm$ 14.14 &"),
        ("csv", "'=a|b_&,50.00,14.14,,1234,0.50"),
    ],
)
def test_a_users_text_stays_text_in_every_style(style, expected):
    results = [Result({"f1": score}, [{"f1": score}], 1234, 0.5) for score in (0.4, 0.6)]
    assert expected in Comparison([Row({"vectors": "=a|b_&"}, results)], "test").table(style)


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
