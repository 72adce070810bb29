"""Frames with gaps and outliers, regression and forecasting, from data to answers."""

import io
import json
from functools import cache

import numpy as np
import own_cells
import pandas as pd
import pytest
from tiny_tasks import predict, tiny, whole_batch

import bilstm_theano as bt
from bilstm_theano.cli.main import main
from bilstm_theano.errors import UserError
from bilstm_theano.features.scales import scales_of, softened
from bilstm_theano.metrics.forecasts import fit_intervals
from bilstm_theano.metrics.regression import score_numbers

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 8, 2))
SMALL = {"hidden": 12, "quiet": True}
HOURS = np.arange(900)
TABLE = pd.DataFrame(
    {
        "when": pd.date_range("2024-01-01", periods=900, freq="h").strftime("%d/%m/%Y %H:%M"),
        "load": 1e6 + 500 * np.sin(2 * np.pi * HOURS / 24) + RNG.normal(0, 100, 900),
        "=heat": 3 * np.cos(2 * np.pi * HOURS / 12) + RNG.normal(0, 0.6, 900),
    }
)
SERIES = TABLE.iloc[:, 1:].to_numpy()
FORECAST = {"task": "forecast", "horizon": 6, "window": 48, **SMALL}


def test_outliers_differ_and_leave_ordinary_numbers_alone():
    assert softened(np.array([-9.5, 0.1, 10.0])).tolist() == [-9.5, 0.1, 10.0]
    assert 10 < softened(np.array(20.0)) < softened(np.array(1e6)) - 5 < 25
    glitched = np.r_[RNG.normal(size=999), 1e9][:, None]
    assert scales_of(glitched)["deviation"][0] == pytest.approx(1, abs=0.1)


def test_a_missing_number_is_filled_from_before_and_flagged():
    frames = X[0].copy()
    frames[[0, 3], 1] = np.nan
    task, corpus = tiny("classify", [(frames, "a"), (X[1], "b")])
    features = whole_batch(task, corpus)["features"][0]
    assert features[:, -1].tolist() == [1, 0, 0, 1, 0, 0, 0, 0]
    assert (features[0, 1], features[3, 1]) == (0, features[2, 1])
    start, last = task.input.features(frames[None, :3].astype(np.float32))
    rest, _ = task.input.features(frames[None, 3:].astype(np.float32), last)
    np.testing.assert_array_equal(np.hstack([start, rest])[0], features)


def test_scores_agree_with_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    gold, predicted = 1e8 + X[:, 0], 1e8 + X[:, 0] + X[:, 1] * [0.1, 0.5]
    values = score_numbers(gold, predicted, np.arange(0, 201, 4), "ab", np.ones(2)).values
    assert values == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(gold, predicted),
            "mae": metrics.mean_absolute_error(gold, predicted),
            "r2": metrics.r2_score(gold, predicted),
        }
    )


def test_regress_answers_in_the_users_units(tmp_path):
    y = X.mean(axis=1) * [1000, 0.001] + [1e9, 0]
    bt.train(task="regress", train=(X[:160], y[:160]), epochs=15, out=tmp_path, **SMALL)
    model = bt.load(tmp_path)
    predicted = np.array([record.value for record in model.predict(X[160:])])
    assert (np.abs(predicted - y[160:]).mean(axis=0) < [100, 0.0001]).all()
    assert model.evaluate((X[160:], y[160:])).values["r2"] > 0.9
    assert bt.check(model)


def test_each_frame_of_a_long_recording_gets_its_number_or_tag(tmp_path, capsys):
    x = X.reshape(-1, 2)
    table = pd.DataFrame({"time": range(1600), "a": x[:, 0], "b": x[:, 1]})
    table.to_csv(tmp_path / "new.csv", index=False)
    for task, target in [("regress", 5 * x[:, 0]), ("tag", np.where(x[:, 0] > 0, "up", "down"))]:
        out = tmp_path / task
        model = bt.train(task=task, train=table.assign(target=target), epochs=25, out=out, **SMALL)
        capsys.readouterr()
        assert main(["predict", str(out), str(tmp_path / "new.csv")]) == 0
        answered = pd.read_csv(io.StringIO(capsys.readouterr().out))
        (record,) = model.predict([np.tile(x, (40, 1))])
        if task == "tag":
            assert (answered.tag == target).mean() > 0.9
            assert record.tags[:1600] == answered.tag.tolist()
        else:
            assert np.abs(answered.target - target).mean() < 1
            np.testing.assert_allclose(record.value[-1600:], answered.target, atol=1e-4)


def test_regress_reads_text():
    task, corpus = tiny("regress", [("a good film", 4.5), ("dull", 1), ("so so", "2.5")])
    assert isinstance(predict(task, ["a dull film"])[0].value, float)
    assert predict(task, [" "])[0].value is None
    task, corpus = tiny("regress", [(["a", "b"], [1.5, 2]), (["b", "c", "d"], [1, 2, 3])])
    assert predict(task, ["A b c. D a b!"])[0].value.shape == (8,)
    assert set(task.score(corpus).values) == {"rmse", "mae", "r2"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("forecast")
    bt.train(train=TABLE[:750], test=TABLE[750:], epochs=6, out=out, **FORECAST)
    return out


def test_a_forecast_beats_the_simple_rules_as_they_are_counted_by_hand(run):
    scores = json.loads((run / "scores.json").read_text(encoding="utf-8"))["test"]
    model, moments = bt.load(run), np.arange(750, 895)
    truth = np.array([SERIES[t : t + 6] for t in moments])
    records = model.predict([SERIES[:t] for t in moments])
    forecasts = {
        "mse": [record.forecast for record in records],
        "last_value_mse": SERIES[moments - 1, None],
        "seasonal_naive_mse": [SERIES[t - 24 : t - 18] for t in moments],
    }
    for name, forecast in forecasts.items():
        mse = (((truth - forecast) / model.task.schema.deviation) ** 2).mean()
        assert scores[name] == pytest.approx(mse, rel=1e-4)
    assert scores["mse"] < scores["seasonal_naive_mse"] < scores["last_value_mse"]
    held = [(r.low <= each) & (each <= r.high) for r, each in zip(records, truth, strict=True)]
    assert 0.8 < np.mean(held) == pytest.approx(scores["coverage"], abs=0.002)
    assert (run / "forecast.png").exists()


def test_a_window_is_read_from_its_end_and_its_level_does_not_matter(run):
    model = bt.load(run)
    windows = [SERIES, SERIES[-48:], TABLE, SERIES + np.array([900, -4]), SERIES[-5:]]
    whole, end, frame, shifted, short = (each.forecast for each in model.predict(windows))
    assert whole.shape == short.shape == (6, 2)
    for same in (end, frame, shifted - [900, -4]):
        np.testing.assert_allclose(same, whole, atol=0.01)
    with pytest.raises(UserError, match=r"shape \(T, 2\)"):
        model.predict(SERIES)
    assert bt.check(model)


@pytest.mark.parametrize("length", [2, 3, 5, 11, 30])
def test_intervals_hold_on_a_short_past_too(run, length):
    moments = range(750, 895)
    records = bt.load(run).predict([SERIES[t - length : t] for t in moments])
    truths = (SERIES[t : t + 6] for t in moments)
    held = [(r.low <= x) & (x <= r.high) for r, x in zip(records, truths, strict=True)]
    assert np.mean(held) > 0.8


@pytest.mark.parametrize(
    "known", [[-1], [-48, -47, -1], [-2, -1], range(-48, -20), range(-47, 0, 8), [-40, -39], []]
)
def test_intervals_hold_where_a_column_is_mostly_gaps(run, known):
    moments, model = range(750, 895), bt.load(run)
    windows = np.array([SERIES[t - 48 : t] for t in moments])
    windows[:, np.setdiff1d(np.arange(-48, 0), known), 0] = np.nan
    records, truths = model.predict(list(windows)), (SERIES[t : t + 6] for t in moments)
    held = [(r.low <= x) & (x <= r.high) for r, x in zip(records, truths, strict=True)]
    assert np.mean(held, axis=(0, 1)).min() > 0.8
    whole = model.predict([SERIES[:750]])[0]
    np.testing.assert_allclose(records[0].high[:, 1], whole.high[:, 1], atol=1e-3)


def test_a_series_without_noise_is_continued_almost_exactly(tmp_path):
    series = HOURS[:200] / 30 + np.sin(HOURS[:200] / 2)
    options = {"task": "forecast", "train": series[:150], "horizon": 5, "epochs": 1}
    bt.train(out=tmp_path, **options, **SMALL)
    (record,) = bt.load(tmp_path).predict([series[:195]])
    assert np.abs(record.forecast[:, 0] - series[195:]).max() < 0.2


def test_one_glitch_does_not_set_a_forecasts_scale():
    series = np.where(HOURS[:300] == 100, 1e12, np.sin(HOURS[:300] / 2))
    model = bt.train(task="forecast", train=series, horizon=2, epochs=1, **SMALL)
    assert np.abs(model.predict([series])[0].forecast).max() < 3


def test_ids_come_back_as_they_were(tmp_path, capsys):
    ids = ["+886-2", "@a", "-A1", "a,b"]
    table = pd.DataFrame({"id": np.repeat(ids * 5, 8), "x": X[:20, :, 0].ravel()})
    table = table.assign(id=table.id + np.repeat(np.arange(20), 8).astype(str), label=table.id)
    table.to_csv(file := tmp_path / "rows.csv", index=False)
    bt.train(task="classify", train=file, epochs=1, out=tmp_path / "run", **SMALL)
    assert main(["predict", str(tmp_path / "run"), str(file)]) == 0
    assert set(pd.read_csv(io.StringIO(capsys.readouterr().out)).id) == set(table.id)


def test_predict_continues_the_table(run, tmp_path, capsys):
    TABLE.iloc[-99:, ::-1].to_csv(tmp_path / "recent.csv", index=False, sep=";", decimal=",")
    assert main(["predict", str(run), str(tmp_path / "recent.csv")]) == 0
    said = capsys.readouterr()
    rows = pd.read_csv(io.StringIO(said.out), sep=";", decimal=",")
    assert list(rows)[:4] == ["when", "load", "'=heat", "load_low"]
    assert rows.when.tolist() == [f"07/02/2024 {hour}:00" for hour in range(12, 18)]
    np.testing.assert_allclose(rows.load, bt.load(run).predict([SERIES])[0].forecast[:, 0], 1e-6)
    assert "intervals held" in said.err


def test_the_rows_of_dev_reach_neither_the_weights_nor_the_scales():
    def trained(series):
        task = bt.train(train=series, epochs=1, **FORECAST).task
        return [task.schema.deviation, *(each.get_value() for each in task.params.values())]

    changed = np.vstack([SERIES[:770], 50 * SERIES[770:][::-1]])
    for one, other in zip(trained(SERIES), trained(changed), strict=True):
        np.testing.assert_array_equal(one, other)


def test_coverage_is_measured_on_other_errors_than_the_widths_are_fitted_to():
    errors = RNG.normal(size=(2000, 3, 1))
    assert fit_intervals(errors)[1] == pytest.approx(0.9, abs=0.03)
    errors[1000:] *= 3
    assert fit_intervals(errors)[1] < 0.5


@cache
def experiment(task):
    gappy = np.where(RNG.random(SERIES.shape) < 0.05, np.nan, SERIES)[:300]
    regress = {"task": task, "train": (X[:60], X[:60, 0]), **SMALL}
    return regress if task == "regress" else FORECAST | {"train": gappy, "target_column": "2"}


@pytest.mark.parametrize("task", ["regress", "forecast"])
def test_an_own_cell_resumes_exactly_and_can_be_looked_into(task, tmp_path):
    options = experiment(task) | {"cell": own_cells.mingru}
    whole = bt.train(epochs=2, **options)
    bt.train(epochs=1, out=tmp_path, **options)
    resumed = bt.train(epochs=2, out=tmp_path, resume=True, **options)
    for name, param in whole.task.params.items():
        np.testing.assert_array_equal(param.get_value(), resumed.task.params[name].get_value())
    given = SERIES[:60] if task == "forecast" else X[0]
    assert whole.predict([given])[0].as_dict() == resumed.predict([given])[0].as_dict()
    assert "encoder1" in bt.trace(whole, given).html()
    values = whole.debug_function(gradients=True).compute([given])
    assert np.abs(values["grad.encoder1.forward.h"]).sum() > 0


@pytest.mark.parametrize(("task", "metric"), [("regress", "rmse"), ("forecast", "mse")])
def test_compare(task, metric, tmp_path):
    options = experiment(task) | {"epochs": 1, "seeds": 1, "jobs": 1, "out": tmp_path}
    assert metric in bt.compare({"lr": [0.001, 0.01]}, **options).table().split()


def test_a_wild_value_in_the_past_is_taken_for_a_gap(run, capsys):
    model, wild, gap = bt.load(run), SERIES.copy(), SERIES.copy()
    wild[[-1, -20], 0], gap[[-1, -20], 0] = -9999, np.nan
    given, meant = model.predict([wild, gap])
    assert given.as_dict() == meant.as_dict() and "-9999" in capsys.readouterr().err
    with pytest.raises(bt.UserError, match="list of inputs"):
        model.predict(TABLE)


def test_series_of_any_size_get_their_own_widths(tmp_path, capsys):
    def sales(size):
        return size * (100 + 10 * np.sin(HOURS[:400] * np.pi / 3) + RNG.normal(size=400))

    keys, days = (
        {0.1: ("a", "x"), 1: ("a", "y"), 100: ("b", "x")},
        pd.date_range("2024", periods=400),
    )
    table = pd.concat(
        pd.DataFrame({"date": days, "store": store, "item": item, "sales": sales(size), "tax": 0.1})
        for size, (store, item) in keys.items()
    )
    table.to_csv(tmp_path / "sales.csv", index=False)
    model = bt.train(train=tmp_path / "sales.csv", epochs=3, out=tmp_path / "run", **FORECAST)
    for size in keys:
        (record,) = model.predict([np.column_stack([sales(size), np.full(400, 0.1)])])
        assert 1 < (record.high - record.forecast)[:, 0].mean() / size < 4
        assert record.forecast[:, 1] == pytest.approx(0.1)
    assert main(["predict", str(tmp_path / "run"), str(tmp_path / "sales.csv")]) == 0
    written = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(written["store | item"][::6]) == ["a | x", "a | y", "b | x"]


def test_compare_holds_out_the_end_of_a_dated_table(tmp_path):
    options = FORECAST | {"train": TABLE, "epochs": 1, "seeds": 1, "jobs": 1, "out": tmp_path}
    assert "mse" in bt.compare({"cell": ["gru"]}, **options).table("markdown")
